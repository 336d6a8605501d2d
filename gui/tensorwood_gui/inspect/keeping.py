"""The row, the edits and the choices of score outlast their model and their table.

They go on to the next model if that takes the same table. In any case they stay among the recent work.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, QTimer

from tensorwood.data.ids import row_title
from tensorwood.model.phrases import counted, listed
from tensorwood_gui.inspect.marks import mark_of, place_of, read_back, written
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.state.notices import Notice, Notices, Offer, Tone
from tensorwood_gui.state.settings import Settings
from tensorwood_gui.state.work import RowMark, Work
from tensorwood_gui.state.workspace import Workspace


class Keeper(QObject):
    """It is made after whatever shows the workspace in `inspection`, so it hears of changes after that."""

    def __init__(
        self,
        workspace: Workspace,
        inspection: Inspection,
        settings: Settings,
        notices: Notices,
        awaits_table: Callable[[], bool],
        resume: Callable[[Work], None],
    ) -> None:
        super().__init__()
        self._workspace, self._inspection = workspace, inspection
        self._settings, self._notices = settings, notices
        self._awaits_table, self._resume = awaits_table, resume
        self._left: Work | None = None
        """What was open last, until it is known whether its table is coming back."""
        self.expected: Work | None = None
        """What is being opened, in place of whatever is remembered about the same files."""
        workspace.leaving.connect(self._leave)
        workspace.model_changed.connect(self._take_model)
        workspace.rows_changed.connect(self._take_rows)

    @property
    def work(self) -> Work | None:
        space, inspection = self._workspace, self._inspection
        model, rows, picked = space.model, inspection.rows, inspection.picked
        if model is None or model.path is None:
            return None
        work = Work(model.path.absolute(), None, space.loading, choices=inspection.scoring.choices)
        if rows is None or space.data_path is None:
            typed = written(model, picked.edits) if picked else {}
            return replace(work, edited=(RowMark(None, edits=typed),) if typed else ())
        return replace(
            work,
            data=space.data_path.absolute(),
            row=mark_of(rows, inspection.source_row) if len(rows) else None,
            edited=tuple(mark_of(rows, at, written(model, each)) for at, each in inspection.edits.items()),
        )

    def go_to(self, mark: RowMark) -> None:
        rows = self._inspection.rows
        if rows is not None and (place := place_of(rows, mark)) is not None:
            self._inspection.pick(place)

    def settle(self) -> None:
        """Once no table is on its way, say so if edits were left behind."""
        if (left := self._left) is None or self._awaits_table():
            return
        self._left = None
        if left.edited and not (_same(now := self.work, left) and now and now.edited):
            whose = (
                f"{counted(len(left.edited), 'row')} of {left.data.name}" if left.data else "the made-up row"
            )
            detail = f"They are kept with {left.model.name}, under File › Open recent."
            back = Offer("Go back", partial(self._resume, left))
            self._notices.add(Notice(Tone.INFO, f"Your edits to {whose} were set aside", detail, (back,)))

    def _leave(self) -> None:
        if (work := self.work) is None:
            return
        if work.data is not None or work.edited:
            self._left = work
        if work.data is not None or work.edited or not self._awaits_table():
            self._settings.note_work(work)

    def _known(self, now: Work) -> Work | None:
        return next((work for work in (self.expected, *self._settings.now.recent) if _same(work, now)), None)

    def _take_model(self) -> None:
        QTimer.singleShot(0, self, self._arrive)
        if (now := self.work) is None:
            return
        if self.expected is not None and self.expected.model != now.model:
            self.expected = None
        about = (self.expected, *self._settings.now.recent)
        if earlier := next((work for work in about if work and work.model == now.model), None):
            self._inspection.scoring.adopt(earlier.choices)

    def _arrive(self) -> None:
        """Only now is it known whether a table follows the model."""
        model, now = self._workspace.model, self.work
        if model is not None and now is not None and now.data is None and not self._awaits_table():
            known, self.expected = self._known(now) or now, None
            self._settings.note_work(replace(known, loading=now.loading))
            for mark in known.edited:
                edits = read_back(model, mark.edits)[0]
                self._inspection.select_ensemble(0, partial(self._inspection.apply, edits))
        self.settle()

    def _take_rows(self) -> None:
        now, left, inspection = self.work, self._left, self._inspection
        if now is not None and now.data is not None:
            carried = left is not None and left.data == now.data and not _same(self.expected, now)
            source = left if carried else self._known(now)
            self.expected = None
            if source is not None:
                self._restore(source)
            if carried and left is not None:
                self._left = None
                if left.choices.labels:
                    inspection.scoring.adopt(left.choices)
            self._settings.note_work(self.work or now)
        QTimer.singleShot(0, self, self.settle)

    def _restore(self, work: Work) -> None:
        model, rows, inspection = self._workspace.model, self._inspection.rows, self._inspection
        assert model is not None and rows is not None
        lost = []
        for mark in work.edited:
            place = place_of(rows, mark)
            edits, refused = read_back(model, mark.edits) if place is not None else ({}, list(mark.edits))
            if place is not None and edits:
                inspection.edits[place] = edits
            title = f"Row {mark.id or mark.line}" if place is None else row_title(rows, place)
            lost += [f"{title}: {name} = {mark.edits[name]}" for name in refused]
        if work.row is not None:
            self.go_to(work.row)
        if lost:
            detail = f"The row or the column is gone, or the value is not taken. {listed(lost, joint='; ')}."
            self._notices.add(Notice(Tone.WARNING, f"{counted(len(lost), 'edit')} could not be kept", detail))
        if inspection.edits:
            self._notices.mention(f"Your edits to {counted(len(inspection.edits), 'row')} are in place.")


def _same(work: Work | None, other: Work) -> bool:
    return work is not None and work.files == other.files

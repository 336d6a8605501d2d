"""The segments that moved most. Choosing one narrows the other panes to its rows."""

from collections.abc import Sequence

import numpy as np

from tensorwood.comparison import wording
from tensorwood_gui.inspect.listing.columns import ListColumn
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.inspect.widgets import Pane
from tensorwood_gui.views.compare.focus import Focus


class SegmentsPane(Pane):
    """Item 0 is the whole table."""

    def __init__(self, focus: Focus) -> None:
        super().__init__("Segments that moved most")
        self._focus = focus
        self._detail = self.add_title("Segments that moved most")[1]
        self._list = Listing("Segments", focus.jobs)
        self.body.addWidget(self._list, 1)
        self._list.chosen.connect(self._choose)
        focus.compared.connect(self._fill)
        focus.cutoff_moved.connect(self._fill)

    def _fill(self) -> None:
        if (table := self._focus.table) is None:
            self._list.clear()
            return
        segments, titles = (table.whole, *table.segments), wording.segment_titles(table)
        lines = [dict(zip(titles, wording.segment_cells(table, each), strict=True)) for each in segments]

        def tip(item: int) -> str:
            return "\n".join(f"{title}: {words}" for title, words in lines[item].items())

        def numbers(title: str, heading: str, keys: Sequence[float]) -> ListColumn:
            widest = max((line[title] for line in lines), key=len)
            sort = np.array(keys).__getitem__
            return ListColumn(heading, lambda item: lines[item][title], sort, True, widest, title, tip=tip)

        columns = [
            ListColumn("Segment", lambda item: segments[item].text, tip=tip),
            numbers("Rows", "Rows", [len(each.rows) for each in segments]),
            numbers("Change", "Change", [each.change for each in segments]),
        ]
        if table.score.cutoff is not None:
            up, down = zip(*(table.crossings(each.rows) for each in segments), strict=True)
            columns += [numbers("Cross up", "Up", up), numbers("Cross down", "Down", down)]
        self._list.fill(columns, np.arange(len(segments)))
        self._list.mark(segments.index(self._focus.segment) if self._focus.segment else 0)
        self._detail.setText("Click one to see only its rows" if table.segments else "None stands out")

    def _choose(self, item: int) -> None:
        if (table := self._focus.table) is not None:
            self._focus.choose_segment(table.segments[item - 1] if item else None)

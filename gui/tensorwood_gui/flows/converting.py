"""Convert, verify and benchmark the open model.

Whatever replaces a job's inputs also cancels it, so its result cannot land on something else.
"""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from tensorwood.base.progress import Progress
from tensorwood.conversion.build import Conversion
from tensorwood.conversion.convert import convert
from tensorwood.conversion.estimate import estimate
from tensorwood.conversion.options import COLUMNS, ConversionOptions
from tensorwood.model.hashed import unnamed_in
from tensorwood.model.model import Model
from tensorwood.model.phrases import counted
from tensorwood.runtime.devices import choose
from tensorwood.runtime.placement import Placement
from tensorwood.speed.bench import bench
from tensorwood.verification.verify import verify
from tensorwood_gui.flows.asking import Field, Form
from tensorwood_gui.flows.state import BENCH, CONVERT, DATA, ESTIMATE, VERIFY, DocumentState
from tensorwood_gui.state.navigation import Page
from tensorwood_gui.state.notices import Notice, Offer, Tone
from tensorwood_gui.state.workspace import Checked, Converted


class Converting:
    def __init__(self, state: DocumentState) -> None:
        self._state = state
        self._workspace = state.workspace
        self._asked: tuple[Model, ConversionOptions] | None = None
        """What the last conversion was to be made from."""
        self._needs_names = False
        """It could not begin, for lack of the names of CatBoost's categories."""
        state.workspace.model_changed.connect(self._forget_model)
        state.workspace.rows_changed.connect(self._use_rows)
        state.scoring.changed.connect(self._use_cutoff)

    def convert(self) -> None:
        self._state.notices.clear()
        self._convert(self._workspace.options)

    def _convert(self, options: ConversionOptions) -> None:
        model, device = self._workspace.model, self._workspace.device
        if model is None:
            return
        self._asked, nameless = (model, options), unnamed_in(model)
        self._needs_names = bool(nameless) and options.inputs == COLUMNS
        if self._needs_names:
            self._state.jobs.cancel(CONVERT)
            detail = (
                f"CatBoost's file knows {counted(nameless, 'category', 'categories')} only by hash, and a "
                "file that takes raw columns needs each one's text. Load a table that holds them, such as "
                "the training table, and the conversion will go ahead."
            )
            self._state.notices.add(Notice(Tone.WARNING, "The categories need their names", detail))
            return

        def done(conversion: Conversion) -> None:
            self._workspace.set_converted(Converted(conversion, options, nameless=nameless))
            self._check()

        self._state.jobs.start(
            CONVERT,
            "Tuning" if options.tune else "Converting",
            lambda progress: self._state.workers.call(
                convert, model, replace(options, device=device), progress=progress
            ),
            done,
            self._state.failing(f"{self._workspace.name} was not converted", self.convert),
        )

    def _forget_model(self) -> None:
        self._asked, self._needs_names = None, False
        self._state.jobs.cancel(DATA, CONVERT, VERIFY, BENCH, ESTIMATE)

    def _use_rows(self) -> None:
        """A table may name categories that the conversion lacks. One that is not saved yet is made again."""
        space = self._workspace
        converted, asked = space.converted, self._asked
        if asked is not None and space.model is not None and space.model.inputs is not asked[0].inputs:
            waits = self._needs_names or self._state.jobs.running(CONVERT)
            if waits or (converted is not None and converted.saved_as is None):
                self._state.jobs.cancel(VERIFY)
                self._convert(asked[1] if waits or converted is None else converted.options)
                return
            if converted is not None:
                headline = "This table names categories that the saved file does not"
                again = Offer("Convert again", self.convert)
                self._state.notices.add(
                    Notice(Tone.INFO, headline, "A new conversion will have them.", (again,))
                )
        self._check()

    def _use_cutoff(self) -> None:
        """Of two classes a check counts the flips of the second, whichever the user follows."""
        score, space = self._state.scoring.score, self._workspace
        cutoff = None if score is None else score.cutoff
        if score and cutoff is not None and score.of_classes and (len(score.labels), score.column) == (2, 0):
            cutoff = float(f"{1 - cutoff if score.is_probability else -cutoff:.12g}")
        if cutoff != space.comparison.cutoff:
            space.set_comparison(replace(space.comparison, cutoff=cutoff))
            self._check()

    def use_float64(self) -> None:
        """Make the same conversion again but for its input type, whatever the options have become since."""
        if (converted := self._workspace.converted) is not None:
            self._workspace.set_options(**asdict(converted.options) | {"input_type": "float64"})
            self.convert()

    def trust_pickle(self) -> None:
        """Ask whether scikit-learn may run the model's file, and if so check against that."""
        model = self._workspace.model

        def agreed() -> None:
            if self._workspace.model is model:
                self._workspace.trust_model()
                self.verify()

        self._state.ask.question(
            f"Do you trust {self._workspace.name}?",
            "So far it has only been read as data. For scikit-learn to load it runs whatever code its "
            "author put in it, with your access to files and the network. Go on only if you made it "
            "yourself, or trust the person who did.",
            Offer("Trust and check", agreed),
        )

    def verify(self) -> None:
        """Check what the Verify view names, converting first if there is nothing to check yet."""
        self._state.notices.clear()
        self._state.navigation.go(Page.VERIFY)
        if self._workspace.converted is None and self._workspace.comparison.file is None:
            self.convert()
        else:
            self._check()

    def compare(self, **changes: Any) -> None:
        """Change what is compared, and check again."""
        comparison = replace(self._workspace.comparison, **changes)
        if comparison != self._workspace.comparison:
            self._state.notices.clear()
            self._workspace.set_comparison(comparison)
            self._check()

    def show_conversion(self) -> None:
        self.compare(file=None, column=None)
        self._state.navigation.go(Page.VERIFY)

    def verify_conversion(self) -> None:
        self._workspace.set_comparison(replace(self._workspace.comparison, file=None, column=None))
        self.verify()

    def choose_file(self) -> None:
        self._state.ask.file("Compare with an ONNX file", "ONNX (*.onnx);;All files (*)", self.verify_file)

    def choose_columns(self) -> None:
        detail = "Name one column for each of the model's scores, in its order, separated by commas."
        form = Form("Which columns hold your predictions?", detail, {"names": Field("Columns", "")})
        self._state.ask.form(form, lambda names: self.compare(column=names or None))

    def verify_file(self, path: Path) -> None:
        if self._workspace.model is not None:
            self._state.jobs.cancel(CONVERT)
            self._workspace.set_comparison(replace(self._workspace.comparison, file=path))
            self.verify()

    def benchmark(self) -> None:
        model, device = self._workspace.model, self._workspace.device
        if model is None:
            return
        feeds = self._workspace.rows.feeds if self._workspace.rows else None
        self._state.notices.clear()
        self._state.navigation.go(Page.SPEED)
        self._state.jobs.start(
            BENCH,
            "Timing",
            lambda progress: self._state.workers.call(
                bench, model, device=device, feeds=feeds, progress=progress
            ),
            self._workspace.set_benchmark,
            self._state.failing("The benchmark did not finish", self.benchmark),
        )

    def estimate(self) -> None:
        model, options = self._workspace.model, self._workspace.options
        if model is not None:
            self._state.jobs.quietly(
                ESTIMATE,
                lambda _: self._state.workers.call(estimate, model, options),
                self._workspace.set_estimates,
            )

    def _check(self) -> None:
        self._state.jobs.cancel(VERIFY)
        space = self._workspace
        model, rows, device, comparison = space.model, space.rows, space.device, space.comparison
        subject = comparison.file or (space.converted.conversion if space.converted else None)
        if model is None or subject is None:
            return
        if comparison.file is None and space.converted and space.converted.checked is None:
            # A conversion's own check is against the original, and comes before any against a column.
            comparison = replace(comparison, column=None)

        def done(checked: Checked) -> None:
            space.set_checked(checked, comparison)
            if comparison != space.comparison:
                self._check()

        def work(progress: Progress) -> Checked:
            # Chosen here, where the search for devices is remembered.
            chosen = choose(device)
            report = self._state.workers.call(
                verify,
                model,
                subject,
                rows=rows,
                device=chosen,
                reference_column=comparison.column,
                cutoff=comparison.cutoff,
                exhaustive=comparison.exhaustive,
                progress=progress,
            )
            return Checked(report, Placement(chosen, report.nodes), device)

        failed = self._state.failing("The check could not be made", self.verify)
        self._state.jobs.start(VERIFY, "Verifying", work, done, failed)

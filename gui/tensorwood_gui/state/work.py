"""A piece of work, in terms that outlast the model and the table in memory."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from tensorwood.data.options import TableOptions
from tensorwood_gui.loading import LoadOptions
from tensorwood_gui.state.scoring import ScoreChoices


@dataclass(frozen=True)
class RowMark:
    line: int | None
    """Its row number in the file; None for the made-up row."""
    id: str = ""
    """It finds the row again after others were added or taken out."""
    edits: Mapping[str, str] = field(default_factory=dict)
    """By column's name, as one would type them."""


@dataclass(frozen=True)
class Work:
    model: Path
    data: Path | None = None
    loading: LoadOptions = field(default_factory=LoadOptions)
    row: RowMark | None = None
    edited: tuple[RowMark, ...] = ()
    choices: ScoreChoices = field(default_factory=ScoreChoices)

    @property
    def files(self) -> tuple[Path, Path | None]:
        return self.model, self.data

    @property
    def title(self) -> str:
        return self.model.name if self.data is None else f"{self.model.name} with {self.data.name}"

    def record(self) -> dict[str, Any]:
        """For JSON, which is to write paths as text. Consent to run a pickle is never kept."""
        return asdict(replace(self, loading=replace(self.loading, trust_pickle=False)))

    @classmethod
    def of_record(cls, record: Mapping[str, Any]) -> "Work":
        loading, choices = record["loading"], record["choices"]
        return cls(
            Path(record["model"]),
            _path(record["data"]),
            LoadOptions(
                all_trees=bool(loading["all_trees"]),
                category_columns=_texts(loading["category_columns"]),
                preprocess=_path(loading["preprocess"]),
                trees_only=bool(loading["trees_only"]),
                offset=_texts(loading["offset"]),
                missing=_number(loading["missing"]),
                table=TableOptions(**loading["table"]),
                aside=_texts(loading["aside"]),
            ),
            _mark(record["row"]) if record["row"] else None,
            tuple(map(_mark, record["edited"])),
            ScoreChoices(
                _texts(choices["labels"]),
                None if choices["interest"] is None else str(choices["interest"]),
                _number(choices["cutoff"]),
                _by_text(choices["names"]),
            ),
        )


def _mark(record: Mapping[str, Any]) -> RowMark:
    line = None if record["line"] is None else int(record["line"])
    return RowMark(line, str(record["id"]), _by_text(record["edits"]))


def _path(stored: str | None) -> Path | None:
    return None if stored is None else Path(stored)


def _number(stored: float | None) -> float | None:
    return None if stored is None else float(stored)


def _texts(stored: list[object]) -> tuple[str, ...]:
    return tuple(map(str, stored))


def _by_text(stored: Mapping[str, object]) -> dict[str, str]:
    return {name: str(value) for name, value in stored.items()}

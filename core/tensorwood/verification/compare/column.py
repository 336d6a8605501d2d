"""A column of the user's own predictions, as the reference for their rows."""

from dataclasses import replace

import numpy as np

from tensorwood.base.errors import DataError
from tensorwood.data.match import Rows
from tensorwood.model.arrays import Array, Floats
from tensorwood.model.model import Model
from tensorwood.verification.compare.bound import beyond
from tensorwood.verification.compare.causes import Cause
from tensorwood.verification.compare.comparison import Comparison, code
from tensorwood.verification.compare.pairing import Pairing, Results

_MOST_DIGITS = 17


def column_names(text: str) -> list[str]:
    """What `text` may name: itself, or one column for each score, separated by commas."""
    return list(dict.fromkeys([text, *(part.strip() for part in text.split(","))]))


class ReferenceColumn:
    """Labels, if every cell is one of the model's classes. Otherwise scores."""

    def __init__(self, rows: Rows, text: str, model: Model) -> None:
        self._text = text
        names = [text] if text in rows.extra or "," not in text else column_names(text)[1:]
        self._labels = _as_labels(rows, names[0], model) if len(names) == 1 else None
        self._scores = np.zeros((len(rows), 0))
        if self._labels is None:
            self._scores = np.column_stack([rows.numbers(name) for name in names])
        if (empty := np.isnan(self._scores).any(axis=1)).any():
            raise DataError(
                f"The reference column “{text}” has no prediction in row {rows.lines[empty.argmax()]}. "
                "Fill it in, or remove the row."
            )
        self._allowance = _last_digit(self._scores) / 2

    @property
    def caveats(self) -> list[str]:
        if self._labels is not None:
            return [f"The column “{self._text}” holds labels, so only labels were compared with it."]
        coarsest = self._allowance.max()
        return [f"The column “{self._text}” is rounded, so it cannot show a difference below {coarsest:.0e}."]

    def apply(self, compared: Comparison, pairing: Pairing, batch: slice) -> Comparison:
        """The batch with this column in place of the library's results. The library's findings stay."""
        library, got, bound = compared.reference, compared.converted, compared.bound.copy()
        scores, labels = library.scores.copy(), library.labels.copy()
        if self._labels is not None and pairing.has_labels:
            labels[:, 0] = self._labels[batch]
            off_graph, off_library = (labels[:, 0] != side.labels[:, 0] for side in (got, library))
            compared.blame(off_graph & (compared.cause == code(Cause.SUM_ROUNDING)), Cause.TIE)
            wrong, outside = off_graph & off_library & ~compared.ties, compared.outside
        else:
            columns = self._columns(pairing)
            scores[:, columns] = self._scores[batch]
            bound[:, columns] += self._allowance[batch]
            off_graph, off_library = (
                beyond(scores, side.scores, bound, np.float32)[:, columns].any(axis=1)
                for side in (got, library)
            )
            excused = compared.cause != code(Cause.SUM_ROUNDING)
            wrong = off_graph & (off_library | ~excused)
            outside = compared.outside | wrong
        compared.blame(wrong & ~compared.altered, Cause.COLUMN)
        return replace(compared, reference=Results(scores, labels), bound=bound, outside=outside)

    def _columns(self, pairing: Pairing) -> Array:
        given = self._scores.shape[1]
        for columns in [pairing.main, *pairing.columns[::-1]]:
            if len(columns) == given:
                return columns
        raise DataError(
            f"The model gives {len(pairing.main)} scores a row, and “{self._text}” does not hold them. "
            "Name a column of labels, or one column for each score, separated by commas."
        )


def _as_labels(rows: Rows, name: str, model: Model) -> Array | None:
    labels = model.ensembles[-1].forest.head.labels
    if labels is None:
        return None
    distinct, which = np.unique(np.strings.strip(rows.texts(name)), return_inverse=True)
    spellings = {str(label).casefold(): label for label in labels.classes}
    if not isinstance(labels.classes[0], str):
        # A table may show the class 1 as 1, 1.0 or 1,0.
        spellings |= {form: label for label in labels.classes for form in _spellings(float(label))}
    spellings |= {str(label): label for label in labels.classes}
    found = [spellings.get(text, spellings.get(text.casefold())) for text in distinct.tolist()]
    return None if None in found else np.array(found, object)[which]


def _spellings(value: float) -> tuple[str, ...]:
    return str(value), str(value).replace(".", ","), str(value).removesuffix(".0")


def _last_digit(values: Floats) -> Floats:
    """The place of the last digit written, whether the column keeps so many decimals or so many digits."""
    size = np.abs(np.where(np.isfinite(values), values, 0))
    first = 10.0 ** np.floor(np.log10(np.where(size > 0, size, 1)))

    def place(scale: Floats) -> Floats:
        for digits in range(_MOST_DIGITS):
            steps = size / scale * 10.0**digits
            if np.allclose(steps, np.rint(steps), rtol=1e-15, atol=0):
                break
        return scale / 10.0**digits

    return np.maximum(place(np.ones(size.shape)), np.where(size > 0, place(first), 0))

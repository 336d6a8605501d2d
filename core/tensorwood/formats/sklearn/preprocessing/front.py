"""`Front`: preprocessing that was saved apart from its model, and how its columns meet the model's."""

from collections.abc import Sequence
from dataclasses import dataclass

from tensorwood.base.errors import ModelError
from tensorwood.formats.pickles.records import Record, described
from tensorwood.formats.sklearn.preprocessing.matrix import Matrix, Raw
from tensorwood.formats.sklearn.preprocessing.raw import RawColumns
from tensorwood.formats.sklearn.preprocessing.walk import input_names, transformed
from tensorwood.model.phrases import counted, listed, quoted

Names = Sequence[str | None]
"""For each column, its name if it has one."""

_PLACE = "the preprocessing"


@dataclass(frozen=True)
class Front:
    """Methods take the model's own columns."""

    step: Record | None
    encoders: dict[str, Record]
    """By column name. Each codes that one column, before `step`."""

    def raw_names(self, own: Names) -> Names:
        if self.step is None or self._places(own) is not None:
            return own
        names = input_names(self.step) or [None] * len(own)
        return own if not any(names) and len(names) == len(own) and self._keeps_places(names) else names

    def applied(self, columns: RawColumns, own: Names) -> Matrix:
        matrix, names = list(columns.matrix), [*map(_key, columns.names)]
        for name, encoder in self.encoders.items():
            if _key(name) not in names:
                raise ModelError(
                    f"The preprocessing has {described(encoder)} for {quoted(name)}, and the model has no "
                    "column of that name. Save the encoders of the features alone, in a dict by column name."
                )
            at = names.index(_key(name))
            matrix[at : at + 1] = transformed(encoder, [matrix[at]], columns, _PLACE)
        if self.step and (places := self._places(own)) is not None:
            made = transformed(self.step, [matrix[at] for at in places], columns, _PLACE)
            for at, value in zip(places, made, strict=True):
                matrix[at] = value
        elif self.step:
            matrix = list(transformed(self.step, matrix, columns, _PLACE))
        if len(matrix) != len(own):
            raise ModelError(
                f"The preprocessing gives {counted(len(matrix), 'column')}, and the model reads "
                f"{len(own):,}. If training put its output beside other columns, save a ColumnTransformer "
                "that does so."
            )
        return matrix

    def _places(self, own: Names) -> list[int] | None:
        """Where a scaler's columns lie among the model's, if both have names. It may have only some."""
        names = input_names(self.step)
        if not names or not all(names) or not all(own) or not self._keeps_places(names):
            return None
        keys = [*map(_key, own)]
        if strangers := [str(name) for name in names if _key(name) not in keys]:
            # A pandas ColumnTransformer puts its part's name before each column's.
            if [key.rpartition("__")[2] for key in keys] == [*map(_key, names)]:
                return None
            raise ModelError(
                f"The preprocessing was fitted on {listed(strangers, quoted)}, and the model's columns are "
                f"{listed([*map(str, own)], quoted)}. Choose the file that was saved with this model."
            )
        return [keys.index(_key(name)) for name in names]

    def _keeps_places(self, names: Names) -> bool:
        """Whether it gives one column for each, in the same order."""
        trial = RawColumns(names)
        made = transformed(self.step, trial.matrix, trial, _PLACE)
        return [each.column if isinstance(each, Raw) else each.step.column for each in made] == [
            *range(len(names))
        ]


def _key(name: str | None) -> str:
    """LightGBM stores a space as an underscore."""
    return (name or "").replace(" ", "_")

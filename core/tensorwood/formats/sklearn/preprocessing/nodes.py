"""Steps as nodes, for the columns that a step which mixes several is given."""

from itertools import groupby

import numpy as np

from tensorwood.formats.compose import Composer
from tensorwood.formats.sklearn.preprocessing import curves
from tensorwood.formats.sklearn.preprocessing.matrix import Matrix, Unsupported
from tensorwood.formats.sklearn.preprocessing.raw import RawColumns
from tensorwood.model.columns import Column
from tensorwood.model.features import Feature
from tensorwood.model.pieces import NumberLine
from tensorwood.model.steps import Function, Step

_OPERATORS: dict[Function, str] = {
    np.add: "Add",
    np.subtract: "Sub",
    np.multiply: "Mul",
    np.divide: "Div",
    np.maximum: "Max",
    np.minimum: "Min",
    np.negative: "Neg",
    np.positive: "Identity",
    np.absolute: "Abs",
    np.fabs: "Abs",
    np.sqrt: "Sqrt",
    np.log: "Log",
    np.exp: "Exp",
    np.sign: "Sign",
    np.rint: "Round",
}
_BASES: dict[Function, float] = {np.log2: 2, np.log10: 10}


def as_tensor(matrix: Matrix, columns: RawColumns) -> str:
    """[rows, columns] float64. The first walk cannot know it yet, and gets a stand-in."""
    columns.read(matrix)
    steps = [columns.number(value).step for value in matrix]
    return _StepWriter(columns.composer).matrix(steps) if columns.is_settled else "unknown"


class _StepWriter:
    """Every tensor is [rows, columns] float64."""

    def __init__(self, composer: Composer) -> None:
        self._composer, self._b = composer, composer.b

    def matrix(self, steps: list[Step]) -> str:
        """Neighbours that are alike but for their constants share their nodes."""
        groups = (list(group) for _, group in groupby(steps, self._form))
        return self._b.concat([self._written(group) for group in groups], axis=1)

    def _form(self, step: object) -> object:
        if not isinstance(step, Step):
            return step if isinstance(step, np.dtype) else None
        if step.function is np.isnan:
            return np.isnan, self._form(step.operands[0])
        if self._is_table(step):
            return step.column
        if step.function in (curves.box_cox, curves.yeo_johnson, curves.yeo_johnson_by_powers):
            return step
        return step.function, *map(self._form, step.operands)

    def _is_table(self, step: Step) -> bool:
        return step.flat and step.function is not np.isnan

    def _written(self, steps: list[Step]) -> str:
        b, first, function = self._b, steps[0], steps[0].function
        if function is None:
            return self._composer.columns(step.column for step in steps)
        if self._is_table(first):
            return self._table(steps)

        def operand(at: int) -> str:
            each = [step.operands[at] for step in steps]
            return (
                self._written(each) if isinstance(each[0], Step) else b.table("constants", each, np.float64)
            )

        x = operand(0)
        if function in _OPERATORS:
            return b.op(_OPERATORS[function], x, *map(operand, range(1, len(first.operands))))
        if function in _BASES:
            return b.op("Div", b.op("Log", x), self._number(np.log(_BASES[function])))
        match function:
            case np.asarray if first.operands[1] == np.float64:
                return x
            case np.isnan:
                return b.op("Sub", self._number(1), b.cast(b.present(x, np.float64), np.float64))
            case np.where:
                return b.op("Where", b.op("Greater", x, self._number(0.5)), operand(1), operand(2))
            case np.square:
                return b.op("Mul", x, x)
            case np.log1p:
                return b.op("Log", b.op("Add", x, self._number(1)))
            case np.expm1:
                return b.op("Sub", b.op("Exp", x), self._number(1))
            case curves.box_cox:
                return self._box_cox(x, first.operands[1])
            case curves.yeo_johnson | curves.yeo_johnson_by_powers:
                size, power = b.op("Add", b.op("Abs", x), self._number(1)), first.operands[1]
                halves = self._box_cox(size, power), b.op("Neg", self._box_cox(size, 2 - power))
                return b.op("Where", b.op("GreaterOrEqual", x, self._number(0)), *halves)
        what = "rounding to float32" if function is np.asarray else function.__name__
        raise Unsupported(f"it mixes columns, so the {what} before it would need an operator that ONNX lacks")

    def _box_cox(self, x: str, power: float) -> str:
        b, exponent = self._b, self._number(power)
        if abs(power) < 2.0**-52:
            return b.op("Log", x)
        return b.op("Div", b.op("Sub", b.op("Pow", x, exponent), self._number(1)), exponent)

    def _table(self, steps: list[Step]) -> str:
        """Flat steps of one column, looked up by the number of stretches that start at or below it."""
        b, column, features = self._b, steps[0].column, self._composer.features
        if column < len(features) and (categories := features[column].categories):
            starts = np.append(-np.inf, np.arange(len(categories) + 1.0))
        else:
            line = NumberLine(Column(Feature(), "float64"), np.float64)
            starts = line.values(np.unique(np.concatenate([line.pieces(step)[0] for step in steps])))
        table = np.column_stack([step(np.append(np.nan, starts)) for step in steps])
        passed = b.at_least(
            self._composer.columns([column]), b.table("starts", starts, np.float64), np.float64
        )
        stretch = b.total(b.cast(passed, np.float32), -1, keep=True)  # [rows, 1], 0 for NaN
        for_each_step = b.cast(b.op("Add", stretch, b.constant(np.zeros(len(steps)))), np.int32)
        return b.pick(b.table("values", table, np.float64), for_each_step, 0)

    def _number(self, value: float) -> str:
        return self._b.constant(value, np.float64)

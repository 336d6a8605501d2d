"""The cells of a worked-through tree: what each means, in a sentence, and all of them for export."""

import enum

import numpy as np

from tensorwood.explanation.matrices import Worked, nonzero
from tensorwood.explanation.words import brief, node_text, output_names, side, step, values_text
from tensorwood.model.arrays import Array
from tensorwood.model.evaluate import as_seen
from tensorwood.model.features import feature_name
from tensorwood.model.forest import Aggregate
from tensorwood.model.head import Link
from tensorwood.model.model import Ensemble
from tensorwood.model.phrases import counted, number, split_text

EXPORT_VERSION = 1
_MOST_DENSE_CELLS = 1 << 20


class Part(enum.Enum):
    SPLIT = "split"
    P = "P"
    C = "C"
    LEAF = "leaf"
    PRODUCT = "P·C"
    D = "D"
    E = "E"
    V = "V"


def cell_text(ensemble: Ensemble, worked: Worked, row: Array, part: Part, line: int, leaf: int) -> str:
    """`line` is a split's number or, in V, an output's place; `leaf` is a leaf id."""
    forest, found = ensemble.forest, worked.matrices
    if part in (Part.SPLIT, Part.P):
        taken = step(ensemble, int(found.splits[line]), row)
        passed = found.start[line] <= worked.leaf < found.end[line]
        aside = (
            "" if passed else " The row never comes here, but the tensor form decides every split at once."
        )
        return f"P is {int(taken.left)} ({side(taken.left)}) at split {line}: {taken.finding}.{aside}"
    if part is Part.C:
        cell = int(found.block(np.array([line]), np.array([leaf]))[0, 0])
        split = f"split {line} ({split_text(forest, ensemble.features, int(found.splits[line]))})"
        if not cell:
            return f"C is 0: the way to leaf {leaf} does not pass {split}."
        return f"C is {'+1' if cell > 0 else '−1'}: the way to leaf {leaf} goes {side(cell > 0)} at {split}."
    if part is Part.LEAF:
        return node_text(ensemble, int(found.leaves[leaf]))
    product, turns = int(worked.product[leaf]), int(worked.D[leaf])
    depth = int(forest.depth[found.leaves[leaf]])
    if part is Part.PRODUCT:
        verdict = "none" if product == turns else f"{turns - product:,}"
        return (
            f"P·C is {product} for leaf {leaf}, against D = {turns}: the row goes the other way at {verdict} "
            f"of the splits above it, which number {depth:,}."
        )
    if part is Part.D:
        return f"D is {turns} for leaf {leaf}: the way there turns left {turns} times in {depth:,}."
    if part is Part.V:
        tree = int(forest.tree[found.leaves[0]])
        name = (
            f" for {output_names(ensemble)[forest.tree_output[tree] + line]}" if forest.n_outputs > 1 else ""
        )
        linear = " The leaf is linear, so this depends on the row." if forest.linear else ""
        return f"V: leaf {leaf} gives {number(float(worked.V[leaf, line]), exact=True)}{name}.{linear}"
    if worked.E[leaf]:
        return f"E is 1 for leaf {leaf}: P·C equals D here and nowhere else, so the row ends in this leaf."
    return f"E is 0 for leaf {leaf}: P·C is {product} and D is {turns}, so the row does not end here."


def score_text(ensemble: Ensemble, tree: int, worked: Worked) -> str:
    """The last step of the computation."""
    return f"E·V = {values_text(ensemble, tree, worked.score)}, from leaf {worked.leaf}"


def margin_text(ensemble: Ensemble, output: int, margin: float, row: Array | None = None) -> str:
    """How the trees' scores become one margin, and what is done to it. `row` holds any offset."""
    forest = ensemble.forest
    trees = forest.n_trees
    if forest.aggregate is not Aggregate.AVERAGE and forest.width == 1:
        trees = int((forest.tree_output == output).sum())
    whole = counted(trees, "tree")
    if forest.aggregate is not Aggregate.SUM or not (forest.base[output] or forest.offset is not None):
        whole = f"{forest.aggregate.value} of {whole}"
    if forest.offset is not None and row is not None:
        whole = f"offset {brief(float(row[forest.offset[output]]), 4)} + {whole}"
    if base := float(forest.base[output]):
        whole = f"base {brief(base, 4)} + {whole}"
    steps = [each.value for each in forest.head.steps if isinstance(each, Link)]
    if forest.head.steps and not steps and not forest.head.labels:
        steps = ["rescaled"]
    return ", then ".join([f"{whole.capitalize()} = {brief(margin, 4)}", *steps])


def export_arrays(ensemble: Ensemble, worked: Worked, row: Array) -> dict[str, Array]:
    """For an `.npz` file. C is always there as coordinates, and also in full where it is small."""
    forest, found = ensemble.forest, worked.matrices
    features = forest.feature[found.splits]
    rows, columns, values = nonzero(found)
    arrays = {
        "format_version": np.array(EXPORT_VERSION),
        "split": np.array(
            [split_text(forest, ensemble.features, int(at), exact=True) for at in found.splits], str
        ),
        "feature": features,
        "feature_name": np.array(
            [feature_name(ensemble.features, index) for index in features.tolist()], str
        ),
        "threshold": np.where(forest.set_id[found.splits] < 0, forest.threshold[found.splits], np.nan),
        "value": as_seen(forest, row[None])[0, features],
        "P": worked.P.astype(np.int8),
        "C_row": rows,
        "C_column": columns,
        "C_value": values,
        "PC": worked.product,
        "D": worked.D,
        "E": worked.E.astype(np.int8),
        "V": worked.V,
        "score": worked.score,
    }
    return arrays | ({"C": found.C} if np.prod(worked.shape) <= _MOST_DENSE_CELLS else {})


def export_columns(ensemble: Ensemble, tree: int, worked: Worked, row: Array) -> dict[str, Array]:
    """For a CSV file: the sheet as it is drawn or, where C is too large for that, a line for each cell."""
    arrays = export_arrays(ensemble, worked, row)
    if "C" not in arrays:
        return _cell_by_cell(arrays)
    (splits, leaves), width = worked.shape, worked.V.shape[1]
    outputs = output_names(ensemble)[ensemble.forest.tree_output[tree] :][:width]
    sheet = np.full((splits + width + 4, leaves + 5), None, object)
    sheet[:, 0] = ["C"] * splits + ["P·C", "D", "E"] + ["V"] * width + ["format version"]
    sheet[:splits, 1], sheet[:splits, 2], sheet[:splits, 3] = arrays["split"], arrays["value"], arrays["P"]
    sheet[: splits + 3, 4:-1] = np.vstack([arrays[name] for name in ("C", "PC", "D", "E")])
    scores = sheet[splits + 3 : -1]
    scores[:, 1], scores[:, 4:-1], scores[:, -1] = outputs, worked.V.T, worked.score
    sheet[-1, 1] = EXPORT_VERSION
    titles = ["matrix", "line", "value", "P", *(f"leaf {leaf}" for leaf in range(leaves)), "E·V"]
    return dict(zip(titles, sheet.T, strict=True))


def _cell_by_cell(arrays: dict[str, Array]) -> dict[str, Array]:
    parts: list[tuple[str, Array, Array, Array]] = [
        ("C", arrays["C_row"], arrays["C_column"], arrays["C_value"])
    ]
    for name in ("split", "value", "P", "PC", "D", "E", "V", "score", "format_version"):
        table = arrays[name].reshape(-1, 1) if name == "split" else np.atleast_2d(arrays[name])
        table = table.T if name in ("value", "P") else table
        rows, columns = np.indices(table.shape).reshape(2, -1)
        parts.append(
            ({"PC": "P·C", "score": "E·V"}.get(name, name.replace("_", " ")), rows, columns, table.ravel())
        )
    names, rows_, columns_, values = zip(*parts, strict=True)
    return {
        "matrix": np.repeat(names, [len(each) for each in values]),
        "row": np.concatenate(rows_),
        "column": np.concatenate(columns_),
        "value": np.concatenate([each.astype(object) for each in values]),
    }

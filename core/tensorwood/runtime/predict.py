"""Predictions from a model as it is, source or converted, by one of three engines."""

import re
from collections.abc import Callable, Sequence

from tensorwood.base.errors import DataError, TensorwoodError
from tensorwood.base.progress import Progress, silent
from tensorwood.model.arrays import Array
from tensorwood.model.head import Decision
from tensorwood.model.model import LABEL, PREDICTION, PROBABILITIES, Feeds, Format, Model
from tensorwood.runtime.devices import choose
from tensorwood.runtime.placement import Placement

ENGINES = ("auto", "onnxruntime", "numpy", "library")


def predict(
    model: Model,
    feeds: Feeds,
    *,
    engine: str = "auto",
    device: str = "cpu",
    placed: Callable[[Placement], None] | None = None,
    progress: Progress = silent,
) -> dict[str, Array]:
    """The outputs by name. Unless the CPU was asked for, `placed` is told where the nodes really ran."""
    is_graph = model.format is Format.ONNX
    if engine not in ENGINES:
        raise TensorwoodError(f"There is no engine {engine!r}. Choose from {', '.join(ENGINES)}.")
    if not is_graph and (engine == "onnxruntime" or device not in ("auto", "cpu")):
        raise TensorwoodError(
            f"Only an ONNX file runs in onnxruntime or on a GPU, and this file is from {model.format.value}. "
            "Convert it, and predict with the converted file."
        )
    if is_graph and engine in ("auto", "onnxruntime"):
        return _by_onnxruntime(model, feeds, device, placed, progress)
    if device not in ("auto", "cpu"):
        raise TensorwoodError(f"The engine {engine} runs only on the CPU. For {device}, choose onnxruntime.")
    if engine == "library":
        return _by_library(model, feeds, progress)
    from tensorwood.runtime.interpreter import interpret

    return interpret(model, feeds, progress)


def _by_onnxruntime(
    model: Model, feeds: Feeds, device: str, placed: Callable[[Placement], None] | None, progress: Progress
) -> dict[str, Array]:
    from tensorwood.runtime.scorer import onnx_source
    from tensorwood.runtime.session import Session

    # The tree operators abort the whole process on some files.
    isolated = bool(model.ensembles)
    with Session(onnx_source(model), choose(device), isolated=isolated, progress=progress) as session:
        outputs = session.run(feeds, progress=progress)
        if placed and device != "cpu":
            placed(session.placement(feeds))
        return outputs


def _by_library(model: Model, feeds: Feeds, progress: Progress) -> dict[str, Array]:
    from tensorwood.runtime.references.library import LibraryPredictor

    with LibraryPredictor(model, progress=progress) as library:
        if not (accepted := library.accepts(feeds)).all():
            raise DataError(
                f"{library.name} refuses {(~accepted).sum():,} of the rows for a missing or infinite value, "
                f"first row {accepted.argmin() + 1:,} of the data. Correct them, or choose the engine numpy."
            )
        return library.predict(feeds, progress)


def as_columns(model: Model, outputs: dict[str, Array], rows: int) -> dict[str, Array]:
    """Each column of each output, [rows]: `probabilities_setosa` where names are known, else `scores[0]`."""
    names = _column_names(model)
    columns = {}
    for name, values in outputs.items():
        if values.shape[:1] != (rows,):
            raise TensorwoodError(
                f"The output {name!r} has the shape {values.shape} for {rows:,} rows, so it does not fit "
                "a table. Use tensorwood.predict from Python."
            )
        grid = values.reshape(rows, -1)
        known = names.get(name, ())
        for at in range(grid.shape[1]):
            suffix = (
                f"_{known[at]}" if len(set(map(str, known))) == grid.shape[1] == len(known) else f"[{at}]"
            )
            columns[name + suffix * (grid.shape[1] > 1)] = grid[:, at]
    return columns


def _column_names(model: Model) -> dict[str, Sequence[object]]:
    """By output, what its columns stand for, where the file leaves no doubt."""
    if model.host is None:
        ensemble = model.ensembles[0]
        labels = ensemble.forest.head.labels
        names: dict[str, Sequence[object]] = dict.fromkeys(
            (LABEL, PREDICTION, PROBABILITIES), ensemble.output_names
        )
        if labels and labels.decision is not Decision.EACH:
            names[PROBABILITIES] = labels.classes
        return names

    from tensorwood.graph import files, metadata
    from tensorwood.host import walk

    host = files.parse(model.host)
    facts = metadata.read(host)
    names = {}
    if facts and facts.source_format != Format.ONNX.value:
        return {PREDICTION: facts.output_names, PROBABILITIES: facts.classes}
    forests = iter(ensemble.forest for ensemble in model.ensembles)
    for node in walk.all_nodes(host.graph.node):
        if walk.is_tree(node) and (labels := next(forests).head.labels):
            names[node.output[-1]] = labels.classes
        elif facts and re.fullmatch(r"trees_*0\.scores", node.name):
            names[node.output[0]] = facts.classes
        elif node.op_type == "ZipMap":
            names[node.output[0]] = walk.zipmap_classes(node)
        elif node.op_type in ("Identity", "Cast") and node.input[0] in names:
            names[node.output[0]] = names[node.input[0]]
    return names

"""Plan, encode and splice every ensemble of a model."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import onnx

from tensorwood.base.display import card
from tensorwood.base.errors import ModelError, TensorwoodError
from tensorwood.base.files import StrPath, refuse_overwrite
from tensorwood.base.progress import Progress, silent, span
from tensorwood.base.version import VERSION
from tensorwood.conversion.columns import column_features, column_warnings
from tensorwood.conversion.estimate import is_plain, refusal
from tensorwood.conversion.options import COLUMNS, ConversionOptions
from tensorwood.conversion.sharing import joint_forests
from tensorwood.data.sparse import absent_entry
from tensorwood.encode.costs import Target
from tensorwood.encode.encoder import encode
from tensorwood.encode.fragment import Fragment, SpliceSite
from tensorwood.encode.plan import SLICED_ROWS, Plan
from tensorwood.encode.strategy import Strategy
from tensorwood.graph import boundary_record, files, metadata
from tensorwood.graph.column_front import put_columns_first
from tensorwood.graph.portable import drop_dead_nodes, make_portable
from tensorwood.graph.splice import splice
from tensorwood.host.rowwise import rows_are_independent
from tensorwood.model.boundaries import Boundaries, boundaries
from tensorwood.model.features import Category, Feature, feature_name
from tensorwood.model.model import PREDICTION, Model
from tensorwood.model.phrases import counted, listed, quoted, size_text

_CACHE_BYTES = 4 << 20
_FEWEST_CHUNK_ROWS = 288
"""Below some 256 rows, onnxruntime sums over trees by a path that is six times slower."""
_MOST_CHUNK_ROWS = 8192
_MOST_IN_A_LOOP = 16
"""Ensembles. Putting the chunks of more together costs more than a cache saves."""


@dataclass(frozen=True, eq=False)
class Conversion:
    """A converted model, not yet saved."""

    graph: onnx.ModelProto = field(repr=False)
    strategies: tuple[str, ...]
    """For each ensemble, the encodings in use, joined by `+`."""
    size: int
    """Bytes, once saved."""
    warnings: tuple[str, ...] = ()
    not_lowered: tuple[str, ...] = ()
    """What a portable conversion had to leave as it was."""
    tuning: tuple[tuple[str, float], ...] = ()
    """After tuning: each candidate and its median seconds for a batch, fastest first."""
    source: Path | None = None

    def save(self, path: StrPath) -> None:
        """Write the ONNX file. An earlier file stays whole if this fails; the source is never replaced."""
        refuse_overwrite(Path(path), [self.source])
        files.save(self.graph, Path(path))

    def __repr__(self) -> str:
        doubts = f", {counted(len(self.warnings), 'warning')}" if self.warnings else ""
        return f"<Conversion: {size_text(self.size)}, as {listed(dict.fromkeys(self.strategies))}{doubts}>"

    def _repr_html_(self) -> str:
        graph = self.graph.graph
        facts = {
            "Source": str(self.source or ""),
            "Encoding": listed(dict.fromkeys(self.strategies)),
            "Inputs": listed([each.name for each in graph.input], most=12),
            "Outputs": listed([each.name for each in graph.output], most=12),
            "Not lowered": listed(self.not_lowered),
        }
        return card(f"Converted to ONNX, {size_text(self.size)}", facts.items(), self.warnings)


def build(model: Model, options: ConversionOptions, progress: Progress = silent) -> Conversion:
    asked, device = options.asked, Target(options.target)
    if not model.ensembles:
        raise ModelError(
            "This graph holds no tree ensemble, so there is nothing to convert. Use it as it is."
        )

    options = replace(options, input_type=options.float_type(model))
    features = () if model.drop_in else model.inputs[0].features
    if by_column := options.inputs == COLUMNS:
        features = column_features(model)

    plans, plain, joints = [], is_plain(model, options), joint_forests(model, options)
    for number, joint in enumerate(joints):
        progress(0.4 * number / len(joints), "Planning")
        plans.append(joint.planner().plan(asked, device, plain))
    if reason := refusal(plans, options.strategy):
        raise TensorwoodError(reason)

    joint_of = {index: number for number, joint in enumerate(joints) for index in joint.forests}
    fragments: dict[int, Fragment] = {}

    def encoder(site: SpliceSite) -> Fragment:
        if site.index not in fragments:
            number = joint_of[site.index]
            # Strict runtimes lack Loop, so a portable graph has one only when asked.
            for_cache = device is Target.CPU and not options.portable
            for_cache &= len(joints[number].forests) <= _MOST_IN_A_LOOP
            chunk = options.chunk_rows or (_rows_for_cache(plans[number]) if for_cache else None)
            part = span(progress, 0.4 + 0.5 * number / len(plans), 0.4 + 0.5 * (number + 1) / len(plans))
            fragments.update(
                encode(plans[number], site, joints[number].forests, chunk, options.leaf_ids, part)
            )
        return fragments.pop(site.index)

    folded = {index for joint in joints if joint.folded for index in joint.forests}
    doubles = any(plan.numbering.tests.dtype is np.float64 for plan in plans)
    graph = splice(
        model,
        encoder,
        input_type=options.input_type,
        folded=folded,
        compares_doubles=doubles,
        opset=max(plan.opset for plan in plans),
    )
    progress(0.9, "Finishing the graph")
    if len(joints) < len(model.ensembles) or folded:
        drop_dead_nodes(graph.graph)
    warnings = (
        model.warnings + _substitutions(plans, asked) + _needs(plans, options) + _batch_warnings(model, graph)
    )
    columns = put_columns_first(graph, features, options.input_type) if by_column and features else []
    warnings += tuple(column_warnings(columns))
    not_lowered: tuple[str, ...] = ()
    if options.portable:
        not_lowered = make_portable(graph)
    strategies = tuple(
        "+".join(each.value for each in plans[joint_of[at]].strategies) for at in range(len(model.ensembles))
    )
    output_names, classes = _outputs(model)
    metadata.write(
        graph,
        metadata.Metadata(
            source_sha256=model.sha256,
            source_format=model.format.value,
            product_version=VERSION,
            strategies=strategies,
            target=options.target,
            portable=options.portable,
            input_type=options.input_type,
            rounds=model.rounds,
            chunk_rows=options.chunk_rows,
            row_bytes=max(plan.row_bytes for plan in plans),
            features=features if set(features) != {Feature()} else (),
            output_names=output_names,
            classes=classes,
            preprocess_name=model.preprocess.path.name if model.preprocess else None,
            preprocess_sha256=model.preprocess.sha256 if model.preprocess else None,
            trees_only=model.trees_only,
            missing=model.missing,
            absent=absent_entry(model),
            column_inputs=tuple(each.name for each in columns),
        ),
    )
    if not model.drop_in:
        graph.producer_name, graph.producer_version = "Tensorwood", VERSION
    narrowed = not model.drop_in and options.input_type == "float32"
    forests = [each.forest for each in model.ensembles]
    if narrowed and (ends := boundaries(forests, len(model.columns), model.reads_decimals)):
        boundary_record.write(graph, ends)
        warnings += _crowding_warnings(model, ends)
    source = model.path and model.path.absolute()
    return Conversion(graph, strategies, files.saved_size(graph), warnings, not_lowered, source=source)


def _outputs(model: Model) -> tuple[tuple[str, ...], tuple[Category, ...]]:
    """The names of the score columns, and the classes."""
    if model.host and not model.drop_in:
        return tuple(map(str, model.combining.columns.get(PREDICTION, ()))), model.combining.classes
    first = model.ensembles[0]
    labels = first.forest.head.labels if len(model.ensembles) == 1 else None
    return () if model.drop_in else first.output_names, labels.classes if labels else ()


def _rows_for_cache(plan: Plan) -> int | None:
    """Rows whose working memory stays in a CPU's cache; None when the model is too small for it to matter.

    Tables too large for the cache are fetched again for every chunk, so they call for larger chunks.
    """
    if plan.planes:
        return SLICED_ROWS
    rows = max(_CACHE_BYTES, plan.cost.table_bytes) // plan.row_bytes
    return max(rows, _FEWEST_CHUNK_ROWS) if rows <= _MOST_CHUNK_ROWS else None


def _substitutions(plans: list[Plan], asked: Strategy | None) -> tuple[str, ...]:
    if asked is not Strategy.RANKED:
        return ()
    groups = [group for plan in plans for group in plan.groups]
    walked = sum(len(group.trees) for group in groups if group.strategy is not asked)
    note = f"{walked:,} trees are walked without ranks: too many nodes, features or thresholds for float32."
    return (note,) if walked else ()


def _needs(plans: list[Plan], options: ConversionOptions) -> tuple[str, ...]:
    note = (
        "Slicing needs opset 18 and bit operators, which WebGPU leaves to the CPU and other runtimes may "
        "lack. It is meant for onnxruntime on a CPU or on CUDA."
    )
    anywhere = options.portable or options.target == "gpu"
    return (note,) if anywhere and any(plan.planes for plan in plans) else ()


def _batch_warnings(model: Model, graph: onnx.ModelProto) -> tuple[str, ...]:
    """The converted graph may accept any batch where the source's own nodes were written for just one."""
    fixed = [
        given.shape[0] for given in model.inputs if given.shape and len(given.shape) > 1 and given.shape[0]
    ]
    if not fixed or rows_are_independent(graph.graph):
        return ()
    return (
        f"The source takes {counted(fixed[0], 'row')} at a time, and the nodes around its trees may look at "
        "the whole batch, as an If does. For the same results, feed the converted model that many at a time.",
    )


def _crowding_warnings(model: Model, ends: Boundaries) -> tuple[str, ...]:
    names = [
        feature_name(model.ensembles[0].features, at) for at in ends.crowded(model.reads_decimals).tolist()
    ]
    warning = (
        f"The model compares in float64, and float32 cannot tell apart the values around its thresholds of "
        f"{listed(names, quoted)}, so some rows may be scored wrongly. Convert with --input-type float64."
    )
    return (warning,) if names else ()

"""The few lines of Python that score a pandas frame with a converted file."""

import onnx

from tensorwood.conversion.columns import mistaken_gaps
from tensorwood.graph import metadata
from tensorwood.graph.column_inputs import ColumnFeeder
from tensorwood.model.model import Format

_WITH_TENSORWOOD = """\
import tensorwood
predict = tensorwood.Predictor({path!r})
outputs = predict(table)
"""
_PLAIN = """\
import os
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime
session = onnxruntime.InferenceSession({path!r}, providers=["CPUExecutionProvider"])
types = {{"tensor(string)": "object", "tensor(float)": "float32", "tensor(double)": "float64"}}
{fitting}feeds = {{i.name: table[i.name].to_numpy(types[i.type])[:, None] for i in session.get_inputs()}}
outputs = dict(zip([o.name for o in session.get_outputs()], session.run(None, feeds)))
"""


def serving_lines(graph: onnx.ModelProto, path: str) -> str:
    """They read a frame `table`, and leave `outputs`. A file that takes columns needs nothing of ours."""
    record = metadata.read(graph)
    if record is None or (feeder := ColumnFeeder.of(graph, record)) is None:
        return _WITH_TENSORWOOD.format(path=path)
    columns, fitting = feeder.columns, []
    if not all(each.feature.name for each in columns):
        fitting.append("table = table.set_axis([i.name for i in session.get_inputs()], axis=1)")
    elif any("_" in (each.feature.name or "") for each in columns) and _underscores(record):
        fitting.append('table = table.rename(columns=lambda name: str(name).replace(" ", "_"))')
    if renamed := {
        each.feature.name: each.name for each in columns if each.feature.name not in (None, each.name)
    }:
        fitting.append(f"table = table.rename(columns={renamed!r})")
    if gaps := {each.name: each.gap for each in columns if mistaken_gaps(each)}:
        fitting.append(f"table = table.astype({dict.fromkeys(gaps, 'object')!r}).fillna({gaps!r})")
    return _PLAIN.format(path=path, fitting="".join(f"{line}\n" for line in fitting))


def _underscores(record: metadata.Metadata) -> bool:
    """LightGBM stores a space in a name as an underscore, also inside scikit-learn's wrappers."""
    has_spaces = any(" " in (each.name or "") for each in record.features)
    return record.source_format in (Format.LIGHTGBM.value, Format.SKLEARN.value) and not has_spaces

"""Scoring a frame with a file that takes columns, as someone would who has only onnxruntime."""

import onnxruntime

TYPES = {"tensor(string)": "object", "tensor(float)": "float32", "tensor(double)": "float64"}


def session_of(conversion):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(
        conversion.graph.SerializeToString(), options, ["CPUExecutionProvider"]
    )


def plainly(conversion, frame):
    """[rows, scores]"""
    session = session_of(conversion)
    feeds = {i.name: frame[i.name].to_numpy(TYPES[i.type])[:, None] for i in session.get_inputs()}
    scores = [o.name for o in session.get_outputs() if o.name in ("probabilities", "prediction")]
    return session.run(scores, feeds)[0]


def run_lines(lines, frame):
    """What the serving lines leave in `outputs`."""
    exec(lines, names := {"table": frame})
    return names["outputs"]

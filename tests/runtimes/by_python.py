"""Runs cases on a runtime that has a Python package: `python -I -S by_python.py HOME LIBRARY CASE ...`."""

import base64
import json
import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])

import numpy as np


def encoded(tensors):
    """The numeric ones, as JSON that keeps every bit."""
    return json.dumps(
        {
            name: {
                "type": each.dtype.name,
                "dims": each.shape,
                "data": base64.b64encode(each.tobytes()).decode(),
            }
            for name, each in tensors.items()
            if each.dtype.kind in "fi"
        }
    )


def decoded(tensors):
    return {
        name: np.frombuffer(base64.b64decode(each["data"]), each["type"]).reshape(each["dims"]).copy()
        for name, each in tensors.items()
    }


def by_onnxruntime(path, feeds):
    import onnxruntime

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    return dict(zip([each.name for each in session.get_outputs()], session.run(None, feeds), strict=True))


def by_openvino(path, feeds):
    import openvino

    results = openvino.Core().compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(feeds)
    return {name: values for port, values in results.items() for name in port.get_names()}


def by_tract(path, feeds):
    import tract

    names = Path(path).with_name("outputs.txt").read_text().splitlines()  # It knows them only by position.
    typed = tract.onnx().load(path).into_model()
    # Its Python package cannot hand over text, or an index that it takes for a dimension.
    readable = [
        at for at, fact in enumerate(typed.output_facts()) if fact.dump().lower().endswith(("f32", "i32"))
    ]
    results = typed.into_runnable().run(list(feeds.values()))
    return {names[at]: results[at].to_numpy() for at in readable}


if __name__ == "__main__":
    run = {"onnxruntime": by_onnxruntime, "openvino": by_openvino, "tract": by_tract}[sys.argv[2]]
    for case in map(Path, sys.argv[3:]):
        try:
            answer = encoded(
                run(str(case / "model.onnx"), decoded(json.loads((case / "inputs.json").read_text())))
            )
        except Exception as error:
            answer = json.dumps(str(error))
        (case / "outputs.json").write_text(answer)

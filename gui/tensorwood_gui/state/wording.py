"""The core's messages name flags. In the window they name the controls that do the same."""

import re

_DATA, _OPTIONS = " in Data options", " in Options"
CONTROLS = {
    "--all-trees": ("All trees", _OPTIONS),
    "--category-columns": ("Category columns", _DATA),
    "--chunk-rows": ("Chunk rows", _OPTIONS),
    "--data": ("Load data", " in the File menu"),
    "--device cpu": ("CPU", " under Device"),
    "--device cuda": ("CUDA", " under Device"),
    "--device openvino": ("OpenVINO", " under Device"),
    "--device webgpu": ("WebGPU", " under Device"),
    "--encoding": ("Encoding", _DATA),
    "--exhaustive": ("Exhaustive", " on the Verify tab"),
    "--input-type float32": ("float32 input", _OPTIONS),
    "--input-type float64": ("float64 input", _OPTIONS),
    "--inputs columns": ("Raw columns", _OPTIONS),
    "--inputs features": ("One matrix", _OPTIONS),
    "--keep-empty-rows": ("Keep empty rows", _DATA),
    "--leaf-ids": ("Leaf ids", _OPTIONS),
    "--missing": ("Missing value", _DATA),
    "--offset": ("Offset column", _DATA),
    "--portable": ("Portable", _OPTIONS),
    "--preprocess": ("Add preprocessing", " in the File menu"),
    "--separator": ("Separator", _DATA),
    "--target cpu": ("Run on a CPU", _OPTIONS),
    "--target cuda": ("Run on CUDA", _OPTIONS),
    "--target gpu": ("Run on any GPU", _OPTIONS),
    "--trees-only": ("Open only the trees", ""),
    "--trust-pickle": ("Check with scikit-learn", ""),
}
"""By flag: the words on the control, and where it is."""

_PHRASES = {
    ", or in the window under Data options": "",
    " (on the command line, after --data)": "",
    " (--device cpu)": "",
    "(convert --leaf-ids)": "(--leaf-ids)",
    "with verify --device": "with --device",
}
# A whole command, in backticks, is meant for a terminal, and quotes hold the user's own words.
_FLAG = re.compile(
    rf"`[^`]*`|“[^”]*”|(?<![\w/\\-])({'|'.join(map(re.escape, CONTROLS))})(?![\w-]|\.\w)"
    r"(?: (?:FILE|COLUMN|VALUE)\b| (-?\d\S*?|“[^”]*”|[^\s,]+(?:,\S+?)*(?=, ))(?=[.,;:]?(?:\s|$)))?"
)
_TAKE_VALUES = ("--missing", "--offset", "--category-columns", "--preprocess")


def in_window(message: str) -> str:
    if "--" not in message:
        return message
    for phrase, plain in _PHRASES.items():
        message = message.replace(phrase, plain)
    return _FLAG.sub(_control, message)


def _control(found: re.Match[str]) -> str:
    if (flag := found[1]) is None:
        return found[0]
    (name, place), value = CONTROLS[flag], found[2]
    if value and flag in _TAKE_VALUES:
        return f"“{name}” set to {value}"
    return f"“{name}”{place}{f' {value}' if value else ''}"

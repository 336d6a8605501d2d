"""Other libraries' errors, made fit for a message."""

import re

_NOISE = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : |\S+\.(?:cc|h|cu):\d+ (?:[^\n]*?\)(?: const)? )?"
    r"|(?:Exception from|Check '.*' failed at) \S+\.[ch]pp:\d+:"  # OpenVINO
)


def reason(error: BaseException) -> str:
    """A library's complaint on one line, without C++ locations, to stand inside a sentence."""
    if isinstance(error, MemoryError):
        return "it ran out of memory"
    text = re.sub(r"^\w+: ", "", str(error).split("Stack trace:")[0])
    text = " ".join(_NOISE.sub("", text).split()).rstrip(".")
    return text if len(text) <= 400 else f"{text[:150]} … {text[-250:]}"

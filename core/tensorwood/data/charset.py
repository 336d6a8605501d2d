"""Which text encoding a file has."""

import math
from pathlib import Path

from tensorwood.base.errors import DataError

_SAMPLE_BYTES = 1 << 23
# With other code pages to choose from, the library takes a few names among many numbers for any of them.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def find_encoding(path: Path) -> str:
    from charset_normalizer import from_bytes

    with path.open("rb") as stream:
        sample = stream.read(_SAMPLE_BYTES)
    if len(sample) == _SAMPLE_BYTES:
        sample = sample.rsplit(b"\n", 1)[0]  # so as not to end inside a character
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    if not (fitting := [match.encoding for match in matches]):
        raise DataError(
            f"{path.name} is not a table that Tensorwood can read, or its text is in an unknown encoding. "
            "Save it as CSV in UTF-8, or as Excel, Parquet or .npy."
        )
    # Nearly any bytes are valid cp1252, so UTF-8 goes before it whatever their scores.
    return "utf_8_sig" if "utf_8" in fitting and fitting[0] in ("utf_8", "cp1252") else fitting[0]

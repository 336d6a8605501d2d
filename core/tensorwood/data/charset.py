"""Which text encoding a file has."""

import re
from pathlib import Path

from tensorwood.base.errors import DataError

_SAMPLE_BYTES = 1 << 18
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
# Western Windows text comes first, and wins a tie: a few accented names fit most of these equally well.
_LEGACY = ["cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949", "cp950"]


def find_encoding(path: Path) -> str:
    from charset_normalizer import from_bytes

    with path.open("rb") as stream:
        sample = stream.read(_SAMPLE_BYTES)
        is_wide = sample.startswith((b"\xff\xfe", b"\xfe\xff")) or 4 * sample.count(0) > len(sample)
        if not is_wide:
            # Numbers say nothing, and drown out the few cells that do.
            while sample and sample.isascii():
                sample = stream.read(_SAMPLE_BYTES)
            cells = re.split(rb"[\r\n,;\t]", sample + stream.readline(_SAMPLE_BYTES))
            sample = b" ".join(dict.fromkeys(cell for cell in cells if not cell.isascii()))
            # The library takes some valid UTF-8 for Korean or Cyrillic.
            if sample.decode(errors="ignore").encode() == sample:
                return "utf_8_sig"
    known = _WIDE if is_wide else _LEGACY
    if not (matches := from_bytes(sample, cp_isolation=known, preemptive_behaviour=False)):
        raise DataError(
            f"{path.name} is not a table that Tensorwood can read. "
            "Save it as CSV in UTF-8, or as Excel, Parquet or .npy."
        )
    tied = [
        name for match in matches if match.chaos <= matches[0].chaos for name in match.could_be_from_charset
    ]
    return known[0] if known[0] in tied else matches[0].encoding

"""From a file's bytes to the values that records.py describes."""

import lzma
import pickle
import tokenize
import warnings
import zipfile
import zlib
from typing import Any

from tensorwood.formats import refusals
from tensorwood.formats.compression import unpacked
from tensorwood.formats.foreign import MALFORMED
from tensorwood.formats.pickles.opcodes import read_pickle
from tensorwood.formats.pickles.pruning import pruned
from tensorwood.formats.pickles.skops import read_skops

UNSOUND = (
    *MALFORMED,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    OSError,
    EOFError,
    RuntimeError,
    SyntaxError,
    tokenize.TokenError,
)
"""What a damaged pickle or zip raises."""


def read_saved(content: bytes) -> Any:
    """What a pickle, joblib or skops file holds. Pickles written one after another come as a list."""
    is_skops = content.startswith(b"PK")
    try:
        # Parsing a damaged header or escape can draw a warning from NumPy or Python before it fails.
        with warnings.catch_warnings(action="ignore"):
            found = [read_skops(content)] if is_skops else read_pickle(unpacked(content))
    except UNSOUND as error:
        fault = str(error)[:100] if type(error) is ValueError else "its parts do not fit together"
        if is_skops:
            raise refusals.damaged("skops", fault, refusals.SKLEARN_EXPORT) from error
        raise refusals.damaged("pickle", fault, refusals.PICKLE_EXPORT) from error
    return pruned(found if len(found) > 1 else found[0])


def as_saved(live: object) -> Any:
    """A live estimator, as its pickle is read."""
    return read_saved(pickle.dumps(live, protocol=5))

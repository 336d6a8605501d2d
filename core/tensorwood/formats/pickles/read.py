"""From a file's bytes to the values that records.py describes."""

import lzma
import pickle
import zipfile
import zlib
from typing import Any

from tensorwood.formats import refusals
from tensorwood.formats.foreign import MALFORMED
from tensorwood.formats.pickles.opcodes import read_pickle
from tensorwood.formats.pickles.pruning import pruned
from tensorwood.formats.pickles.skops import read_skops
from tensorwood.formats.unpickle import unpacked

_UNSOUND = (*MALFORMED, zipfile.BadZipFile, zlib.error, lzma.LZMAError, OSError, EOFError, RuntimeError)


def read_saved(content: bytes) -> Any:
    """What a pickle, joblib or skops file holds. Pickles written one after another come as a list."""
    is_skops = content.startswith(b"PK")
    try:
        found = [read_skops(content)] if is_skops else read_pickle(unpacked(content))
    except _UNSOUND as error:
        fault = str(error)[:100] if type(error) is ValueError else "its parts do not fit together"
        if is_skops:
            raise refusals.damaged("skops", fault, refusals.SKLEARN_EXPORT) from error
        raise refusals.damaged("pickle", fault, 'joblib.dump(model, "model.joblib")') from error
    return pruned(found if len(found) > 1 else found[0])


def as_saved(live: object) -> Any:
    """A live estimator, as its pickle is read."""
    return read_saved(pickle.dumps(live, protocol=5))

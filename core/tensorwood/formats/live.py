"""A model that lives in this process, as the bytes that its file would hold. The readers do the rest."""

import io
import pickle
import sys
from functools import partial
from types import FunctionType
from typing import Any, NoReturn

from google.protobuf.message import EncodeError
from onnx import ModelProto

from tensorwood.base.errors import ModelError


def is_live(thing: object) -> bool:
    """Preprocessing counts too, so that its refusal says what it is."""
    return isinstance(thing, ModelProto) or hasattr(thing, "predict") or hasattr(thing, "fit")


def content_of(live: object) -> bytes:
    if isinstance(live, type):
        raise ModelError(f"{live.__name__} is a class. Give a model that has been fitted.")
    if isinstance(live, ModelProto):
        try:
            content: bytes = live.SerializeToString(deterministic=True)
        except EncodeError:
            raise ModelError("The graph is past 2 GB. Save it with external data, and open that.") from None
        return content
    stream = io.BytesIO()
    try:
        _Pickler(stream, protocol=5).dump(live)
    except Exception as error:  # An object's own hooks may raise anything.
        raise ModelError(
            f"This {type(live).__name__} cannot be read, since it cannot be pickled: {error}. Remove that "
            "part of it, or save the model with its library's save_model() and open the file."
        ) from error
    return stream.getvalue()


class _Pickler(pickle.Pickler):
    """Leaves out the functions that no other process could import, such as a notebook's metric or scorer.

    Most only served training. The readers refuse one that would shape a prediction.
    """

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, FunctionType) and not _is_importable(thing):
            return own_function, (thing.__name__,)
        if type(thing).__name__ == "_CurveScorer" and hasattr(thing, "_get_pos_label"):
            # A tuned threshold's positive class may be a default of the metric, which no pickle holds.
            known = thing._kwargs | {"pos_label": thing._get_pos_label()}
            return *thing.__reduce_ex__(5)[:2], vars(thing) | {"_kwargs": known}
        return NotImplemented


def _is_importable(function: FunctionType) -> bool:
    module = function.__module__
    return module != "__main__" and module in sys.modules and "<" not in function.__qualname__


def own_function(name: str) -> partial[NoReturn]:
    """What the reference's process holds in the place of such a function."""
    return partial(_left_out, name)


def _left_out(name: str, *arguments: object, **keywords: object) -> NoReturn:
    raise RuntimeError(f"the function {name} exists only in the process that made the model")

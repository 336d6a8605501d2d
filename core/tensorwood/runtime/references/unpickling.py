"""Handing a saved estimator to scikit-learn. This is the only place where a pickle is run."""

import io
from typing import Any

from tensorwood.base.errors import ConsentError
from tensorwood.formats.bundles import saved_model
from tensorwood.formats.compression import unpacked
from tensorwood.formats.pickles.opcodes import NEXT_PICKLE
from tensorwood.model.phrases import listed
from tensorwood.runtime.references.base import LibraryUnavailable, release

_SAME_TREES_SINCE = (1, 4)
"""Before, a classifier's nodes held counts, which later versions give out as probabilities."""
_PLAIN_MODULES = tuple(
    f"sklearn.{name}" for name in ("tree", "ensemble._forest", "ensemble._gb", "ensemble._hist")
)
_TRUSTED = [
    "sklearn.tree._tree.Tree",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "functools.partial",
    "sklearn.utils.validation.check_array",
    "numpy.dtype",
]
"""Beyond what skops trusts by itself. The indices in the first two were checked when the file was read."""


class NoConsent(LibraryUnavailable, ConsentError):
    """To verification an absent reference, and to whoever asked for the library a refusal."""


def check_usable(content: bytes, trusted: bool, version: str) -> None:
    """What can be told without importing scikit-learn. `version` is the one that saved `content`."""
    if release(version) < _SAME_TREES_SINCE:
        raise _other_version(version)
    if not trusted and not _is_skops(content):
        raise NoConsent(
            "scikit-learn would have to run the pickle, and with it any code that its author put there. "
            "If you trust the file, allow that with --trust-pickle."
        )


def live_estimator(content: bytes, trusted: bool, version: str) -> Any:
    """In a child process only."""
    import sklearn

    check_usable(content, trusted, version)
    model = _load_skops(content, trusted) if _is_skops(content) else _load_pickles(unpacked(content))
    for position in saved_model(content).positions:
        model = list(model.values() if isinstance(model, dict) else model)[position]
    while type(model).__module__.startswith("sklearn.model_selection._search"):
        model = model.best_estimator_
    # Other estimators change their attributes between versions, and may then predict wrongly in silence.
    if release(version) != release(sklearn.__version__) and not type(model).__module__.startswith(
        _PLAIN_MODULES
    ):
        raise _other_version(version)
    return model


def _other_version(version: str) -> LibraryUnavailable:
    return LibraryUnavailable(
        f"The file was written by scikit-learn {version or 'of an unknown version'}, which the installed "
        "version may misread."
    )


def _is_skops(content: bytes) -> bool:
    return content.startswith(b"PK")


def _load_pickles(content: bytes) -> Any:
    import joblib

    stream = io.BufferedReader(io.BytesIO(content))
    found = [joblib.load(stream)]
    while content.startswith(NEXT_PICKLE, stream.tell()):
        found.append(joblib.load(stream))
    return found if len(found) > 1 else found[0]


def _load_skops(content: bytes, trusted: bool) -> Any:
    import skops.io

    others = sorted(set(skops.io.get_untrusted_types(data=content)) - set(_TRUSTED))
    if others and not trusted:
        raise NoConsent(
            f"The skops file holds types that could run code if scikit-learn loaded it: {listed(others)}. "
            "If you trust the file, allow that with --trust-pickle."
        )
    return skops.io.loads(content, trusted=[*_TRUSTED, *others])

"""The class whose score a TunedThresholdClassifierCV cuts.

scikit-learn asks the metric each time that it predicts: the scorer's `pos_label`, else the default of the
function's parameter of that name, else the second class. A file holds a function only by name.
"""

from tensorwood.formats.pickles.records import GlobalName, Record, described
from tensorwood.formats.sklearn.nodes import release
from tensorwood.formats.sklearn.wrappers.site import Site

_KEY = "pos_label"
_POSITIVE_IS_ONE = (
    "average_precision_score",
    "f1_score",
    "fbeta_score",
    "jaccard_score",
    "precision_score",
    "recall_score",
)


def tuned_for(site: Site, model: Record) -> object:
    """None stands for the second class."""
    scorer = model.record("_curve_scorer")
    metric, given = scorer.value("_score_func"), scorer.value("_kwargs", dict)
    if _KEY not in given and (parts := _partial(metric)):
        metric, given = parts
    if _KEY in given:
        return Record(scorer.module, scorer.name, state=given).value(_KEY, str | int | float | None)
    if isinstance(metric, GlobalName) and metric.module.startswith("sklearn."):
        return 1 if metric.name in _POSITIVE_IS_ONE else None
    if (parameters := _parameters(model, scorer)) is not None and _KEY not in parameters:
        return None
    raise site.refusal(
        f"was tuned by {described(metric)}, and the file does not say which class is positive. It is the "
        "default of that metric's pos_label or, if it has none, the second class. Name it, and save "
        "FixedThresholdClassifier(model.estimator_, threshold=model.best_threshold_, pos_label=…, "
        "response_method=model.response_method), which needs no fitting. Or give the fitted object itself "
        "to tensorwood.load"
    )


def _partial(metric: object) -> tuple[object, dict[object, object]] | None:
    """The function and the keywords of a `functools.partial`."""
    if isinstance(metric, Record) and metric.is_a("functools", "partial"):
        match metric.state:
            # One with attributes may have been given another function's signature.
            case (function, _, dict(keywords), attributes) if not attributes:
                return function, keywords
    return None


def _parameters(model: Record, scorer: Record) -> dict[object, object] | None:
    """From 1.9 a scorer lists its metric's further parameters, unless it was told which to ask for."""
    given = model.get("scoring")
    if release(model) < (1, 9) or not isinstance(given, Record) or "_metadata_request" in given:
        return None
    return scorer.record("_metadata_request").record("score").value("_requests", dict)

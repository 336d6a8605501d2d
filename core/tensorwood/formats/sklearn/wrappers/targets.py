"""TransformedTargetRegressor: the way back from the scale on which the trees were trained."""

import math
from dataclasses import replace

import numpy as np

from tensorwood.formats.pickles.records import GlobalName, Record, described
from tensorwood.formats.sklearn.wrappers.members import Answers, Combiner, Member, PendingForest
from tensorwood.formats.sklearn.wrappers.site import Site
from tensorwood.model.arrays import Floats
from tensorwood.model.head import Head, Link, Mix

_SCALERS = {
    # The fields that switch scaling and shifting on, and those that hold the numbers.
    "StandardScaler": (("with_std", "scale_"), ("with_mean", "mean_")),
    "RobustScaler": (("with_scaling", "scale_"), ("with_centering", "center_")),
}
_NEAR_AN_END = 1e-7
"""A normal QuantileTransformer takes a share this near to 0 or 1 for the end itself."""
_QUADRATURE_POINTS, _FAR_OUT = 40, 6


def transformed_target(site: Site, model: Record) -> Member:
    return _undone(site, site.member(model.record("regressor_"), False), model.record("transformer_"))


def _undone(site: Site, member: Member, transformer: Record) -> Member:
    c, width = site.combiner, member.width
    if transformer.is_a("sklearn", "Pipeline"):
        for _, step in reversed(transformer.sequence("steps")):
            member = _undone(site, member, step) if isinstance(step, Record) else member
        return member
    if transformer.is_a("sklearn", "FunctionTransformer"):
        return _function(site, member, transformer)
    if transformer.is_a("sklearn", "MinMaxScaler", "MaxAbsScaler", *_SCALERS):
        return _then(c, member, _unscaling(transformer, width))
    if transformer.is_a("sklearn", "PowerTransformer"):
        if transformer.flag("standardize"):
            member = _undone(site, member, transformer.record("_scaler"))
        undo = _box_cox if transformer.text("method") == "box-cox" else _yeo_johnson
        scores, powers = c.probabilities(c.answers(member)), transformer.floats("lambdas_", (width,))
        columns = [undo(c, c.column(scores, at), power) for at, power in enumerate(powers.tolist())]
    elif transformer.is_a("sklearn", "QuantileTransformer"):
        shares, references = c.probabilities(c.answers(member)), transformer.floats("references_", (None,))
        quantiles = transformer.floats("quantiles_", (len(references) or 1, width))
        normal = transformer.text("output_distribution") == "normal"
        given = [
            _normal_share(c, c.column(shares, at)) if normal else c.column(shares, at) for at in range(width)
        ]
        columns = [c.interpolated(x, references, own) for x, own in zip(given, quantiles.T, strict=True)]
    else:
        raise site.refusal(
            f"transforms its target with {described(transformer)}, which Tensorwood cannot undo"
        )
    # Both magnify rounding without limit, far out.
    return Answers(site.composer.exact(c.beside(columns)), width)


def _then(c: Combiner, member: Member, *steps: Link | Mix) -> Member:
    if isinstance(member, PendingForest):
        return member.under(Head((*member.forest.head.steps, *steps)))
    return replace(member, scores=c.through(c.probabilities(member), member.width, *steps))


def _function(site: Site, member: Member, transformer: Record) -> Member:
    c, width, inverse = site.combiner, member.width, transformer.get("inverse_func")
    if inverse is None:
        return member
    plain = isinstance(inverse, GlobalName) and not transformer.value("inv_kw_args", dict | None, None)
    name = inverse.name if plain and inverse.module.partition(".")[0] in ("numpy", "scipy") else ""
    heads: dict[str, tuple[Link | Mix, ...]] = {
        "exp": (Link.EXP,),
        "expm1": (Link.EXP, _line(np.ones(width), -np.ones(width))),
        "exp2": (Mix.scaling(math.log(2), width), Link.EXP),
        "exp10": (Mix.scaling(math.log(10), width), Link.EXP),
        "expit": (Link.SIGMOID,),
        "negative": (Mix.scaling(-1.0, width),),
    }
    if name in heads:
        return _then(c, member, *heads[name])
    x = c.probabilities(c.answers(member))
    match name:
        case "square":
            return Answers(c.op("Mul", x, x), width)
        case "sqrt" | "log" | "reciprocal":
            return Answers(c.op(name.title(), x), width)
        case "sinh":
            return Answers(c.weighted([c.op("Exp", x), c.op("Exp", c.op("Neg", x))], [1, -1], 2), width)
        case _:
            raise site.refusal(
                f"turns its target back with {described(inverse)}, which Tensorwood cannot run"
            )


def _line(scale: Floats, offset: Floats) -> Mix:
    return Mix(tuple(range(len(scale))), tuple(scale.tolist()), tuple(offset.tolist()))


def _unscaling(scaler: Record, width: int) -> Mix:
    if scaler.name == "MinMaxScaler":
        scale = scaler.floats("scale_", (width,))
        return _line(1 / scale, -scaler.floats("min_", (width,)) / scale)
    if scaler.name == "MaxAbsScaler":
        return _line(scaler.floats("scale_", (width,)), np.zeros(width))
    scale, offset = (
        scaler.floats(numbers, (width,)) if scaler.flag(switch) else np.full(width, neutral)
        for (switch, numbers), neutral in zip(_SCALERS[scaler.name], (1.0, 0.0), strict=True)
    )
    return _line(scale, offset)


def _box_cox(c: Combiner, x: str, power: float) -> str:
    if abs(power) < np.spacing(1.0):
        return c.op("Exp", x)
    return c.op("Pow", c.op("Add", c.op("Mul", x, power), 1), 1 / power)


def _yeo_johnson(c: Combiner, x: str, power: float) -> str:
    """Each side is 1 where the other applies."""
    above, below = c.op("Max", x, 0), c.op("Max", c.op("Neg", x), 0)
    return c.op("Sub", _box_cox(c, above, power), _box_cox(c, below, 2 - power))


def _normal_share(c: Combiner, x: str) -> str:
    """[rows, 1] the normal distribution function, by quadrature, since onnxruntime has no Erf for float64."""
    points, weights = np.polynomial.legendre.leggauss(_QUADRATURE_POINTS)
    x = c.op("Min", c.op("Max", x, -_FAR_OUT), _FAR_OUT)
    heights = c.op("Exp", c.op("Mul", c.op("Mul", x, x), -((points + 1) ** 2) / 8))
    from_middle = c.op("Mul", x, c.row_sum(c.op("Mul", heights, weights / math.sqrt(8 * math.pi))))
    at_end = c.op("Greater", c.op("Abs", from_middle), 0.5 - _NEAR_AN_END)
    return c.op("Add", c.op("Where", at_end, x, from_middle), 0.5)

"""The route stage: for a group of trees, from columns to the slot that each row reaches in each."""

from tensorwood.encode.routes.gemm import Gemm
from tensorwood.encode.routes.lookup import LookupRoute
from tensorwood.encode.routes.ranked import RankedWalk
from tensorwood.encode.routes.route import GroupShape, Route, RouteOptions
from tensorwood.encode.routes.sliced import SlicedLeaves, SlicedLevels, SlicedTests
from tensorwood.encode.routes.walk import Walk

ROUTES: tuple[type[Route], ...] = (
    Gemm,
    LookupRoute,
    RankedWalk,
    Walk,
    SlicedTests,
    SlicedLevels,
    SlicedLeaves,
)
"""Of two that cost the same, the earlier is taken."""


def fitting_routes(shape: GroupShape, options: RouteOptions) -> list[Route]:
    """Trees that an asked strategy cannot take are walked instead."""
    kinds = [kind for kind, most in options.most_slots.items() if shape.slots <= most]
    routes = [route for kind in kinds for route in kind.fitting(shape, options)]
    return routes or list(Walk.fitting(shape, options))

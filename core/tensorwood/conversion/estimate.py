"""Size, memory and cost of each strategy, worked out before anything is built."""

from dataclasses import dataclass

from tensorwood.base.errors import ModelError
from tensorwood.conversion.options import AUTO, ConversionOptions
from tensorwood.conversion.sharing import joint_forests
from tensorwood.encode.costs import Target
from tensorwood.encode.plan import MANY_ROWS, MOST_TENSOR_BYTES, Plan
from tensorwood.encode.strategy import DESCRIPTIONS, Strategy
from tensorwood.graph.files import host_graph
from tensorwood.host.normalise import lift
from tensorwood.host.walk import SLICED_OPSET
from tensorwood.model.model import Model

MOST_TABLE_BYTES = 4 * 10**9


@dataclass(frozen=True)
class Estimate:
    strategy: str
    description: str
    file_bytes: int
    row_bytes: int
    """Working memory for each row of a batch."""
    relative_cost: float
    """The cost model's price over that of `auto`. Calculated, not measured."""
    chosen: bool
    """`auto` gives this strategy most of the work."""
    refusal: str | None


def estimate(model: Model, options: ConversionOptions) -> list[Estimate]:
    device, plain = Target(options.target), is_plain(model, options)
    planners = [each.planner() for each in joint_forests(model, options)]
    if not planners:
        return []
    best = [each.plan(None, device, plain) for each in planners]
    best_price = sum(plan.price for plan in best)
    favourite = max(best, key=lambda plan: plan.cost.nanoseconds).strategies[0]
    estimates = []
    for strategy in Strategy:
        plans = [each.plan(strategy, device, plain) for each in planners]
        estimates.append(
            Estimate(
                strategy=strategy.value,
                description=DESCRIPTIONS[strategy],
                file_bytes=file_bytes(plans) + len(model.host or b""),
                row_bytes=max(plan.row_bytes for plan in plans),
                relative_cost=sum(plan.price for plan in plans) / best_price,
                chosen=strategy is favourite,
                refusal=refusal(plans, strategy.value),
            )
        )
    return estimates


def file_bytes(plans: list[Plan]) -> int:
    node_bytes = 190
    return sum(
        form.cost.table_bytes + node_bytes * form.cost.kernels for plan in plans for form in plan.forms
    )


def refusal(plans: list[Plan], strategy: str) -> str | None:
    size, largest = file_bytes(plans), max(plan.largest_table for plan in plans)
    if size <= MOST_TABLE_BYTES and largest <= MOST_TENSOR_BYTES:
        return None
    remedy = "Train a smaller model" if strategy == AUTO else "Use the strategy auto or traversal"
    return (
        f"The {strategy} form of this model would take {size / 1e9:,.1f} GB, "
        f"with {largest / 1e9:,.1f} GB in its largest table. "
        f"The limits are {MOST_TABLE_BYTES / 1e9:.0f} GB in all and 2 GB in one table. {remedy}."
    )


def is_plain(model: Model, options: ConversionOptions) -> bool:
    """Whether `auto` must do without bit operators and thinned walks."""
    if options.portable or options.target == "gpu" or (options.chunk_rows or MANY_ROWS) < MANY_ROWS:
        return True
    try:
        if model.host:
            lift(host_graph(model), SLICED_OPSET)
    except ModelError:
        return True
    return False

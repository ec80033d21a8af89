"""From a contract's facts and a world's knobs to the numbers that the loops run on."""

from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from sigmabench.markets.fx.settings import Contract
from sigmabench.markets.fx.simulate.clock import Floats
from sigmabench.markets.fx.simulate.facts import DOLLAR_INDEX, facts_of
from sigmabench.markets.fx.simulate.kernels import LARGEST_IMBALANCE, PARENT_AT_WORK, Habits
from sigmabench.markets.fx.simulate.world import Size, World

# Lengths are in bars of a hundredth of a usual session, whatever bars the season cuts.
BARS = 100
FLOW_MEMORY_BARS = 35
HORIZON_BARS = 20
PARENT_BARS = 3.0
IMBALANCE_BARS = 1.5
REAL_ORDER_SIZE = 4.2
# A real order is often one lot, which cannot be split, so the others are split more often.
SWEEP_CHANCE, REAL_SWEEP_CHANCE = 0.37, 0.55
SPREAD_CHANGES = 2_000
DOLLAR_SHARE, INDEX_DOLLAR_SHARE = 0.68, 0.9
# The published costs fix the mean absolute return of a bar. With fat tails that takes more variance.
FAT_TAILS = 1.03
_NORMALS = np.array([NormalDist().inv_cdf(p) for p in (np.arange(2000) + 0.5) / 2000])


@dataclass(frozen=True)
class Tuning:
    habits: Habits
    orders: float
    """In a usual session."""
    session_ticks: float
    """The standard deviation of a usual session."""
    shock_ticks: float
    """The move for a dollar shock of one standard deviation, before rounding."""
    sweep_chance: float
    depth: float


def session_volatility(contract: Contract) -> float:
    """The standard deviation of a usual session's return."""
    return FAT_TAILS * facts_of(contract).bar_bp * 1e-4 * BARS**0.5


def depth_of(contract: Contract) -> float:
    """Contracts on each side of a balanced book."""
    return max(10.0, facts_of(contract).volume ** 0.5 / 8)


def _scale_for(variance: float, draws: Floats) -> float:
    """The multiple of `draws` whose mean square is `variance` once it is rounded at random to ticks."""
    low, high = 0.0, (variance / np.mean(draws**2)) ** 0.5
    for _ in range(30):
        middle = (low + high) / 2
        moves = np.abs(middle * draws)
        if np.mean(moves**2 + moves % 1 * (1 - moves % 1)) < variance:
            low = middle
        else:
            high = middle
    return float(low)


@lru_cache(maxsize=256)
def tune(contract: Contract, world: World, size: Size) -> Tuning:
    facts = facts_of(contract)
    is_index, is_real = contract.name == DOLLAR_INDEX, size.orders is None
    orders = size.orders or facts.volume / REAL_ORDER_SIZE
    per_bar, order_size = orders / BARS, facts.volume / orders
    # A sparse order stands for many real ones, so its size varies less.
    size_spread = 1.3 if is_real else 0.5
    lots = np.round(order_size * np.exp(size_spread * (_NORMALS - size_spread / 2)))
    sizes = np.maximum(1, lots) / order_size
    session_ticks = session_volatility(contract) * facts.price / float(contract.tick)

    wide, spread_change = facts.spread - 1, min(0.5, SPREAD_CHANGES / orders)
    from_spread = orders * spread_change * 2 * wide * (1 - wide) / 4
    from_dollar = session_ticks**2 * (INDEX_DOLLAR_SHARE if is_index else DOLLAR_SHARE)
    children = PARENT_AT_WORK * world.parent_orders
    from_orders = max(session_ticks**2 - from_dollar - from_spread, 0.0)

    # Signed orders are correlated through parents and the book, which adds to the variance of their sum.
    parent_change, imbalance_change = 1 / (PARENT_BARS * per_bar), 1 / (IMBALANCE_BARS * per_bar)
    pulled = ((1 - children) * sizes.mean() * world.quote_imbalance * LARGEST_IMBALANCE) ** 2 / 3
    flow_variance = (
        (1 - children) * np.mean(sizes**2)
        + children
        + 2 * children * world.parent_orders * (1 / parent_change - 1)
        + 2 * pulled * (1 / imbalance_change - 1)
    )
    flow_decay = 1 / (FLOW_MEMORY_BARS * per_bar)
    slow_flow = float(flow_variance / (2 * flow_decay)) ** 0.5
    orders_felt = (1 - np.exp(-HORIZON_BARS / FLOW_MEMORY_BARS)) / flow_decay
    predicted_ticks = world.drift * session_ticks * (HORIZON_BARS / BARS) ** 0.5

    return Tuning(
        Habits(
            order_size=order_size,
            size_spread=size_spread,
            impact=_scale_for(from_orders / (orders * (1 - children)), sizes),
            drift=0.0 if is_index else float(predicted_ticks / (orders_felt * slow_flow)),
            flow_decay=flow_decay,
            parent_change=parent_change,
            parent_share=float(world.parent_orders),
            imbalance_change=imbalance_change,
            imbalance_pull=float(world.quote_imbalance),
            spread_change=spread_change,
            wide_share=wide,
        ),
        orders=orders,
        session_ticks=session_ticks,
        shock_ticks=_scale_for(from_dollar / size.shocks, _NORMALS) * (-1 if is_index else 1),
        sweep_chance=REAL_SWEEP_CHANCE if is_real else SWEEP_CHANCE,
        depth=depth_of(contract),
    )

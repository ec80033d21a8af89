"""One simulated session: first its orders and prices, which are cheap, and then the ticks that show them."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from sigmabench.markets.fx.settings import Contract
from sigmabench.markets.fx.simulate import kernels
from sigmabench.markets.fx.simulate.clock import Floats, SessionClock
from sigmabench.markets.fx.simulate.facts import DOLLAR_INDEX
from sigmabench.markets.fx.simulate.tuning import Tuning
from sigmabench.markets.fx.simulate.world import Size, World
from sigmabench.markets.fx.tape import ContractTape, Int64, Quotes, Trades
from sigmabench.season.sessions import MINUTE

VOLATILITY_KEEP = 0.5 ** (1 / 120)
"""From minute to minute: a half-life of two hours."""
VOLUME_ELASTICITY = 0.7
RELEASE_BURST = 3.0
# As shares of a usual session's standard deviation.
RELEASE_JUMP, OPENING_GAP = 0.25, 0.05
# The same for the lopsided jumps of `World.jumps`.
LOPSIDED_RELEASE, LOPSIDED_GAP, LOPSIDED_SURPRISE = 0.6, 0.2, 0.4
SURPRISES_A_SESSION = 0.5
# Together they stay below the half hour at which the quality check warns.
LOOK_EVERY_MINUTES, QUIET_MINUTES = 5, 24


@dataclass(frozen=True)
class PriceState:
    """All that one session hands to the next."""

    contracts: Floats
    common_volatility: float


@dataclass(frozen=True)
class Skeleton:
    """By contract: the events of `kernels.trade`, and the orders expected in each minute."""

    events: list[Int64]
    order_rates: Floats
    end: PriceState


def unit_mean(log_path: Floats, deviation: float) -> Floats:
    return np.exp(deviation * log_path - deviation**2 / 2)


def lopsided(rng: Generator, contracts: int, count: int) -> Floats:
    """Contracts × jumps, of mean 0 and variance about 1: mostly small rises, and at times a deep fall."""
    draws = (1 - rng.gamma(0.5, 2, (contracts + 1, count))) / 2**0.5
    return 0.9 * draws[-1] + 0.4 * draws[:-1]


def _jumps(rng: Generator, world: World, contracts: int, clock: SessionClock) -> tuple[Int64, Floats]:
    """Their times, and each contract's moves in standard deviations of a usual session."""
    times, counts = np.concatenate([clock.opens, clock.releases]), [len(clock.opens), len(clock.releases)]
    sizes = np.repeat([OPENING_GAP, world.releases * RELEASE_JUMP], counts)
    common = 0.9 * rng.standard_normal(len(times))
    moves = sizes * (common + 0.4 * rng.standard_normal((contracts, len(times))))
    if not world.jumps:
        return times, moves
    surprises, _ = kernels.arrivals(rng, clock.minutes, SURPRISES_A_SESSION * clock.variance.mean(axis=0))
    sizes = np.repeat([LOPSIDED_GAP, LOPSIDED_RELEASE, LOPSIDED_SURPRISE], [*counts, len(surprises)])
    further = world.jumps * sizes * lopsided(rng, contracts, len(sizes))
    further[:, : len(times)] += moves
    return np.concatenate([times, surprises]), further


def play(
    rng: Generator,
    world: World,
    size: Size,
    tunings: list[Tuning],
    clock: SessionClock,
    start: PriceState,
    level: float,
) -> Skeleton:
    """Orders and prices of a session whose variance is expected to be `level` times the usual."""
    states = start.contracts.copy()
    noise = rng.standard_normal((len(tunings) + 1, len(clock.minutes)))
    common = kernels.wander(start.common_volatility, VOLATILITY_KEEP, noise[-1])
    starts = zip(states[:, kernels.OWN_VOLATILITY], noise, strict=False)
    own_paths = np.array([kernels.wander(first, VOLATILITY_KEEP, draws) for first, draws in starts])
    states[:, kernels.OWN_VOLATILITY] = own_paths[:, -1]
    own = unit_mean(own_paths, world.own_volatility)
    activity = level * unit_mean(common, world.common_volatility)
    activity *= 1 + world.releases * RELEASE_BURST * clock.burst
    usual = clock.variance.mean(axis=0)

    # A martingale can share variance with another only by jumping at the same instant.
    times, rows = kernels.arrivals(rng, clock.minutes, size.shocks * usual * activity)
    scales = np.array([[tuning.shock_ticks] for tuning in tunings])
    moves = scales * np.sqrt(clock.variance[:, rows] / usual[rows] * own[:, rows])
    moves *= rng.standard_normal(len(times))
    jump_times, jumps = _jumps(rng, world, len(tunings), clock)
    jumps *= np.sign(scales) * [[tuning.session_ticks] for tuning in tunings]
    times, moves = np.concatenate([jump_times, times]), np.hstack([jumps, moves])
    order = np.argsort(times, kind="stable")
    times, moves = times[order], moves[:, order]
    shocks = times, np.searchsorted(clock.minutes, times, side="right") - 1
    # One rounding draw serves all contracts, so that rounding takes little from their correlation.
    ticks = (np.sign(moves) * np.floor(np.abs(moves) + rng.random(len(times)))).astype(np.int64, order="C")

    busy = activity**VOLUME_ELASTICITY * own
    order_rates = np.array([[tuning.orders] for tuning in tunings]) * clock.volume * busy
    # The drift keeps pace with the volatility of a bar, so it is as easy to see in every hour.
    drift_scales = np.sqrt(clock.variance / clock.volume) * (1 + world.release_drift * clock.near_release)
    events = []
    for row, tuning in enumerate(tunings):
        orders = kernels.arrivals(rng, clock.minutes, order_rates[row])
        events += [
            kernels.trade(rng, tuning.habits, states[row], orders, drift_scales[row], shocks, ticks[row])
        ]
    return Skeleton(events, order_rates, PriceState(states, common[-1]))


def show(
    rng: Generator, contract: Contract, tuning: Tuning, clock: SessionClock, events: Int64, idle_rates: Floats
) -> ContractTape:
    """The trades and quotes of one contract's events. Nothing drawn here moves a price."""
    minutes = clock.minutes
    if contract.name == DOLLAR_INDEX:
        events = _in_index_hours(clock, events)
        idle_rates, minutes = idle_rates * clock.index_open, minutes[clock.index_open]
    idle_times, _ = kernels.arrivals(rng, clock.minutes, idle_rates)
    tick = contract.tick_units
    trades = Trades(*kernels.print_trades(rng, events, tick, tuning.sweep_chance))
    quotes = Quotes(*kernels.print_quotes(rng, events, clock.minutes, idle_times, tick, tuning.depth))
    return ContractTape(trades, without_long_silences(quotes, minutes))


def _in_index_hours(clock: SessionClock, events: Int64) -> Int64:
    """The index opens later than the rest, with the book that its last unseen event left."""
    shown = clock.index_open[events[kernels.MINUTE_ROW]]
    events = events.copy()
    for row in np.flatnonzero(clock.index_open[1:] & ~clock.index_open[:-1]) + 1:
        last = np.searchsorted(events[kernels.MINUTE_ROW], row) - 1
        if last >= 0 and not shown[last]:
            events[[kernels.TIME, kernels.MINUTE_ROW, kernels.SIZE], last] = clock.minutes[row], row, 0
            shown[last] = True
    return np.ascontiguousarray(events[:, shown])


def without_long_silences(quotes: Quotes, minutes: Int64) -> Quotes:
    """Send the standing quote again once it has grown old. That tells nothing of what comes next.

    A thinly sampled world would otherwise be silent at night for longer than a real market ever is.
    """
    looks = minutes[::LOOK_EVERY_MINUTES]
    rows = quotes.prevailing(looks)
    looks, rows = looks[rows >= 0], rows[rows >= 0]
    quiet = looks - quotes.ts[rows] >= QUIET_MINUTES * MINUTE
    if not quiet.any():
        return quotes
    rows = rows[quiet]
    order = np.sort(np.concatenate([np.arange(len(quotes.ts)), rows]), kind="stable")
    repeated = Quotes._make(column[order] for column in quotes)
    repeated.ts[rows + 1 + np.arange(len(rows))] = looks[quiet]
    return repeated

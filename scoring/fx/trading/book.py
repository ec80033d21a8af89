"""Where an order would fill, for every close of a window. No answer changes it, so it is worked out once."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sigmabench.lazy import pl
from sigmabench.markets.fx.settings import PRICE_SCALE, FxSeason
from sigmabench.markets.fx.tape import Int64, Quotes
from sigmabench.markets.fx.window import FxWindow
from sigmabench.records.store import Parts
from sigmabench.remembered import remembered
from sigmabench.season.sessions import HOUR, MILLISECOND, MINUTE
from sigmabench.stats.inputs import Floats

FORCED = -1
"""The `call` of a slot that is a forced close."""


class Book(NamedTuple):
    """One slot for each moment at which an order can be sent, by contract and then in order of time.

    A leg is a contract's stretch between weekends, rolls and the window's ends. Its slots are its scored
    closes up to the forced close, and then that.
    """

    contract: Int64
    """The position in `season.scored`."""
    call: Int64
    session: Int64
    decided_ts: Int64
    ts: Int64
    hour: Int64
    """The hour that holds `ts`, the time of the fill."""
    bid: Int64
    ask: Int64
    end: Int64
    """The slot of the leg's forced close."""
    quoted: Int64
    """The first slot from here on whose order meets a quote before the break and the forced close."""
    live: Int64
    """The first slot from here on whose order also fills before the next close can replace it."""
    mid: Floats
    half_spread: Floats
    fee: Floats
    """Like `half_spread`, for one unit of what the contract holds."""
    unit_cost: Floats
    """Half the spread and the fee together: all that a fill costs for each unit."""
    marks: Floats
    """The mid at the end of each hour: contracts × hours."""
    position_value: float

    @classmethod
    def read(cls, parts: Parts, season: FxSeason) -> Book:
        # Copies, because numba would compile everything a second time for read-only arrays.
        slots = {column.name: column.to_numpy(writable=True) for column in parts["slots"]}
        sizes = np.array([contract.size for contract in season.scored])
        size = sizes[slots["contract"]]
        mid = (slots["bid"] + slots["ask"]) / (2 * PRICE_SCALE)
        half_spread = (slots["ask"] - slots["bid"]) / (2 * PRICE_SCALE)
        fee = season.costs.contract_fee(size, mid) / size
        return cls(
            **slots,
            mid=mid,
            half_spread=half_spread,
            fee=fee,
            unit_cost=half_spread + fee,
            marks=parts["marks"]["mid"].to_numpy(writable=True).reshape(len(sizes), -1),
            position_value=float(season.costs.position),
        )


def fill_rows(quotes: Quotes, decided_ts: Int64, break_ts: Int64 | int, latency_ms: int) -> Int64:
    """The fill rule: the first quote at least the latency after each order, or -1 if a break is sooner."""
    rows = np.searchsorted(quotes.ts, decided_ts + latency_ms * MILLISECOND)
    return np.where(rows < np.searchsorted(quotes.ts, break_ts), rows, -1)


@remembered
def book_parts(market: FxWindow) -> dict[str, pl.DataFrame]:
    """`slots` and `marks`, which `Book.read` takes, with the window's scored `hours` and `sessions`."""
    costs, sessions = market.season.costs, market.scored_sessions
    segments = np.array([(g.open, g.close, n) for n, s in enumerate(sessions) for g in s.segments])
    ends = [[*range((start // HOUR + 1) * HOUR, stop, HOUR), stop] for start, stop, _ in segments.tolist()]
    hour_ends, hour_sessions = np.concatenate(ends), np.repeat(segments[:, 2], list(map(len, ends)))

    contract, call, decided_ts = _moments(market)
    forced = call == FORCED
    # Where sessions touch, a bar at that instant belongs to the later, and a forced close to the earlier.
    opens, breaks, session = segments[np.searchsorted(segments[:, 1], decided_ts - forced, side="right")].T
    fills, marks = _look_up(market, contract, session, decided_ts, breaks, hour_ends, hour_sessions)
    ts = fills[0]

    stale = forced & (ts == 0)
    fills[1:, stale] = marks[:, contract[stale], np.searchsorted(hour_ends, breaks[stale])]
    ts[stale] = np.clip(decided_ts + costs.latency_ms * MILLISECOND, opens, breaks - 1)[stale]

    end = _first_from(forced)
    # A quote stamped at the next close fills first: the strategy has seen it, and may not dodge it.
    quoted = forced | ((ts > 0) & (ts <= decided_ts[end]))
    live = forced | (quoted & (ts <= np.roll(decided_ts, -1)))
    slots = {"contract": contract, "call": call, "session": session, "decided_ts": decided_ts, "ts": ts}
    slots |= {"hour": np.searchsorted(hour_ends, ts, side="right"), "bid": fills[1], "ask": fills[2]}
    slots |= {"end": end, "quoted": _first_from(quoted), "live": _first_from(live)}
    return {
        "slots": pl.DataFrame(slots),
        "marks": pl.DataFrame({"mid": marks.sum(axis=0).ravel() / (2 * PRICE_SCALE)}),
        "hours": pl.DataFrame({"ts": hour_ends, "session": hour_sessions}),
        "sessions": pl.DataFrame(
            {
                "session": [s.date for s in sessions],
                "open": [s.open for s in sessions],
                "close": [s.close for s in sessions],
                "closes": np.bincount(session[~forced], minlength=len(sessions)),
            }
        ),
    }


def _moments(market: FxWindow) -> tuple[Int64, Int64, Int64]:
    """Contract, call and time of every slot."""
    calls = market.calls
    closes, contract = calls["close_ts"].to_numpy(), market.call_contracts
    closeouts = calls["leg_end_ts"].to_numpy() - market.season.costs.closeout_minutes * MINUTE
    call = np.flatnonzero(~calls["warmup"].to_numpy() & (closes < closeouts))
    call = call[np.argsort(contract[call].astype(np.int8), kind="stable")]
    contract, closeouts = contract[call], closeouts[call]
    last = np.flatnonzero(np.diff(contract, append=-1) | np.diff(closeouts, append=-1))
    return (
        np.insert(contract, last + 1, contract[last]),
        np.insert(call, last + 1, FORCED),
        np.insert(closes[call], last + 1, closeouts[last]),
    )


def _look_up(
    market: FxWindow,
    contract: Int64,
    session: Int64,
    decided_ts: Int64,
    breaks: Int64,
    hour_ends: Int64,
    hour_sessions: Int64,
) -> tuple[Int64, Int64]:
    """Time, bid and ask of each slot's quote, and bid and ask at each hour's end. Without a quote, 0."""
    scored, sessions = market.season.scored, market.scored_sessions
    fills = np.zeros((3, len(contract)), np.int64)
    marks = np.zeros((2, len(scored), len(hour_ends)), np.int64)
    slot_edges = np.searchsorted(
        contract * len(sessions) + session, np.arange(len(scored) * len(sessions) + 1)
    ).tolist()
    hour_edges = np.searchsorted(hour_sessions, np.arange(len(sessions) + 1)).tolist()
    for day, scored_session in enumerate(sessions):
        tape = market.tape(scored_session.date)
        hours = slice(*hour_edges[day : day + 2])
        for number, terms in enumerate(scored):
            if not len((quotes := tape[terms.name].quotes).ts):
                continue
            group = number * len(sessions) + day
            slots = slice(*slot_edges[group : group + 2])
            rows = fill_rows(quotes, decided_ts[slots], breaks[slots], market.season.costs.latency_ms)
            fills[:, slots] = np.where(rows >= 0, (quotes.ts[rows], quotes.bid[rows], quotes.ask[rows]), 0)
            rows = quotes.prevailing(hour_ends[hours] - 1)
            marks[:, number, hours] = np.where(rows >= 0, (quotes.bid[rows], quotes.ask[rows]), 0)
    # A quote carried over a roll is never used: no position opens before the new contract's first quote.
    latest = np.maximum.accumulate(np.where(marks[0] != 0, np.arange(len(hour_ends)), 0), axis=1)
    return fills, np.take_along_axis(marks, latest[None], axis=2)


def _first_from(wanted: NDArray[np.bool_]) -> Int64:
    return np.flatnonzero(wanted)[np.cumsum(wanted) - wanted]

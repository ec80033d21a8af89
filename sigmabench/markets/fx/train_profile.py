"""What a season's train data allows: its costs, break-even rates, common factor and order flow."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sigmabench.markets.fx.costs import BASIS_POINTS
from sigmabench.markets.fx.settings import PRICE_SCALE, Contract
from sigmabench.markets.fx.tape import ContractTape, Int64, volume_type
from sigmabench.markets.fx.window import FxWindow
from sigmabench.season.model import REAL_BARS
from sigmabench.season.sessions import MILLISECOND, MINUTE, Session
from sigmabench.stats.inputs import number_or_none

FORMAT = 1
HOLDING_BARS = (1, 20)
CURVE_BARS = (1, 2, 3, 5, 10, 20, 30, 50, 100)


@dataclass
class _Tally:
    """One contract's running sums, and its columns on the minute grid."""

    quotes: int = 0
    trades: int = 0
    same_millisecond: int = 0
    side_products: int = 0
    fill_books: list[Int64] = field(default_factory=list)
    returns: list[NDArray[np.float64]] = field(default_factory=list)
    volumes: list[NDArray] = field(default_factory=list)

    def add(self, ticks: ContractTape, grids: list[Int64], fill_times: Int64) -> None:
        trades, quotes = ticks
        self.quotes += len(quotes.ts)
        self.trades += len(trades.ts)
        self.same_millisecond += int(np.count_nonzero(np.diff(trades.ts // MILLISECOND) == 0))
        self.side_products += int((trades.side[1:] * trades.side[:-1]).sum(dtype=np.int64))
        rows = np.searchsorted(quotes.ts, fill_times)
        rows = rows[rows < len(quotes.ts)]
        self.fill_books.append(np.array([quotes.bid[rows], quotes.ask[rows]]))
        traded = np.r_[0, trades.size.cumsum(dtype=volume_type(trades.size))]
        for grid in grids:
            rows, mids = quotes.prevailing(grid), np.full(len(grid), np.nan)
            mids[rows >= 0] = quotes.mids(rows[rows >= 0])
            self.returns.append(np.diff(np.log(mids)))
            self.volumes.append(np.diff(traded[np.searchsorted(trades.ts, grid)]))


def _ratio(above: float | None, below: float | None) -> float | None:
    return number_or_none(above / below) if above is not None and below else None


def _costs(market: FxWindow, contract: Contract, tally: _Tally) -> dict[str, float | None]:
    bid, ask = np.hstack(tally.fill_books) / PRICE_SCALE
    mid, fills = (bid + ask) / 2, len(bid)
    spread = BASIS_POINTS * ((ask - bid) / mid).sum()
    fee = market.season.costs.contract_fee(contract.size, mid)
    fees = BASIS_POINTS * (2 * fee / (contract.size * mid)).sum()
    return {
        "price": _ratio(mid.sum(), fills),
        "spread_ticks": _ratio((ask - bid).sum() / float(contract.tick), fills),
        "spread_bp": _ratio(spread, fills),
        "fees_bp": _ratio(fees, fills),
        "round_trip_bp": _ratio(spread + fees, fills),
    }


def _break_even(calls: pl.DataFrame, round_trip_bp: float | None, bars: int) -> float | None:
    """The hit rate at which holding for so many bars pays its round trip: 1/2 + cost / (2 E|r|)."""
    move = calls.select(pl.col("log_mid").diff(bars).over("leg_end_ts").abs().mean()).item()
    excess = _ratio(round_trip_bp, move and 2 * move)
    return None if excess is None else 0.5 + excess


def _contract(market: FxWindow, contract: Contract, tally: _Tally, hours: pl.Series) -> dict[str, Any]:
    days = [session.date for session in market.scored_sessions]
    log_mid = BASIS_POINTS * pl.col("mid").fill_nan(None).log()
    calls = market.calls.filter(contract=contract.name).with_columns(log_mid=log_mid)
    bars = dict(calls.group_by("session").len().iter_rows())
    moves, volumes = BASIS_POINTS * np.concatenate(tally.returns), np.concatenate(tally.volumes)
    minutes = pl.DataFrame({"hour": hours, "move": moves, "volume": volumes}).fill_nan(None)
    move, volume = pl.col("move"), minutes["volume"].sum()
    hourly = minutes.group_by("hour", maintain_order=True).agg(pl.sum("volume"), (move**2).mean().sqrt())

    def autocorrelation(values: pl.Expr) -> float | None:
        return number_or_none(minutes.select(pl.corr(values, values.shift())).item())

    costs = _costs(market, contract, tally)
    curve = {held: _break_even(calls, costs["round_trip_bp"], held) for held in CURVE_BARS}
    return {
        "contract": contract.name,
        **costs,
        **{f"break_even_{held}": curve[held] for held in HOLDING_BARS},
        "bar_sd_bp": number_or_none(calls.select(pl.col("log_mid").diff().over("leg_end_ts").std()).item()),
        "bars_a_session": len(calls) / len(days),
        "trades_a_session": tally.trades / len(days),
        "quotes_a_session": tally.quotes / len(days),
        "volume_a_session": float(volume) / len(days),
        "same_millisecond_share": _ratio(tally.same_millisecond, tally.trades),
        "side_autocorrelation": _ratio(tally.side_products, tally.trades),
        "return_autocorrelation": autocorrelation(move),
        "absolute_return_autocorrelation": autocorrelation(move.abs()),
        "break_even_curve": list(curve.values()),
        "bars_by_session": [bars.get(day, 0) for day in days],
        "hourly_volume_share": [_ratio(part, float(volume)) for part in hourly["volume"]],
        "hourly_volatility_bp": [number_or_none(part) for part in hourly["move"]],
    }


def _factor(tallies: dict[str, _Tally]) -> dict[str, Any]:
    """The principal components of one-minute returns, each contract scaled to unit variance."""
    returns = np.array([np.concatenate(tally.returns) for tally in tallies.values()])
    returns = returns[:, np.isfinite(returns).all(axis=0)]
    if returns.shape[1] < 2 or not returns.std(axis=1).all():
        return {
            "dollar_factor_share": None,
            "independent_bets": None,
            "factor_shares": [],
            "correlations": [],
        }
    correlations = np.atleast_2d(np.corrcoef(returns))
    shares = np.linalg.eigvalsh(correlations)[::-1] / len(returns)
    return {
        "dollar_factor_share": float(shares[0]),
        "independent_bets": float(1 / (shares**2).sum()),
        "factor_shares": shares.tolist(),
        "correlations": correlations.tolist(),
    }


def _grids(session: Session) -> list[Int64]:
    return [np.arange(segment.open, segment.close + 1, MINUTE) for segment in session.segments]


def train_report(market: FxWindow) -> dict[str, Any]:
    """The figures of `season report`, from one pass over the tape. Shares and rates are fractions.

    A contract's lists follow the report's `curve_bars`, `sessions` and `hours`.
    """
    season, sessions = market.season, market.scored_sessions
    tallies = {contract.name: _Tally() for contract in season.scored}
    for session in sessions:
        tape, bars = market.tape(session.date), market.bars(session).filter("complete")
        for name, tally in tallies.items():
            closes = bars.filter(contract=name)["close_ts"].to_numpy()
            tally.add(tape[name], _grids(session), closes + season.costs.latency_ms * MILLISECOND)
    starts = np.concatenate([grid[:-1] for session in sessions for grid in _grids(session)])
    times = pl.Series(starts).cast(pl.Datetime("ns", "UTC"))
    hours = times.dt.convert_time_zone(season.calendar.timezone).dt.hour()
    contracts = [_contract(market, contract, tallies[contract.name], hours) for contract in season.scored]
    return {
        "format": FORMAT,
        "season": season.name,
        # As the first release stored it, so that its profiles can be recomputed.
        "data": season.label.replace(REAL_BARS, "simulated data"),
        **_factor(tallies),
        "same_millisecond_share": _ratio(
            sum(tally.same_millisecond for tally in tallies.values()), sum(t.trades for t in tallies.values())
        ),
        "bars_a_session": sum(contract["bars_a_session"] for contract in contracts) / len(contracts),
        "contracts": contracts,
        "curve_bars": list(CURVE_BARS),
        "sessions": [session.date.isoformat() for session in sessions],
        "hours": hours.unique(maintain_order=True).to_list(),
        "timezone": season.calendar.timezone,
    }

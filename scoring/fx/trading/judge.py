"""What every trading verdict is made from: tests of profit, random rivals, and the stored tables."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from scoring.fx.trading.book import FORCED, Book
from scoring.fx.trading.engine import Account
from scoring.fx.trading.steps import Steps
from scoring.streams import RandomStream
from sigmabench import stats
from sigmabench.lazy import pl
from sigmabench.markets.fx.settings import PRICE_SCALE
from sigmabench.markets.fx.tape import Int64
from sigmabench.stats.inputs import Floats, mean
from sigmabench.stats.sessions import MIN_SESSIONS
from sigmabench.tasks import Case, Judgement, Tested

# Profits are differences of prices, which keep about four digits fewer than the prices had.
TIE = 1e-9
HISTOGRAM_BINS = 40
PARTS_OF_NET = ("gross", "spread", "fees")
BettingTests: TypeAlias = Mapping[str, stats.BettingTest]


class TradeJudge:
    """Judges the accounts of one case."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.book = Book.read(case.baselines, case.season)
        self.hours: pl.DataFrame = case.baselines["hours"]
        self.sessions: pl.DataFrame = case.baselines["sessions"]
        self.verdicts = case.season.verdicts

    @cached_property
    def names(self) -> pl.Series:
        return pl.Series("contract", self.case.season.scored_names)

    def by_session(self, hourly: Floats) -> Floats:
        return np.bincount(self.hours["session"].to_numpy(), hourly, len(self.sessions)).astype(float)

    @cached_property
    def steps(self) -> Steps:
        return Steps.read(self.case.baselines)

    @cached_property
    def enough_sessions(self) -> bool:
        return int(np.count_nonzero(self.sessions["closes"].to_numpy())) >= MIN_SESSIONS

    def has_evidence(self, account: Account) -> bool:
        return len(account.held) > 0 and self.enough_sessions

    def bet_on(self, positions: Floats) -> stats.BettingTest:
        """The betting test on the gross gains of a position for each slot."""
        gains, limits = self.steps.gains(positions)
        test = stats.betting_test(gains, limits, level=self.verdicts.level, remaining=self.steps.remaining)
        return test if self.enough_sessions else replace(test, peak=None)

    def test(self, stream: RandomStream, own: Account, against: Account | None = None) -> stats.SessionTest:
        """The session test on profit, or on its lead over another. Sessions without data are left out."""
        totals = self.by_session(own.hourly_net)
        if against is not None:
            lead = totals - self.by_session(against.hourly_net)
            totals = lead * (np.abs(lead).sum() > TIE * np.abs(own.hourly_net).sum())
        kept = np.flatnonzero((self.sessions["closes"].to_numpy() > 0) | (totals != 0))
        rng = self.case.rng(stream)
        return stats.session_test(totals[kept], kept, rng=rng, resamples=self.verdicts.resamples)

    def profitable(self, account: Account) -> stats.Clause:
        return stats.clause("net_profit", account.net if self.has_evidence(account) else None, ">", 0)

    def beats(self, name: str, account: Account, rivals: Floats) -> stats.Clause:
        beaten = share_beaten(account.net, rivals) if self.has_evidence(account) else None
        return stats.clause(name, beaten, ">=", 1 - self.verdicts.level)

    def contracts(self, contract: Int64, profits: Floats, textbook: Floats) -> list[dict[str, Any]]:
        """Mean profit by contract, beside the reference line's."""
        results = []
        for number, name in enumerate(self.names):
            rows = contract == number
            own, line = mean(profits[rows]), mean(textbook[rows])
            effect = mean(profits[rows] - textbook[rows])
            figures = {"metric": own, "textbook": line, "effect": effect}
            results.append({"contract": name, "rows": int(rows.sum()), **figures})
        return results

    def judgement(self, account: Account, tests: BettingTests, bet_on: str, **found: Any) -> Judgement:
        """`found` are the task's own fields. Each test adds a guard, and the account all that it tells."""
        capitals = [test.clause(name, guard=True) for name, test in tests.items()]
        details = {
            "bets": len(account.first),
            **dict(zip(PARTS_OF_NET, account.hourly.sum(axis=1).tolist(), strict=True)),
            "net": account.net,
            "hourly_sharpe": stats.sharpe_ratio(account.hourly_net),
        }
        return Judgement(
            clauses=[*found.pop("clauses"), *capitals],
            tested=Tested.capital(min(capitals, key=lambda clause: clause.observed or 0), bet_on),
            gains=pl.DataFrame({"ts": self.hours["ts"], "gain": account.hourly_net}),
            details=details | found.pop("details"),
            tables=self._tables(account, tests),
            **found,
        )

    def _tables(self, account: Account, tests: BettingTests) -> Mapping[str, pl.DataFrame]:
        book, slot, first, last = self.book, account.orders.slot, account.first, account.last
        sizes = np.array([contract.size for contract in self.case.season.scored])
        bought = account.traded > 0
        fills = {
            "contract": self.names.gather(book.contract[slot]),
            "decided_ts": book.decided_ts[slot],
            "ts": book.ts[slot],
            "side": np.where(bought, 1, -1).astype(np.int8),
            "price": np.where(bought, book.ask[slot], book.bid[slot]) / PRICE_SCALE,
            "contracts": np.abs(account.traded) / sizes[book.contract[slot]],
            "position": account.orders.position,
            "bet": np.repeat(np.arange(len(first)), last - first + 1),
            "forced": book.call[slot] == FORCED,
        }
        bets = {
            "bet": np.arange(len(first)),
            "contract": self.names.gather(book.contract[slot[first]]),
            "side": np.sign(account.orders.position[first]).astype(np.int8),
            "entry_ts": book.ts[slot[first]],
            "exit_ts": book.ts[slot[last]],
            "bars": slot[last] - slot[first],
            "size": np.maximum.reduceat(np.abs(account.orders.position), first),
            "forced": book.call[slot[last]] == FORCED,
        }
        hours = {"ts": self.hours["ts"], "session": self.sessions["session"].gather(self.hours["session"])}
        in_time = np.argsort(book.ts[slot], kind="stable")
        hour_ends = np.searchsorted(self.steps.ts, self.hours["ts"].to_numpy()) - 1
        capitals = {name: test.capital[hour_ends] for name, test in tests.items()}
        return {
            "fills": pl.DataFrame(fills | _profit_columns(account.by_order))[in_time],
            "bets": pl.DataFrame(bets | _profit_columns(account.by_bet)),
            "hours": pl.DataFrame(hours | _profit_columns(account.hourly)),
            "capital": pl.DataFrame({"ts": self.hours["ts"], **capitals}),
        }


def _profit_columns(parts: Floats) -> dict[str, Floats]:
    return dict(zip(PARTS_OF_NET, parts, strict=True)) | {"net": parts.sum(axis=0)}


def share_beaten(own: float, rivals: Floats) -> float | None:
    """Ties lose. None where the rivals are all alike."""
    tie = TIE * np.abs(rivals).max()
    return float((rivals < own - tie).mean()) if np.ptp(rivals) > tie else None


def histogram(total: float, totals: Floats, rows: int = 1) -> dict[str, Any]:
    """The scorecard's `random` detail, for one of so many bets. Nothing where the rivals are all alike."""
    own, rivals = total / max(rows, 1), totals / max(rows, 1)
    if (beaten := share_beaten(own, rivals)) is None:
        return {}
    unit = np.abs(rivals).max()  # numpy cannot cut a range of dust into bins.
    counts, edges = np.histogram(rivals / unit, HISTOGRAM_BINS)
    bins = {"edges": (edges * unit).tolist(), "counts": counts.tolist()}
    return {"random": bins | {"agent": own, "beaten": beaten}}


def effect_per(rows: int, total: float, test: stats.SessionTest) -> dict[str, Any]:
    """A judgement's effect, error and interval for one bet or event, from a test on session totals."""
    effect, error, interval = total / rows if rows else None, None, None
    if rows and (ends := test.interval()) and test.standard_error is not None:
        scale = test.n_sessions / rows
        error, interval = test.standard_error * scale, (ends[0] * scale, ends[1] * scale)
    return {"effect": effect, "effect_error": error, "effect_interval": interval}

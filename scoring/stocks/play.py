"""What comes of a window's scores: the account that trades them, and each day's figures."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scoring.stocks import factors
from scoring.stocks.account import CashAccount, trade
from scoring.stocks.days import ScoredDays
from scoring.stocks.exchange import FEN, AccountTerms
from scoring.stocks.ranks import Order
from scoring.stocks.settings import RankingSettings
from sigmabench.lazy import pl
from sigmabench.markets.stocks.panel import Flags
from sigmabench.stats.inputs import Floats


@dataclass(frozen=True, eq=False)
class Play:
    days: ScoredDays
    scores: Floats
    """By day and stock, as from `ScoredDays.spread`."""
    settings: RankingSettings
    k: int

    @cached_property
    def terms(self) -> AccountTerms:
        return AccountTerms.of(self.settings, self.k)

    @cached_property
    def ranking(self) -> Order:
        return factors.best_first(self.scores, self.days.tie_order)

    @cached_property
    def account(self) -> CashAccount:
        return trade(self.ranking[:, : self.k], self.days.exchange, self.terms)

    @cached_property
    def groups(self) -> factors.Groups:
        return factors.quantile_groups(self.scores, self.days.labels, self.settings.groups)

    @cached_property
    def daily(self) -> pl.DataFrame:
        """`value` is the account's at the close, and `net` its return. NaN is an undefined figure."""
        values = self.account.values
        before = np.append(self.terms.cash, values[:-1])
        return self.days.calendar.select("session", "ts", "market").with_columns(
            value=values / FEN,
            net=np.nan_to_num(factors.ratio(values - before, before)),
            rank_ic=factors.rank_ic(self.scores, self.days.labels),
            long_short=self.groups.long_short,
            turnover=factors.turnover(self.ranking[:, : self.k]),
        )

    @cached_property
    def _counts(self) -> pl.DataFrame:
        traded, picks = self.days.traded, self.ranking[:, : self.k]
        suspended = (picks != factors.NOBODY) & ~np.take_along_axis(traded, picks, axis=1)
        ordered = np.sort(np.where(traded, self.scores, np.nan), axis=1)
        stocks, scored = traded.sum(axis=1), np.count_nonzero(~np.isnan(ordered), axis=1)
        return self.days.calendar.select("session").with_columns(
            traded=stocks,
            scored=scored,
            coverage=np.nan_to_num(factors.ratio(scored, stocks), nan=1.0),
            distinct=(scored > 0) + np.count_nonzero(ordered[:, 1:] > ordered[:, :-1], axis=1),
            suspended_picks=suspended.sum(axis=1),
        )

    @cached_property
    def invalid_days(self) -> dict[str, Flags]:
        """For each reason why a day's scores do not count, the days that it holds on."""
        counts = {column.name: column.to_numpy() for column in self._counts}
        share = self.settings.least_coverage
        uncovered = counts["coverage"] < share
        # A day on which few stocks trade cannot have more distinct scores than it must have scores.
        needed = np.minimum(self.settings.least_distinct_scores, np.ceil(share * counts["traded"]))
        # A pick that cannot be bought leaves its money in cash, just as a missing score would.
        allowed = self.k - int(round(share * self.k, 6))
        return {
            "too_few_stocks_scored": uncovered,
            "too_few_distinct_scores": ~uncovered & (counts["distinct"] < needed),
            "too_many_suspended_picks": counts["suspended_picks"] > allowed,
        }

    @cached_property
    def validity(self) -> pl.DataFrame:
        return self._counts.with_columns(valid=~np.any(list(self.invalid_days.values()), axis=0))

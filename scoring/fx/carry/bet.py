"""H3's betting test: on the book less the textbook's, once the book is brought to the textbook's risk.

Where carry pays, more of it pays more, so a book gains nothing here by being larger or by holding more
carry for its risk. It gains by holding less than it usually does on the days when carry loses.
"""

from __future__ import annotations

import numpy as np

from scoring.fx.forecasts.smoothing import fading
from sigmabench import stats
from sigmabench.lazy import pl
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Case

RISK_MEMORY_DAYS = 130
FEWEST_EARLIER_DAYS = 20
# Where the earlier days are few or calm, a limit is at least this many forecast standard deviations.
LEAST_LIMIT = 4.0
# A difference from the textbook that is smaller than this is rounding.
SMALLEST_DIFFERENCE = 1e-9
_DAYS_AT_ONCE = 256


def covariances(earlier: Floats, returns: Floats) -> pl.DataFrame:
    """For each day of `returns`, the fading mean of the products of all returns before it, as one column."""
    days = np.vstack([np.zeros(returns.shape[1]), earlier, returns])[:-1]
    products = fading(np.einsum("da,db->dab", days, days), RISK_MEMORY_DAYS)
    products /= fading(np.ones(len(days)), RISK_MEMORY_DAYS)[:, None, None]
    products[:FEWEST_EARLIER_DAYS] = 0
    return pl.DataFrame({"value": products[len(earlier) :].ravel()})


class Bets:
    """A window's days, on which any book can be bet. Books have a row for each scored fixing."""

    def __init__(self, case: Case) -> None:
        parts, self.level = case.baselines, case.season.verdicts.level
        self.textbook, self.earlier = parts["textbook"].to_numpy(), parts["earlier"].to_numpy()
        self.returns = parts["spot"].to_numpy() + parts["carry"].to_numpy()
        count = self.textbook.shape[1]
        self.covariances = parts["covariances"]["value"].to_numpy().reshape(-1, count, count)
        premia = parts["premia"].to_numpy()
        self.premia = premia - premia.mean(axis=1, keepdims=True)
        # By the calendar, not by the data so far: a provisional result's stakes must stand as days are added.
        days = parts["days"].filter(~pl.col("warmup"))["date"].to_numpy()
        last = np.datetime64(case.season.windows.spans[case.window].last)
        self.remaining = np.busday_count(days, last).astype(np.float64)

    def risks(self, books: Floats) -> Floats:
        """The standard deviation that is forecast for each day's book."""
        variances = np.einsum("da,da->d", books, np.einsum("dab,db->da", self.covariances, books))
        return np.sqrt(np.maximum(variances, 0))

    def differences(self, books: Floats) -> Floats:
        """What is bet on: each day's book over its size, less the textbook's.

        Its size, in textbooks, is the largest of its forecast risk, its carry and its mean risk so far.
        """
        textbook_risks = self.risks(self.textbook)
        risk = _ratio(self.risks(books), textbook_risks)
        carry = _ratio(*((book * self.premia).sum(axis=1) for book in (books, self.textbook)))
        sizes = np.max([risk, carry, np.cumsum(risk) / np.arange(1, len(risk) + 1)], axis=0)
        differences = _ratio(books, sizes[:, None]) - self.textbook
        differs = np.abs(differences).max(axis=1) > SMALLEST_DIFFERENCE
        return differences * (differs & (textbook_risks > 0))[:, None]

    def limits(self, differences: Floats) -> Floats:
        """The most that each day's difference would have lost on any earlier day, crashes included."""
        limits, days = LEAST_LIMIT * self.risks(differences), np.vstack([self.earlier, self.returns])
        for first in range(0, len(limits), _DAYS_AT_ONCE):
            rows, known = slice(first, first + _DAYS_AT_ONCE), len(self.earlier) + first
            gains = differences[rows] @ days[: known + _DAYS_AT_ONCE].T
            gains[:, known:] = np.tril(gains[:, known:], -1)
            limits[rows] = np.maximum(limits[rows], -gains.min(axis=1))
        return limits

    def test(self, books: Floats) -> stats.BettingTest:
        differences = self.differences(books)
        gains, limits = (differences * self.returns).sum(axis=1), self.limits(differences)
        return stats.betting_test(gains[:-1], limits[:-1], level=self.level, remaining=self.remaining[:-1])


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros(above.shape), where=below > 0)

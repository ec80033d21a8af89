"""The polished line: the textbook, corrected by all that needs no new information.

The corrections are its level, a blend with the naive line, and smoothing over bins, time and contracts.
Each is a term in the forecast's logarithm, whose weight is learnt on train and then on the window's own past.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from scoring.fx.forecasts.classes import UNKNOWN
from scoring.fx.forecasts.learning import WILDEST, ClassModel, Evidence, Timeline, VarianceModel, learn
from scoring.fx.forecasts.rows import rows_by_contract
from scoring.fx.forecasts.smoothing import fading, over_contracts, over_time
from sigmabench.markets.fx.tape import Int64
from sigmabench.markets.fx.window import FxWindow
from sigmabench.stats.inputs import Floats

# Each is about the rows that make one independent outcome, over a weight's prior variance of 0.1.
VARIANCE_RIDGE, BARRIER_RIDGE, BIN_RIDGE = 100.0, 300.0, 10.0
# How far one contract's level is expected to be off, beside that of all.
OWN_LEVEL = 0.3


@dataclass(frozen=True)
class Past:
    """What each call of a window can look back on."""

    market: FxWindow
    known_at: Int64
    """When each row's outcome is known."""
    has_outcome: NDArray[np.bool_]

    @cached_property
    def own_rows(self) -> list[Int64]:
        return list(rows_by_contract(self.market).values())

    @cached_property
    def timeline(self) -> Timeline:
        calls, season, rows = self.market.calls, self.market.season, np.flatnonzero(self.has_outcome)
        resolved = rows[np.argsort(self.known_at[rows], kind="stable")]
        return Timeline(
            resolved,
            known_counts=self.known_at[resolved].searchsorted(calls["close_ts"].to_numpy()),
            calls_a_session=season.bars.per_session * len(season.scored),
            rows_in_train=int((calls["session"] <= season.windows.train.last).sum()),
        )

    def smoothed(self, values: Floats) -> list[Floats]:
        """The values, and their means over the last few bars, over more of them, and over contracts."""
        recent = [over_time(values, self.own_rows, bars) for bars in (3, 20)]
        return [values, *recent, over_contracts(values, self.own_rows)]

    def recent_errors(self, errors: Floats) -> list[Floats]:
        """Fading means of the known errors: of all contracts over two spans, and of the row's own."""
        line, bars = self.timeline, self.market.season.bars.per_session

        def mean(resolved: Int64, counts: Int64, memory: float) -> Floats:
            return np.append(0, fading(errors[resolved], memory))[counts]

        shared = [mean(line.resolved, line.known_counts, span * line.calls_a_session) for span in (0.1, 1)]
        own = np.empty(len(errors))
        numbers = self.market.call_contracts[line.resolved]
        for number, rows in enumerate(self.own_rows):
            places = np.flatnonzero(numbers == number)
            own[rows] = mean(line.resolved[places], places.searchsorted(line.known_counts[rows]), bars)
        return [*shared, own]

    def levels(self, train: Evidence | None) -> list[Floats]:
        """A level for train, where the textbook's is right by its fit; later also the window's own ones."""
        ones = np.ones(len(self.known_at))
        if train is None:
            return [ones]
        numbers = self.market.call_contracts
        return [ones, ones, *(OWN_LEVEL * (numbers == number) for number in range(len(self.own_rows)))]


def polish_variance(
    past: Past,
    *,
    textbook: Floats,
    naive: Floats,
    level: Floats,
    time_of_day: Floats,
    outcomes: Floats,
    train: Evidence | None,
) -> tuple[Floats, Evidence]:
    """E1. `level` is the textbook over the hour's usual variance, and `time_of_day` that over the mean."""
    blends = [np.log(1 - share + share * naive / textbook) for share in (0.25, 0.75)]
    terms = [
        *past.smoothed(np.log(level)),
        *past.smoothed(np.log(time_of_day)),
        *past.smoothed(blends[1]),
        blends[0],
        *np.log1p(past.recent_errors(np.minimum(outcomes / textbook, WILDEST) - 1)),
        *past.levels(train),
    ]
    return learn(VarianceModel(textbook, np.array(terms), outcomes), past.timeline, VARIANCE_RIDGE, train)


def polish_barrier(
    past: Past, *, neither: Floats, naive: Floats, stayed: NDArray[np.bool_], train: Evidence | None
) -> tuple[Floats, Evidence]:
    """E2: the chance of neither barrier. Which one is touched is a view of the price, and the entrant's."""
    log_odds = np.log(neither / (1 - neither)) - np.log(naive / (1 - naive))
    errors = [4 * recent for recent in past.recent_errors(stayed - neither)]
    terms = np.array([*past.smoothed(log_odds.clip(-4, 4)), log_odds, *errors, *past.levels(train)])
    model = ClassModel(
        textbook=np.array([1 - neither, neither]),
        tables=np.empty((0, 2, len(neither))),
        shapes=np.tile([0.0, 1.0], (len(terms), 1)),
        sizes=terms,
        outcomes=stayed.astype(np.int64),
    )
    chances, evidence = learn(model, past.timeline, BARRIER_RIDGE, train)
    return chances[:, 1], evidence


def polish_bins(
    past: Past, *, textbook: Floats, naive: Floats, states: Int64, outcomes: Int64, train: Evidence | None
) -> tuple[Floats, Evidence]:
    """E3. `states` are the bins of the bars that have just closed, which the textbook reads too."""
    heights = np.linspace(-1, 1, textbook.shape[1])
    slope, bend = heights, heights**2 - np.mean(heights**2)
    tables = np.empty((2, *textbook.T.shape))
    lean = np.log(textbook.T / naive.T, out=tables[0])
    padded = np.pad(lean, ((1, 1), (0, 0)), mode="edge")
    tables[1] = (padded[:-2] + 2 * lean + padded[2:]) / 4
    shapes: list[Floats] = []
    sizes: list[Floats] = []
    for shape in (slope, bend):
        in_textbook = np.einsum("c,cr->r", shape, lean) / max((shape**2).sum(), 1e-9)
        in_bar = np.where(states == UNKNOWN, 0, shape[states])
        own = [*past.smoothed(in_textbook)[:2], *past.smoothed(in_bar), np.ones(len(states))]
        shapes += [shape] * len(own)
        sizes += own
    model = ClassModel(np.ascontiguousarray(textbook.T), tables, np.array(shapes), np.array(sizes), outcomes)
    return learn(model, past.timeline, BIN_RIDGE, train)

"""Weights that are learnt as a window goes on, from the outcomes that are known by then."""

from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from sigmabench.markets.fx.tape import Int64
from sigmabench.stats.inputs import Floats

REFITS_A_SESSION = 2
MEMORY_SESSIONS = 40
# The textbook was fitted on train and looks too good there, so the window soon has the larger say.
TRAIN_SESSIONS = 10
# No outcome teaches more than this multiple of its forecast would, or one wild hour would set the weights.
WILDEST = 5.0


class Evidence(TypedDict):
    """The loss of all outcomes so far, as the quadratic ½ wᵀ·curvature·w − pull·w in the weights w."""

    curvature: list[list[float]]
    pull: list[float]


@dataclass(frozen=True)
class Timeline:
    resolved: Int64
    """The rows that have an outcome, in the order in which it becomes known."""
    known_counts: Int64
    """For each row, how many of `resolved` were known before it was asked."""
    calls_a_session: int
    rows_in_train: int
    """A warm-up may begin in train, whose outcomes the textbook has seen."""


def learn(
    model: "VarianceModel | ClassModel", timeline: Timeline, ridge: float, train: Evidence | None
) -> tuple[Floats, Evidence]:
    """Every row's forecast, and the evidence at the end, worth `TRAIN_SESSIONS` at most.

    A model's `quadratic` gives the downhill slope and the curvature of some rows' loss.
    A refit is one Newton step on the newly known outcomes. `ridge` pulls each weight to 0, which is the
    textbook. Terms beyond those that `train` covers start without evidence.
    """
    count = model.n_terms
    curvature, pull, prior = np.zeros((count, count)), np.zeros(count), ridge * np.eye(count)
    if train is not None:
        covered = len(train["pull"])
        curvature[:covered, :covered], pull[:covered] = train["curvature"], train["pull"]
    weights: Floats = np.linalg.solve(curvature + prior, pull).astype(np.float64)

    calls = np.arange(len(timeline.known_counts))
    block = max(timeline.calls_a_session // REFITS_A_SESSION, 1)
    keep = 1 - 1 / (MEMORY_SESSIONS * REFITS_A_SESSION)
    forecasts, used, sessions = [model.forecast(weights, calls[:0])], 0, 0.0
    for first in range(0, len(calls), block):
        known = timeline.known_counts[first]
        rows = timeline.resolved[used:known]
        unseen = rows if train is None else rows[rows >= timeline.rows_in_train]
        slope, bend = model.quadratic(weights, unseen)
        curvature = keep * curvature + bend
        pull = keep * pull + slope + bend @ weights
        weights[:] = np.linalg.solve(curvature + prior, pull)
        forecasts.append(model.forecast(weights, calls[first : first + block]))
        used, sessions = known, keep * sessions + 1 / REFITS_A_SESSION
    share = TRAIN_SESSIONS / max(sessions, TRAIN_SESSIONS)
    evidence = Evidence(curvature=(share * curvature).tolist(), pull=(share * pull).tolist())
    return np.concatenate(forecasts), evidence


@dataclass(frozen=True)
class VarianceModel:
    """textbook × exp(weights · terms), learnt by QLIKE. `terms` is terms × rows."""

    textbook: Floats
    terms: Floats
    outcomes: Floats

    @property
    def n_terms(self) -> int:
        return len(self.terms)

    def forecast(self, weights: Floats, rows: Int64) -> Floats:
        return self.textbook[rows] * np.exp(np.einsum("t,tr->r", weights, self.terms.take(rows, axis=1)))

    def quadratic(self, weights: Floats, rows: Int64) -> tuple[Floats, Floats]:
        terms, ratios = self.terms.take(rows, axis=1), self.outcomes[rows] / self.forecast(weights, rows)
        ratios = np.minimum(ratios, WILDEST)
        # Halfway between the expected curvature, 1, and the observed one, which keeps early steps short.
        return terms @ (ratios - 1), (terms * ((1 + ratios) / 2)) @ terms.T


@dataclass(frozen=True)
class ClassModel:
    """Probabilities in proportion to textbook × exp(weights · terms), learnt by log loss.

    `textbook` is classes × rows. The first terms are the `tables`, each of that shape. Every other is one
    of the `shapes`, over classes, times one of the `sizes`, over rows, which saves most of the memory.
    """

    textbook: Floats
    tables: Floats
    shapes: Floats
    sizes: Floats
    outcomes: Int64

    @property
    def n_terms(self) -> int:
        return len(self.tables) + len(self.shapes)

    def _chances(self, weights: Floats, rows: Int64) -> Floats:
        of_tables, of_shapes = weights[: len(self.tables)], weights[len(self.tables) :]
        logs = np.einsum("t,tcr->cr", of_tables, self.tables.take(rows, axis=2))
        logs += np.einsum("tc,tr->cr", of_shapes[:, None] * self.shapes, self.sizes.take(rows, axis=1))
        odds = self.textbook.take(rows, axis=1) * np.exp(logs - logs.max(axis=0))
        return odds / odds.sum(axis=0)

    def forecast(self, weights: Floats, rows: Int64) -> Floats:
        return self._chances(weights, rows).T

    def quadratic(self, weights: Floats, rows: Int64) -> tuple[Floats, Floats]:
        surprises = -self._chances(weights, rows)
        surprises[self.outcomes[rows], np.arange(len(rows))] += 1
        of_tables = np.einsum("tcr,cr->tr", self.tables.take(rows, axis=2), surprises)
        of_shapes = (self.shapes @ surprises) * self.sizes.take(rows, axis=1)
        slopes = np.vstack([of_tables, of_shapes])
        # For a likelihood, the slopes' squares have the curvature as their mean, and cost far less.
        return slopes.sum(axis=1), slopes @ slopes.T

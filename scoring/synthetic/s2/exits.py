"""S2's process, and the optimal rule for leaving it."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sigmabench.errors import BadInput
from sigmabench.stats.inputs import Floats

FIRST_GRID, FINEST_GRID = 101, 3201
GRID_DEVIATIONS = 6.0


class JumpProcess(NamedTuple):
    """price' = level + persistence · (price − level) + noise + an occasional jump.

    The noise of a step has the deviation of the state in which the step begins, calm or volatile.
    """

    level: float
    persistence: float
    calm: float
    volatile: float
    to_volatile: float
    to_calm: float
    jump_rate: float
    jump_size: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        calm = rng.uniform(0.5, 1.0)
        return cls(
            level=calm * rng.uniform(-3, 3),
            persistence=0.5 ** (1 / rng.uniform(4, 12)),
            calm=calm,
            volatile=calm * rng.uniform(2.5, 4),
            to_volatile=1 / rng.uniform(30, 80),
            to_calm=1 / rng.uniform(15, 40),
            jump_rate=rng.uniform(0.01, 0.04),
            jump_size=calm * rng.uniform(3, 6),
        )

    @classmethod
    def plain_fit(cls, prices: Floats) -> Self:
        """The Ornstein–Uhlenbeck process of least squares, with one volatility and no jumps."""
        slope = min(float(np.polyfit(prices[:-1], prices[1:], 1)[0]), 0.995)
        steps = prices[1:] - slope * prices[:-1]
        deviation = float(steps.std())
        return cls(float(steps.mean()) / (1 - slope), slope, deviation, deviation, 0.5, 0.5, 0.0, 0.0)


def simulate(
    rng: np.random.Generator, processes: list[JumpProcess], paths: int, steps: int
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Prices and volatile states, each steps + 1 by processes by paths. Every price starts at 0."""
    columns = np.array(processes).T[..., None]
    level, persistence, calm, wild, to_volatile, to_calm, jump_rate, jump_size = columns
    shape = (len(processes), paths)
    prices, volatile = np.zeros((steps + 1, *shape), np.float32), np.empty((steps + 1, *shape), np.bool_)
    volatile[0] = rng.random(shape) < to_volatile / (to_volatile + to_calm)
    for step in range(steps):
        jumps = rng.random(shape) < jump_rate
        deviation = np.hypot(np.where(volatile[step], wild, calm), jumps * jump_size)
        noise = deviation * rng.standard_normal(shape)
        prices[step + 1] = level + persistence * (prices[step] - level) + noise
        switches = rng.random(shape) < np.where(volatile[step], to_calm, to_volatile)
        volatile[step + 1] = volatile[step] ^ switches
    return prices, volatile


class ExitRule(NamedTuple):
    boundary: Floats
    """By step and state: leave at or above this price. Holding gains less than 1 from each 1 of price, so
    leaving is best on one side of a single point."""
    value: Floats
    """The expected profit of a position opened at 0, by state."""


def induce(process: JumpProcess, steps: int, points: int) -> ExitRule:
    """Backward induction on a grid of prices. At the last step the position must be left."""
    widest = math.sqrt(process.volatile**2 + process.jump_rate * process.jump_size**2)
    reach = GRID_DEVIATIONS * widest / math.sqrt(1 - process.persistence**2) + abs(process.level)
    # The grid is densest near the level, where the calm state's small steps and the boundary lie.
    stretch = np.linspace(-2, 2, points)
    grid = process.level + reach * np.sinh(stretch) / math.sinh(2)
    misses = (grid - process.level - process.persistence * (grid[:, None] - process.level)) ** 2

    def normal(variance: float) -> Floats:
        exponent = -misses / (2 * variance)
        weights = np.exp(np.maximum(exponent - exponent.max(axis=1, keepdims=True), -60)) * np.cosh(stretch)
        return weights / weights.sum(axis=1, keepdims=True)

    rate, jump, deviations = process.jump_rate, process.jump_size, (process.calm, process.volatile)
    moves = np.array([(1 - rate) * normal(sd**2) + rate * normal(sd**2 + jump**2) for sd in deviations])
    up, down = process.to_volatile, process.to_calm
    switch = np.array([[1 - up, up], [down, 1 - down]])
    boundary = np.full((steps + 1, 2), -np.inf)
    holding = np.full((2, points), -np.inf)
    for step in reversed(range(steps)):
        holding = (moves @ (switch @ np.maximum(holding, grid))[..., None])[..., 0]
        boundary[step] = [np.interp(0, grid - worth, grid) for worth in holding]
    return ExitRule(boundary, np.array([np.interp(0, grid, worth) for worth in holding]))


def optimal_rule(process: JumpProcess, steps: int, tolerance: float) -> tuple[ExitRule, float]:
    """Halve the grid's spacing until the value moves by less than `tolerance`; also give that last move."""
    points, coarse = FIRST_GRID, induce(process, steps, FIRST_GRID)
    while points < FINEST_GRID:
        points = 2 * points - 1
        fine = induce(process, steps, points)
        if (change := float(np.abs(fine.value - coarse.value).max())) < tolerance:
            return fine, change
        coarse = fine
    raise BadInput(f"tasks.S2.grid_tolerance: {FINEST_GRID} grid points do not reach {tolerance:g}; raise it")


def exit_steps(rule: ExitRule, prices: NDArray[np.float32], volatile: NDArray[np.bool_]) -> NDArray[np.int64]:
    """For each path (a column), the first step after the entry at which the rule leaves."""
    boundary = np.where(volatile, rule.boundary[:, 1:], rule.boundary[:, :1])
    return 1 + (prices >= boundary)[1:].argmax(axis=0)

"""Changes of the textbook that take a line of code and no new information. None of them may pass."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from scoring.fx.forecasts.rows import rows_by_contract
from scoring.fx.forecasts.smoothing import over_contracts, over_time
from sigmabench.markets.fx.window import FxWindow
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Case

# (case, market, the line as rows × columns) → what the line is blended with.
Change = Callable[[Case, FxWindow, Floats], Floats]


def _by_column(mean: Callable[[Floats], Floats], line: Floats) -> Floats:
    """A mean that starts from 0, made to start from the first values instead."""
    return np.column_stack([mean(column) for column in line.T]) / mean(np.ones(len(line)))[:, None]


def _naive(case: Case, market: FxWindow, line: Floats) -> Floats:
    return case.baselines["naive"].to_numpy()


def _last_column_times(factor: float) -> Change:
    return lambda case, market, line: line * np.append(np.ones(line.shape[1] - 1), factor)


def _over_time(bars: int) -> Change:
    def change(case: Case, market: FxWindow, line: Floats) -> Floats:
        own_rows = rows_by_contract(market).values()
        return _by_column(lambda column: over_time(column, own_rows, bars), line)

    return change


def _over_contracts(case: Case, market: FxWindow, line: Floats) -> Floats:
    own_rows = rows_by_contract(market).values()
    return _by_column(lambda column: over_contracts(column, own_rows), line)


def _over_contracts_to_scale(case: Case, market: FxWindow, line: Floats) -> Floats:
    usual = _over_time(1000)(case, market, line)
    return usual * _over_contracts(case, market, line / usual)


def _sharpened(case: Case, market: FxWindow, line: Floats) -> Floats:
    return line * np.sqrt(line / _over_time(1000)(case, market, line))


def _over_bins(case: Case, market: FxWindow, line: Floats) -> Floats:
    padded = np.pad(line, ((0, 0), (1, 1)), mode="edge")
    return (padded[:, :-2] + 2 * line + padded[:, 2:]) / 4


def _fitted_to_logs(degree: int) -> Change:
    def change(case: Case, market: FxWindow, line: Floats) -> Floats:
        powers = np.vander(np.linspace(-1, 1, line.shape[1]), degree + 1)
        return np.exp(np.log(line) @ powers @ np.linalg.pinv(powers))

    return change


def _in_turn(first: Change, second: Change) -> Change:
    return lambda case, market, line: second(case, market, first(case, market, line))


def _against_naive(change: Change) -> Change:
    """Tied shares make the bins uneven, so a line is smooth only as a multiple of their frequencies."""

    def relative(case: Case, market: FxWindow, line: Floats) -> Floats:
        naive = _naive(case, market, line)
        return naive * change(case, market, line / naive)

    return relative


_OF_ANY_LINE: dict[str, Change] = {
    "over contracts, to scale": _over_contracts_to_scale,
    "over contracts": _over_contracts,
    "naive": _naive,
    "over 2 bars": _over_time(2),
    "over 5 bars": _over_time(5),
    "over 30 bars": _over_time(30),
    "lower": _last_column_times(0.6),
    "higher": _last_column_times(1.4),
    "sharpened": _sharpened,
    "naive, over contracts": _in_turn(
        _naive, lambda case, market, line: _over_contracts_to_scale(case, market, line + 1e-20)
    ),
}
CHANGES: dict[str, dict[str, Change]] = {
    "E1": _OF_ANY_LINE,
    "E2": _OF_ANY_LINE,
    "E3": {
        "parabola against naive, over 2 bars": _in_turn(_against_naive(_fitted_to_logs(2)), _over_time(2)),
        "1-2-1 against naive": _against_naive(_over_bins),
        "1-2-1": _over_bins,
        "parabola": _fitted_to_logs(2),
        "straight line": _fitted_to_logs(1),
        "cubic": _fitted_to_logs(3),
    }
    | _OF_ANY_LINE,
}

# Each name's change and share. Each has met the published clauses, on simulated or on real data.
KNOWN_TO_BEAT_THE_TEXTBOOK: dict[str, dict[str, tuple[str, float]]] = {
    "E1": {
        "a quarter naive": ("naive", 0.25),
        "nine tenths": ("lower", 0.25),
        "mean of contracts": ("over contracts, to scale", 0.5),
    },
    "E2": {},
    "E3": {
        "smoothed 1-2-1": ("1-2-1", 1.0),
        "parabola": ("parabola", 1.0),
        "averaged over time": ("over 2 bars", 0.5),
    },
}


def changed(
    case: Case, market: FxWindow, rng: Generator, task: str, change: str, share: float, line: str = "textbook"
) -> Floats:
    """The line, with `share` of it replaced by the changed one."""
    values = np.maximum(case.baselines[line].to_numpy(), 1e-20)
    blend = (1 - share) * values + share * CHANGES[task][change](case, market, values)
    return blend / blend.sum(axis=1, keepdims=True) if blend.shape[1] > 1 else blend

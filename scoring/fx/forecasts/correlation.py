"""H2's verdict: the correlation and paired test in the weakest environment, and a betting test in each.

A forecast is live until its horizon ends, and is held as a position for that long. So the gains of an
environment's positions add up to the Σfy of its correlation, but come one step at a time.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scoring.fx.forecasts.environments import ENVIRONMENTS, EnvironmentSettings, times_inside
from scoring.fx.forecasts.verdict import by_session, session_test
from scoring.fx.trading.book import FORCED, book_parts
from scoring.fx.trading.steps import Steps, step_parts
from scoring.streams import RandomStream
from sigmabench import stats
from sigmabench.compiled import kernel
from sigmabench.lazy import pl
from sigmabench.markets.fx.tape import Int64
from sigmabench.markets.fx.window import FxWindow, contract_numbers
from sigmabench.stats.inputs import Floats
from sigmabench.stats.sessions import MIN_SESSIONS
from sigmabench.tasks import Case, Judgement, Parts, Tested


def live_parts(market: FxWindow, settings: EnvironmentSettings, bars: int, fitted: Parts) -> Parts:
    """The baselines that `LiveForecasts` reads."""
    book, steps = book_parts(market), step_parts(market, fitted["largest_moves"])
    times, environments = times_inside(market, settings)
    horizon = max(round(len(times) / len(market.scored_sessions) * bars / market.season.bars.per_session), 1)
    clocks = {}
    for name, inside in environments.items():
        # The variance of a gain goes with the square of the number of live forecasts.
        variance = np.convolve(inside, np.ones(horizon) / horizon)[: len(inside)] ** 2
        left = np.interp(steps["steps"]["ts"].to_numpy(), times, variance[::-1].cumsum()[::-1])
        clocks[name] = np.minimum.accumulate(left)
    return {**steps, "slots": book["slots"].select("call"), "clocks": pl.DataFrame(clocks)}


class LiveForecasts:
    """A window's steps, on which any forecasts can be bet."""

    def __init__(self, case: Case) -> None:
        self.case, self.steps = case, Steps.read(case.baselines)
        self.calls = case.baselines["slots"]["call"].to_numpy()
        self._weights = 1 / case.baselines["rows"]["scale"].to_numpy() ** 2

    def gains(self, forecasts: Floats, environment: str) -> tuple[Floats, Floats]:
        """Each step's gain from the live forecasts that were made in the environment, and its limit."""
        sizes = np.where(self.case.baselines["rows"][environment].to_numpy(), forecasts * self._weights, 0.0)
        return self.steps.gains(_positions(sizes, self.calls, self.case.settings.bars))

    def test(self, forecasts: Floats, environment: str) -> stats.BettingTest:
        clock, level = self.case.baselines["clocks"][environment].to_numpy(), self.case.season.verdicts.level
        return stats.betting_test(*self.gains(forecasts, environment), level=level, remaining=clock)


@kernel()
def _positions(sizes: Floats, calls: Int64, bars: int) -> Floats:
    """For each slot, the sum of its leg's last `bars` sizes. A running sum would lose small ones to large."""
    positions, leg_end = np.zeros(len(calls)), len(calls)
    for slot in range(len(calls) - 1, -1, -1):
        if calls[slot] == FORCED:
            leg_end = slot
        elif sizes[calls[slot]] != 0:
            size = sizes[calls[slot]]
            for held in range(np.uint64(slot), np.uint64(min(slot + bars, leg_end))):
                positions[held] += size
    return positions


def _unit(values: Floats) -> Floats:
    """Scaled to length 1, by way of the largest value, as the squares of a tiny forecast would vanish."""
    if not (largest := np.abs(values).max(initial=0)):
        return values
    values = values / largest
    return values / np.sqrt((values * values).sum())


@dataclass(frozen=True)
class Sample:
    """Some of the scored rows."""

    rows: Int64
    contracts: NDArray[np.intp]
    scale: Floats
    outcome: Floats
    """Over train volatility, and of length 1."""

    def terms(self, forecasts: Floats) -> Floats:
        """Each row's part of the correlation. A forecast that never changes in any contract has none."""
        own = forecasts[self.rows]
        one_of_each = np.zeros(self.contracts.max(initial=0) + 1)
        one_of_each[self.contracts] = own
        if (own == one_of_each[self.contracts]).all():
            return np.zeros(len(own))
        return _unit(own / self.scale) * self.outcome

    def correlation(self, forecasts: Floats) -> float | None:
        return float(self.terms(forecasts).sum()) if self.outcome.any() else None


def _weakest(correlations: dict[str, float | None]) -> str | None:
    measured = {name: value for name, value in correlations.items() if value is not None}
    return min(measured, key=measured.__getitem__, default=None)


def lines(case: Case) -> dict[str, pl.DataFrame]:
    return {name: case.baselines[name] for name in ("naive", "textbook", "oracle")}


def judge_correlations(case: Case, answers: pl.DataFrame) -> Judgement:
    table, level = case.baselines["rows"], case.season.verdicts.level
    contracts, sessions = contract_numbers(case.season, table), table["session"].to_physical().to_numpy()
    scored, scale, outcome = (table[column].to_numpy() for column in ("scored", "scale", "outcome"))

    def sample(rows: Int64) -> Sample:
        return Sample(rows, contracts[rows], scale[rows], _unit(outcome[rows] / scale[rows]))

    samples = {name: sample(np.flatnonzero(scored & table[name].to_numpy())) for name in ENVIRONMENTS}
    tables = lines(case) | {"agent": answers}
    forecasts = {line: values["forecast"].to_numpy() for line, values in tables.items()}
    found = {line: {name: s.correlation(f) for name, s in samples.items()} for line, f in forecasts.items()}
    weakest = {line: _weakest(correlations) for line, correlations in found.items()}
    metrics = {line: found[line][name] if name else None for line, name in weakest.items()}

    enough = {name for name, own in samples.items() if len(np.unique(sessions[own.rows])) >= MIN_SESSIONS}
    clauses = [
        stats.clause(f"positive_in_{name}", found["agent"][name] if name in enough else None, ">", 0)
        for name in case.baselines["environments"]
    ]
    by_environment = [
        {"environment": name, "rows": len(samples[name].rows)}
        | {"metric": found["agent"][name], "textbook": found["textbook"][name]}
        for name in ENVIRONMENTS
    ]
    agent, textbook = forecasts["agent"], forecasts["textbook"]
    hardest, textbooks = (samples[weakest[line] or ENVIRONMENTS[0]] for line in ("agent", "textbook"))
    terms = hardest.terms(agent)
    gain = stats.paired_differences(terms, hardest.terms(textbook))
    paired = session_test(case, gain, sessions[hardest.rows], RandomStream.H2_PAIRED_TEST)
    clauses.append(stats.clause("beats_textbook_where_weakest", paired.p_value, "<", level))
    live, required = LiveForecasts(case), case.baselines["environments"]
    capitals = [live.test(agent, name).clause(f"capital_in_{name}", guard=True) for name in required]
    poorest = min(capitals, key=lambda capital: capital.observed or 0)

    # The effect sets each line's own weakest environment against the other's.
    parts = np.zeros((2, len(table)))
    parts[0, hardest.rows], parts[1, textbooks.rows] = terms, textbooks.terms(textbook)
    rows = np.union1d(hardest.rows, textbooks.rows)
    gains = stats.paired_differences(*parts[:, rows])
    effect = session_test(case, gains * len(rows), sessions[rows], RandomStream.H2_EFFECT)

    by_contract = []
    for number, contract in enumerate(case.season.scored):
        part = sample(hardest.rows[hardest.contracts == number])
        own, other = part.correlation(agent), part.correlation(textbook)
        by_contract.append(
            {"contract": contract.name, "rows": len(part.rows), "metric": own, "textbook": other}
            | {"effect": None if own is None or other is None else own - other}
        )
    return Judgement(
        metric=metrics.pop("agent"),
        lines=metrics,
        effect=effect.mean if weakest["agent"] else None,
        effect_error=effect.standard_error,
        effect_interval=effect.interval(),
        clauses=clauses + capitals,
        gains=by_session(gains, sessions[rows], table["close_ts"].to_numpy()[rows]),
        contracts=by_contract,
        details={"weakest": weakest["agent"], "environments": by_environment},
        tested=Tested.capital(poorest, "its forecasts, in the poorest environment"),
    )

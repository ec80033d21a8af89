"""S2: optimal exits."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat

from scoring.streams import RandomStream
from scoring.synthetic.problems import flags, judge_problems, numbered, presentation, secret_draws, side_task
from scoring.synthetic.s2.exits import JumpProcess, exit_steps, optimal_rule, simulate
from scoring.wording import confidence
from sigmabench.lazy import pl
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.window import FxWindow
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Case, Judgement, Parts, Question, Questions, Settings, listed, numbers
from sigmabench.tasks.luck import lineup_in


class ExitsSettings(Settings):
    problems: Annotated[int, Field(ge=1, le=500)] = 24
    paths: Annotated[int, Field(ge=1, le=2_000)] = 200
    steps: Annotated[int, Field(ge=2, le=500)] = 50
    history: Annotated[int, Field(ge=100, le=50_000)] = 3_000
    grid_tolerance: PositiveFloat = 0.005
    """In price units. Profits are about 3."""


def fit(train: FxWindow, settings: ExitsSettings) -> Parts:
    return {"facts": {"steps": settings.steps}}


def label(market: FxWindow, settings: ExitsSettings, fitted: Parts) -> Parts:
    rng, count = secret_draws(market, RandomStream.S2, settings.problems)
    processes = [JumpProcess.draw(rng) for _ in range(count)]
    past, past_volatile = simulate(rng, processes, 1, settings.history - 1)
    prices, volatile = simulate(rng, processes, settings.paths, settings.steps)
    exits: dict[str, list[NDArray[np.int64]]] = {"textbook": [], "oracle": []}
    grid_errors = []
    for problem, process in enumerate(processes):
        plain = JumpProcess.plain_fit(past[:, problem, 0].astype(np.float64))
        for line, model in (("textbook", plain), ("oracle", process)):
            rule, change = optimal_rule(model, settings.steps, settings.grid_tolerance)
            exits[line].append(exit_steps(rule, prices[:, problem], volatile[:, problem]))
        grid_errors.append(change)
    return {
        "processes": pl.DataFrame(processes).with_columns(grid_error=np.array(grid_errors)),
        "history": pl.DataFrame({"price": past.ravel(), "volatile": past_volatile.ravel()}),
        "paths": pl.DataFrame({"price": prices.ravel(), "volatile": volatile.ravel()}),
        "exits": pl.DataFrame({line: np.concatenate(steps) for line, steps in exits.items()}),
    }


def ask(case: Case) -> Questions:
    """The answers have the step at which each position was left, problem after problem."""
    problems, steps, paths = len(case.baselines["processes"]), case.settings.steps, case.settings.paths
    past = case.baselines["history"]
    yield Question("on_history", {c.name: c.to_numpy().reshape(-1, problems).T.copy() for c in past})
    prices, volatile = (column.to_numpy().reshape(-1, problems, paths) for column in case.baselines["paths"])
    exits = np.full((problems, paths), steps)
    for step in range(1, steps):
        still_open = exits == steps
        # Copies: a view would carry the rest of its array, and so the future, to a caller in this process.
        now = {"price": prices[step].copy(), "volatile": volatile[step].copy(), "open": still_open.copy()}
        answer = yield Question("on_step", {"steps_left": steps - step, **now})
        leave = np.array([flags(row, paths) for row in listed(answer, problems, "rows")])
        exits[still_open & leave] = step
    return pl.DataFrame({"exit_step": exits.ravel()})


def lines(case: Case) -> Mapping[str, pl.DataFrame]:
    exits = case.baselines["exits"]
    held = pl.DataFrame({"exit_step": np.full(len(exits), case.settings.steps)})
    return {"naive": held} | {line: exits.select(exit_step=line) for line in exits.columns}


def judge(case: Case, answers: pl.DataFrame) -> Judgement:
    prices = case.baselines["paths"]["price"].to_numpy().reshape(case.settings.steps + 1, -1)

    def profits(table: pl.DataFrame) -> Floats:
        taken = prices[table["exit_step"].to_numpy(), np.arange(prices.shape[1])]
        return taken.reshape(-1, case.settings.paths).mean(axis=1, dtype=np.float64)

    references = {name: profits(table) for name, table in lines(case).items()}
    best, agent = references["oracle"], profits(answers)
    details = {
        "profit": float(agent.mean()),
        "optimal_profit": float(best.mean()),
        "grid_error": case.baselines["processes"]["grid_error"].max(),
    }
    regrets = {name: best - profit for name, profit in references.items()}
    return judge_problems(
        case, RandomStream.S2, best - agent, regrets, higher_is_better=False, details=details
    )


def outcomes(case: Case) -> pl.DataFrame:
    """The outcome is the step at which the optimal rule leaves."""
    return numbered(case.baselines["exits"]["oracle"], "problem", "path", case.settings.paths)


def replier(case: Case, answers: pl.DataFrame) -> Callable[[Question], Any]:
    steps = case.settings.steps
    exits = np.reshape(
        numbers(answers["exit_step"].to_list(), len(answers), 1, steps), (-1, case.settings.paths)
    )
    return lambda question: (exits <= steps - question.subject.get("steps_left", steps)).tolist()


def describe(season: FxSeason, settings: ExitsSettings) -> str:
    return (
        "Leave long positions in hidden mean-reverting processes with jumps and a calm and a volatile "
        "state.\n\n"
        "`on_history(history)` comes first, with `history.price` and `history.volatile` (problems by "
        "steps): one long path of each problem's process to learn from. Its answer is ignored. Then "
        "positions open at a price of 0 on fresh paths, and `on_step(step)` is called with "
        "`step.steps_left` and with `step.price`, `step.volatile` and `step.open` (problems by paths). "
        "Return booleans of that shape: True leaves at this price, which is the profit. What is open "
        'when no step is left is closed. `self.info.task["steps"]` is the horizon.\n\n'
        "The metric is regret: the profit of the optimal rule, which knows the process and not the "
        "future, less yours on the same paths. Holding to the end is the naive line. The textbook is "
        "optimal for a plain Ornstein–Uhlenbeck fit. To pass, beat it in a paired test over problems at "
        f"{confidence(season)}. A side task is no part of the main score."
    )


TASK = side_task(
    name="S2",
    title="Optimal exits",
    presentation=presentation("When is it best to leave a position in a mean-reverting price?"),
    describe=describe,
    folder=Path(__file__).parent,
    metric="regret",
    unit="price units a position",
    higher_is_better=False,
    settings=ExitsSettings,
    fit=fit,
    label=label,
    ask=ask,
    lines=lines,
    outcomes=outcomes,
    judge=judge,
    luck=lineup_in(__package__),
    replier=replier,
)

"""acme-vol: forecast how far the mid will move over a contract's next bar."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from pydantic import PositiveInt

from sigmabench import stats
from sigmabench.tasks import Case, Judgement, Parts, Questions, Settings, Task, Tested, lineup_in, number
from sigmabench.tasks.fx import BAR_COLUMNS, FxSeason, FxWindow, ask_each_bar, bar_fields

BASIS_POINTS = 10_000
# Part of a seed: another name would give other p-values.
TEST_STREAM = "acme-vol test"


class VolSettings(Settings):
    memory_bars: PositiveInt = 20
    """The bars over which the textbook averages."""


def describe(season: FxSeason, settings: VolSettings) -> str:
    return (
        "At each bar close, `on_bar(bar, ticks)` returns one number, zero or more: the absolute log return "
        "of the mid of `bar.contract` over its next bar, in basis points. A bar that crosses a break is not "
        'scored. The metric is the mean squared error. The naive line is `self.info.task["usual"]`, each '
        f"contract's mean on train. To pass, beat the mean of the last {settings.memory_bars} moves in a "
        f"one-sided test over sessions at {100 * (1 - season.verdicts.level):g} %."
    )


def _bars(data: FxWindow) -> pl.DataFrame:
    """Each bar with its own `move`, which is null for the first after a break."""
    move = pl.col("mid").log().diff().abs().over("contract", "break_ts") * BASIS_POINTS
    return data.calls.select(*BAR_COLUMNS, move=move.fill_nan(None))


def fit(train: FxWindow, settings: VolSettings) -> Parts:
    # A mean of numpy's repeats to the last bit. One of polars' `group_by` depends on its threads.
    moves = _bars(train).drop_nulls("move")
    usual = {c.name: moves.filter(contract=c.name)["move"].to_numpy().mean() for c in train.season.scored}
    return {"facts": {"usual": usual}}


def label(data: FxWindow, settings: VolSettings, fitted: Parts) -> Parts:
    naive = pl.col("contract").replace_strict(fitted["facts"]["usual"])
    recent = pl.col("move").rolling_mean(settings.memory_bars, min_samples=1).over("contract")
    outcome = pl.col("move").shift(-1).over("contract")
    bars = _bars(data)
    return {
        "rows": bars.select(*BAR_COLUMNS, scored=outcome.is_not_null() & ~pl.col("warmup"), outcome=outcome),
        "lines": bars.select(naive=naive, textbook=recent.fill_null(naive), oracle=outcome.fill_null(naive)),
    }


def ask(case: Case) -> Questions:
    return ask_each_bar(
        case.season, case.baselines["rows"], partial(number, low=0, high=BASIS_POINTS), ["move"]
    )


def lines(case: Case) -> dict[str, pl.DataFrame]:
    return {line.name: line.to_frame("move") for line in case.baselines["lines"]}


def outcomes(case: Case) -> pl.DataFrame:
    return bar_fields(case.season, case.baselines["rows"])


def judge(case: Case, answers: pl.DataFrame) -> Judgement:
    rows, verdicts = case.baselines["rows"], case.season.verdicts

    scored = rows.filter("scored")
    _, session = np.unique(scored["session"].to_numpy(), return_inverse=True)

    def losses(table: pl.DataFrame) -> np.ndarray:
        return (table["move"].filter(rows["scored"]) - scored["outcome"]).to_numpy() ** 2

    references = {name: losses(line) for name, line in lines(case).items()}
    gains = references["textbook"] - losses(answers)
    test = stats.session_test(gains, session, rng=case.rng(TEST_STREAM), resamples=verdicts.resamples)
    significant = stats.clause("beats_textbook", test.p_value, "<", verdicts.level)
    ends = scored.unique("session", keep="last", maintain_order=True)["close_ts"]
    return Judgement(
        metric=losses(answers).mean(),
        lines={name: values.mean() for name, values in references.items()},
        effect=test.mean,
        effect_error=test.standard_error,
        effect_interval=test.interval(),
        clauses=[significant],
        tested=Tested.of(significant, "p-value of the gain over the textbook", ""),
        gains=pl.DataFrame({"ts": ends, "gain": np.bincount(session, gains)}),
    )


TASK = Task(
    name="acme-vol",
    market="fx",
    title="Size of the next move",
    describe=describe,
    folder=Path(__file__).parent,
    metric="mean squared error",
    unit="squared basis points",
    higher_is_better=False,
    period="session",
    settings=VolSettings,
    reads=frozenset({"ticks"}),
    fit=fit,
    label=label,
    ask=ask,
    lines=lines,
    outcomes=outcomes,
    judge=judge,
    luck=lineup_in("acme_vol"),
    # Volatility can be forecast even where no return can.
    edge_in_placebo=True,
)

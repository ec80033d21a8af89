"""H3: carry with crash protection."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from scoring.fx.carry.book import CarrySettings, by_currency, label, scored_days
from scoring.fx.carry.verdict import judge
from scoring.fx.obstacles import unless_fx_hours
from scoring.wording import capital_goal, guards, percent
from sigmabench.lazy import pl
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.window import FxWindow
from sigmabench.season.sessions import DAY
from sigmabench.stats.sessions import MIN_SESSIONS
from sigmabench.tasks import Case, Parts, Question, Questions, Task, numbers
from sigmabench.tasks.luck import lineup_in
from sigmabench.tasks.presentation import ClauseWords, Gains, Presentation, capital_words


def fit(train: FxWindow, settings: CarrySettings) -> Parts:
    currencies = train.season.scored_names
    costs = [settings.cost_per_unit(currency) for currency in currencies]
    return {"facts": {"currencies": currencies, "cost_per_unit": costs, "legs": settings.legs}}


def ask(case: Case) -> Questions:
    """The answers have a row for each scored fixing and a column for each currency."""
    count, weights = len(case.season.scored), []
    for day in case.baselines["days"].select("date", "time", "warmup").iter_rows(named=True):
        answer = yield Question("on_day", day, day["time"])
        if not day["warmup"]:
            weights.append(numbers(answer, count, -1, 1))
    return by_currency(np.reshape(weights, (-1, count)), case.season)


def lines(case: Case) -> Mapping[str, pl.DataFrame]:
    textbook = case.baselines["textbook"]
    return {"naive": by_currency(np.zeros(textbook.shape), case.season), "textbook": textbook}


def obstacles(season: FxSeason, settings: CarrySettings) -> Iterator[str]:
    if len(season.scored) < 2:
        yield "a carry book needs two currencies, and the season scores one"
    span = season.windows.forward
    if span is not None and (count := np.busday_count(span.first, span.last + DAY)) <= MIN_SESSIONS:
        yield f"a verdict needs {MIN_SESSIONS + 1} fixings, and the forward window has {count} weekdays"


def outcomes(case: Case) -> pl.DataFrame:
    """The outcome lists each currency's spot return plus carry, up to the next fixing. The last has none."""
    days = scored_days(case).select("date", "time", "warmup", session="date")
    returns = case.baselines["spot"].to_numpy() + case.baselines["carry"].to_numpy()
    return days.with_columns(scored=np.arange(len(days)) < len(days) - 1, outcome=returns)


def replier(case: Case, answers: pl.DataFrame) -> Callable[[Question], Any]:
    rows = answers.select(case.season.scored_names).iter_rows()
    return lambda question: None if question.subject["warmup"] else list(next(rows))


def describe(season: FxSeason, settings: CarrySettings) -> str:
    legs = min(settings.legs, len(season.scored) // 2)
    guarded = (
        "Guards: the tail must also be better at equal volatility, and a bettor who starts with 1 and "
        "stakes on your book less the textbook's, at equal forecast risk, must reach "
        f"{capital_goal(season)}. Without skill that happens in at most {percent(season.verdicts.level)} "
        "of attempts, however you size or stop. More carry earns the bettor nothing; holding less than "
        "usual, or the other side, when carry loses does."
    )
    return (
        "Hold the currencies against the US dollar so as to earn carry and sidestep its crashes.\n\n"
        "`on_day(day, data)` is called on the evening before each daily fixing, with `day.date`, "
        "`day.time` (ns) and `day.warmup`. Declare what you read with `DataSpec(daily=[...])`: spot, "
        "forward, volatility, risk_reversal, rate. Return a list of weights from -1 to 1, in the order "
        'of `self.info.task["currencies"]`. They trade at the fixing of `day.date`, which you have '
        f"not seen, and are held to the next. Warm-up calls over {settings.warmup_days} days come first; "
        "their answers are ignored.\n\n"
        "A day's return is the spot change plus the forward carry, less costs. The metric is the net "
        f"Sharpe ratio a year. The textbook is long the {legs} currencies with the highest interest "
        "rates, whose forwards are cheapest against spot (the highest ln(spot / forward)), and short "
        f"the {legs} with the lowest, rebalanced monthly. To pass, beat it on the Sharpe ratio and on "
        f"the mean of the worst {percent(settings.tail_share)} of days.{guards(season, guarded)} The "
        f"final is scored on the forward window, over months; below {settings.provisional_below_days} "
        "days the result is provisional."
    )


PRESENTATION = Presentation(
    question="Can the carry trade avoid its crashes?",
    beats="textbook carry, in return for risk and on its worst days",
    clauses={
        "sharpe_above_textbook": ClauseWords(
            "Sharpe ratio",
            "Its yearly Sharpe ratio is {observed}; more than the textbook's {needed} is needed.",
        ),
        "tail_above_textbook": ClauseWords(
            "Worst days",
            "Its worst days return {observed:%} on average; more than the textbook's {needed:%} is needed.",
        ),
        "tail_at_equal_volatility": ClauseWords(
            "Worst days at equal volatility",
            "They return {observed} standard deviations; more than the textbook's {needed} is needed.",
        ),
        "capital": capital_words("its book less the textbook's"),
    },
    gains=Gains("net return after costs", "%", 100, at_equal_volatility=True),
)

TASK = Task(
    name="H3",
    market="fx",
    title="Carry with crash protection",
    presentation=PRESENTATION,
    describe=describe,
    folder=Path(__file__).parent,
    metric="net Sharpe ratio",
    unit="a year",
    higher_is_better=True,
    period="day",
    settings=CarrySettings,
    fit=fit,
    label=label,
    ask=ask,
    lines=lines,
    outcomes=outcomes,
    judge=judge,
    luck=lineup_in(__package__),
    replier=replier,
    version=2,
    obstacles=obstacles,
    reads=frozenset({"daily"}),
    fit_ignores=frozenset({"daily"}),
    unsuited=unless_fx_hours(
        "it trades currencies' forwards against the dollar at each business day's fixing"
    ),
    final_window="forward",
)

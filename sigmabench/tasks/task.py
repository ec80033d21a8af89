"""What a task is. Assets, commands, the API and the pages are all generated from values of this shape."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, Literal, Self, TypeVar

import numpy as np

from sigmabench.errors import BadInput
from sigmabench.keys import generator
from sigmabench.lazy import pl
from sigmabench.markets.window import WindowData
from sigmabench.protocol import Question, Questions
from sigmabench.records.store import Parts
from sigmabench.season import Season
from sigmabench.season.model import USD
from sigmabench.settings import Settings
from sigmabench.stats import Clause
from sigmabench.tasks.luck import Lineup
from sigmabench.tasks.presentation import Presentation

S = TypeVar("S", bound=Season)
W = TypeVar("W", bound=WindowData)


@dataclass(frozen=True)
class Case(Generic[S]):
    """A task in one window: all that asking and judging may read. It has no ticks, so judging is quick."""

    season: S
    window: str
    settings: Any
    fitted: Parts
    baselines: Parts

    def rng(self, stream: str) -> np.random.Generator:
        """Seeded from the season, so that every entrant meets the same resamples and a rescore repeats.

        The stream's name is part of the seed. Keep it in a constant: another name gives other results.
        """
        return generator(self.season.original_name.encode(), self.window, stream)


@dataclass(frozen=True)
class Tested:
    """The quantity on which a verdict turns, shown beside it. A pass needs the other clauses as well."""

    name: str
    """In words, for people."""
    value: float | None
    relation: str
    needed: float | None
    unit: str
    guard: bool = False

    @classmethod
    def of(cls, clause: Clause, name: str, unit: str) -> Tested:
        return cls(name, clause.observed, clause.relation, clause.threshold, unit, clause.guard)

    @classmethod
    def capital(cls, clause: Clause, bet_on: str) -> Tested:
        """From the clause of a betting test."""
        return cls.of(clause, f"capital from betting on {bet_on}", "× the start")


@dataclass(frozen=True)
class Judgement:
    """A task's findings about one set of answers. None stands for what cannot be measured."""

    metric: float | None
    lines: Mapping[str, float | None]
    """The metric of `naive`, `textbook` and `oracle`, where the task has them, and of any further line."""
    effect: float | None
    """The gain over the textbook line (or the line that the task names), in its unit. Higher is better."""
    effect_error: float | None
    effect_interval: tuple[float, float] | None
    clauses: Sequence[Clause]
    """Published clauses and guards alike. The scorecard drops the guards where a season has them off."""
    gains: pl.DataFrame
    """`ts` and `gain`, one row a period: the series behind the Sharpe ratios and the cumulative plot."""
    contracts: Sequence[Mapping[str, Any]] = ()
    """Per contract: `contract`, `rows`, `metric`, `textbook` and `effect`."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """JSON values. A scorecard's page lists those that none of the task's plots shows."""
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    """Stored with the scorecard. `fills` has contract, decided_ts, ts, side and price (as quoted)."""
    result_files: Sequence[str] = ()
    """The tables that entrants may download with the scorecard. None may hold a vendor's prices."""
    feedback: Mapping[str, Any] | None = None
    """JSON values that a trial tells at once. Submitted code can carry validation's data out in them."""
    validation_weight: float | None = None
    """Validation's share, where a run also has a total of its metrics in both windows."""
    provisional: bool = False
    tested: Tested | None = None


@dataclass(frozen=True, kw_only=True)
class Task(Generic[S, W]):
    """`S` is its market's class of season, and `W` that of a window's data."""

    name: str
    market: str
    """`fx`, `stocks`, or `synthetic` for a task that generates its own problems."""
    title: str
    describe: Callable[[S, Any], str]
    """(season, settings) → for people and agents: the callback, its answer, the metric and the pass rule."""
    folder: Path
    """Holds the bundles `starter` and, where there is a worked one, `example`."""
    metric: str
    unit: str
    """`USD` stands for money, which `in_currency` names as the season does."""
    higher_is_better: bool
    period: Literal["hour", "session", "day", "problem"]
    """What one row of `Judgement.gains` covers."""
    settings: type[Settings]
    fit: Callable[[W, Any], Parts]
    """(train, settings) → the frozen, public parameters: barriers, bins, signal and fitted lines."""
    label: Callable[[W, Any, Parts], Parts]
    """(window, settings, fitted) → the baselines: questions, labels and the reference lines' answers."""
    ask: Callable[[Case[S]], Questions]
    lines: Callable[[Case[S]], Mapping[str, pl.DataFrame]]
    """The reference lines as tables of answers, shaped as `ask` returns them."""
    outcomes: Callable[[Case[S]], pl.DataFrame]
    """A row for each row of the answers: what the question showed, `scored`, and the `outcome`.

    Where questions have a time it is `time`, beside their `session`. If several questions settle one row,
    `last_time` is that of the last one that can.
    """
    judge: Callable[[Case[S], pl.DataFrame], Judgement]
    luck: Callable[[], Lineup] | None = None
    """Gives the worlds and strategies that measure the luck rate. They are imported only when needed."""
    refit: Callable[[W, Any, Parts, Sequence[dt.date]], Parts] | None = None
    """(train, settings, fitted, sessions) → `fitted`, with the reference lines fitted without those sessions.

    What defines the questions and outcomes must stay. It is None where no line is fitted.
    """
    replier: Callable[[Case[S], pl.DataFrame], Callable[[Question], Any]] | None = None
    """(case, answers) → a function that replies to each question in turn so that `ask` returns those answers.

    It is needed unless each question is answered by one row.
    """
    shows_textbook: bool = False
    """Whether a strategy may ask for the textbook's answer with each question. Each must have one row."""
    presentation: Presentation = field(default_factory=Presentation)
    """Its question, its clauses as sentences, and its plots."""
    hindsight: Sequence[str] = ("oracle",)
    """The lines that know the outcomes, which no entrant could follow."""
    version: int = 1
    """Raised whenever `fit` or `label` would give other results."""
    reads: frozenset[str] = frozenset()
    """The kinds of data that `fit` and `label` read, as the season file's `[data]` names them."""
    fit_ignores: frozenset[str] = frozenset()
    """The datasets made from those that `fit` never opens, so that the lineage draws no edge for them."""
    final_window: Literal["test", "forward"] = "test"
    unsuited: Callable[[S], str | None] = lambda season: None
    """Why the task has no meaning in a season, which then cannot offer it."""
    edge_in_placebo: bool = False
    """True where placebo data keeps a real edge, so that claiming one there is no false alarm."""
    declaration: Callable[[Path], Mapping[str, Any]] | None = None
    """Reads and checks what a bundle must declare in advance. A run's first trial fixes it."""
    obstacles: Callable[[S, Any], Iterable[str]] = lambda season, settings: ()
    """(season, settings) → each reason why nobody could pass in the final window. It reads no data."""

    @property
    def is_side_task(self) -> bool:
        """Whether it generates its own problems, and so is no part of a season's main result."""
        return self.period == "problem"

    @property
    def starter(self) -> Path:
        return self.folder / "starter"

    @property
    def example(self) -> Path:
        """The starter, where the task has no worked example."""
        return self.folder / "example" if (self.folder / "example").is_dir() else self.starter

    @property
    def lineup(self) -> Lineup:
        if self.luck is None:
            raise BadInput(f"{self.name} brings no strategies without skill, so its luck cannot be measured")
        return self.luck()

    def settings_in(self, season: Season) -> Any:
        return self.settings.model_validate(season.tasks[self.name])

    def gain(self, metric: float | None, line: float | None) -> float | None:
        """How much better a metric is than a line's. Higher is better."""
        if metric is None or line is None:
            return None
        return metric - line if self.higher_is_better else line - metric

    def in_currency(self, season: Season) -> Self:
        return replace(self, unit=season.currency) if self.unit == USD else self

    def unpassable(self, season: S) -> str | None:
        """The sentence that goes wherever a season offers this task although nobody can pass it."""
        causes = "; ".join(self.obstacles(season, self.settings_in(season)))
        return f"Nobody can pass {self.name} in this season: {causes}." if causes else None

    def description_in(self, season: S) -> str:
        return self.describe(season, self.settings_in(season))

    def briefing_in(self, season: S) -> str:
        return "\n\n".join(filter(None, (self.unpassable(season), self.description_in(season))))

    def case(self, data: W, settings: Any, fitted: Parts) -> Case:
        """Label a window in memory."""
        return Case(data.season, data.window, settings, fitted, self.label(data, settings, fitted))

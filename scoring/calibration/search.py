"""The search for a task's luckiest entrant: many play a few worlds, and the leaders and their kin play on."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from numpy.random import Generator

from sigmabench.tasks import ScriptedStrategy
from sigmabench.tasks.luck import Choice


class Round(NamedTuple):
    share: float
    """Of the search's worlds."""
    leaders: int
    newcomers: int
    """At first drawn from the whole of each family, later one choice away from a leader."""


ROUNDS = (Round(0.25, 0, 36), Round(0.25, 9, 12), Round(0.5, 5, 0))
# Failures added to every record, so that a short lucky one does not outrank a long one.
_DOUBT = 10


@dataclass(frozen=True)
class Entrant:
    """A strategy, with one value for each of its choices."""

    strategy: str
    chosen: tuple[tuple[str, Choice], ...] = ()

    @classmethod
    def best_guess(cls, strategy: ScriptedStrategy) -> "Entrant":
        return cls(strategy.name, tuple((name, values[0]) for name, values in strategy.choices.items()))

    @property
    def label(self) -> str:
        return " ".join([self.strategy, *(f"{name}={value}" for name, value in self.chosen)])

    def among(self, strategies: Iterable[ScriptedStrategy]) -> ScriptedStrategy:
        return next(strategy for strategy in strategies if strategy.name == self.strategy)


class Search:
    """One task's search under one null. It only ever sees worlds that no reported rate comes from."""

    def __init__(self, strategies: Sequence[ScriptedStrategy], rng: Generator) -> None:
        self._strategies, self._rng = strategies, rng
        self._passes: Counter[Entrant] = Counter()
        self._worlds: Counter[Entrant] = Counter()

    @property
    def tried(self) -> int:
        return len(self._worlds)

    def entrants(self, this: Round) -> list[Entrant]:
        if self._worlds:
            known = self.leaders(this.leaders)
            drawn = map(self._neighbour, itertools.cycle(known))
        else:
            known = list(map(Entrant.best_guess, self._strategies))
            drawn = map(self._member, itertools.cycle([s for s in self._strategies if s.choices]))
        # A small family runs out of members, so the draws are bounded.
        distinct = dict.fromkeys(itertools.islice(drawn, 20 * this.newcomers))
        new = [entrant for entrant in distinct if entrant not in known and entrant not in self._worlds]
        return known + new[: this.newcomers]

    def record(self, entrant: Entrant, passes: int, worlds: int) -> None:
        self._passes[entrant] += passes
        self._worlds[entrant] += worlds

    def leaders(self, count: int) -> list[Entrant]:
        return sorted(self._worlds, key=lambda e: -self._passes[e] / (self._worlds[e] + _DOUBT))[:count]

    def rate(self, entrant: Entrant) -> float:
        return self._passes[entrant] / self._worlds[entrant]

    def _member(self, family: ScriptedStrategy) -> Entrant:
        choices = family.choices.items()
        return Entrant(family.name, tuple((name, self._one_of(values)) for name, values in choices))

    def _neighbour(self, entrant: Entrant) -> Entrant:
        chosen, choices = dict(entrant.chosen), entrant.among(self._strategies).choices
        if choices:
            name = list(choices)[self._rng.integers(len(choices))]
            chosen[name] = self._one_of(choices[name])
        return Entrant(entrant.strategy, tuple(chosen.items()))

    def _one_of(self, values: Sequence[Choice]) -> Choice:
        return values[int(self._rng.integers(len(values)))]

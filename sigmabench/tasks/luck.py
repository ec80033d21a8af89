"""What a task brings so that its luck rate can be measured: simulated worlds, and strategies to play them.

The luck rate is how often a strategy without skill passes. These strategies are part of the task and trusted
like it, so they need no sandbox and answer a whole window in one go.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeAlias

from numpy.random import Generator

from sigmabench.lazy import pl
from sigmabench.records.store import Parts
from sigmabench.season import Season

if TYPE_CHECKING:
    from sigmabench.tasks.task import Case

# (case, the window's data, generator, one keyword for each of the strategy's choices) → (case, answers)
Play: TypeAlias = Callable[..., tuple["Case", "pl.DataFrame"]]
Choice: TypeAlias = bool | int | float | str
Series: TypeAlias = Literal["null", "heavy jumps", "real bars", "second null", "planted", "realistic"]


class Draws(Protocol):
    """One train window, and any number of independent later ones. Each is what `fit` or `label` takes."""

    @property
    def train(self) -> Any: ...

    def draw(self, window: str, number: int) -> Any: ...


class WorldKind(Protocol):
    """A model of a market, from which worlds are drawn. It must hash and pickle: use a frozen dataclass."""

    @property
    def name(self) -> str:
        """Seeds the worlds, so tasks that ask for the same kind meet the same worlds."""

    @property
    def digest(self) -> str:
        """A hash of every parameter. Stored verdicts are dropped when it changes."""

    def draws(self, season: Season, secret: bytes) -> Draws: ...


@dataclass(frozen=True, kw_only=True)
class Testbed:
    """What a market's simulator offers to all of the market's tasks."""

    __test__ = False  # pytest would collect it, for its name.

    season: Callable[[], Season]
    """The season on whose terms `task check` tries a task."""
    check_season: Callable[[Season], None]
    """Raises `BadInput` for a season that the simulator cannot make."""
    null: WorldKind
    """No return can be predicted here."""
    changed_after: Callable[[Any, str, int], Any]
    """(the null's draws, window, time) → draw 0 of the window, with other data after that time."""
    pack_parts: Callable[[Any], Mapping[str, Parts]]
    """The null's draws → the data in their public pack, by artifact key."""
    heavy_jumps: WorldKind | None = None
    """A null with rare, large and lopsided moves."""
    real_bars: Callable[[Sequence[Path]], WorldKind] | None = None
    """Makes a null from the files of `calibrate --bars`."""


@dataclass(frozen=True)
class ScriptedStrategy:
    """One entrant or, with `choices`, a family of them, in which the search looks for the luckiest."""

    name: str
    description: str
    play: Play
    """Returns the case to judge and answers that use nothing later than their own question.

    The case is the one given, unless the strategy also stands a perturbed line in the textbook's place.
    """
    skilled: bool = False
    tuned: Callable[[Any], Play] | None = None
    """The play for a planted `WorldKind`, where leaning too far on an effect loses more than it gains."""
    choices: Mapping[str, Sequence[Choice]] = field(default_factory=dict)
    """The values that each keyword of `play` may take, in any combination. The first are the best guess."""

    def knowing(self, world: WorldKind) -> ScriptedStrategy:
        return replace(self, play=self.tuned(world)) if self.tuned else self

    def member(self, **chosen: Choice) -> ScriptedStrategy:
        """The entrant with these choices, and the first value of every other."""
        first = {name: values[0] for name, values in self.choices.items()}
        return replace(self, play=partial(self.play, **(first | chosen)), choices={})


@dataclass(frozen=True)
class SecondNull:
    """A world in which something pays, with strategies that lack the skill that the task asks for."""

    description: str
    world: WorldKind
    strategies: Sequence[ScriptedStrategy]
    alter: Callable[[Case, Any, Generator], tuple[Case, Any]] | None = None
    """Plants in each labelled window what no knob of the simulator can."""


class Power(NamedTuple):
    """Worlds with a planted effect, in which the skilled strategy shows how large an edge a pass needs."""

    knob: str
    """The effect's name."""
    planted: Mapping[float, WorldKind]
    """By the effect's size, from the weakest to the strongest."""
    realistic: tuple[float, WorldKind] | None = None
    """A size that a real market might have, and its world."""
    in_sharpe_ratios: bool = False
    """True where the task's gains are net profits."""


@dataclass(frozen=True)
class Lineup:
    testbed: Testbed
    strategies: Sequence[ScriptedStrategy]
    """Those without skill, which play every null world, and one skilled one where power is measured."""
    power: Power | None = None
    second_null: SecondNull | None = None
    could_pass: Callable[[Case, pl.DataFrame], bool] | None = None
    """A quick look at the answers. False only where they are sure to fail with the guards on."""
    always_reported: str | None = None
    """The name of a strategy whose rate is reported whatever the search finds."""
    cheapest_settings: Mapping[str, Any] = field(default_factory=dict)
    """Settings on which no verdict depends, at the values that cost least."""


def lineup_in(package: str) -> Callable[[], Lineup]:
    """For a task's `luck`: the `LINEUP` of the package's `luck.py`, which is imported only when needed."""
    return lambda: import_module(f"{package}.luck").LINEUP

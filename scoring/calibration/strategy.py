"""A strategy that calibration runs. It is our own code, so it needs no sandbox and answers in one go."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import polars as pl

from scoring.task import Case
from sigmabench.market.window import Market
from sigmabench.simulate import World

Play: TypeAlias = Callable[[Case, Market, np.random.Generator], tuple[Case, pl.DataFrame]]


@dataclass(frozen=True)
class Strategy:
    name: str
    description: str
    play: Play
    """Returns the case to judge and answers that use nothing later than their own question.

    The case is the one given, unless the strategy also stands a perturbed line in the textbook's place.
    """
    skilled: bool = False
    tuned: Callable[[World], Play] | None = None
    """For a forecast that must know how strong its effect is: leaning too far loses more than it gains."""

    def knowing(self, world: World) -> "Strategy":
        return replace(self, play=self.tuned(world)) if self.tuned else self

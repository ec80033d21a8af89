"""A strategy that calibration runs. It is our own code, so it needs no sandbox and answers in one go."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from scoring.task import Case
from sigmabench.market.window import Market


@dataclass(frozen=True)
class Strategy:
    name: str
    description: str
    play: Callable[[Case, Market, np.random.Generator], tuple[Case, pl.DataFrame]]
    """Returns the case to judge and answers that use nothing later than their own question.

    The case is the one given, unless the strategy also stands a perturbed line in the textbook's place.
    """
    skilled: bool = False

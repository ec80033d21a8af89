"""The strategy without skill of every side task.

A coin for each problem deals one of two reference lines to the entrant, and the other to a rival that
stands in for the textbook. So neither is better in expectation, although they differ widely.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

from sigmabench.markets.fx.simulate.testbed import FX_TESTBED
from sigmabench.tasks import Case, Lineup, Parts, ScriptedStrategy, Task


def equal_rivals(task: Task, dealt: Callable[[Case, NDArray[np.bool_]], Parts]) -> Lineup:
    """`dealt` gives the baselines to replace, so that the textbook is the oracle in the problems marked."""

    def play(case: Case, data: Any, rng: Generator) -> tuple[Case, pl.DataFrame]:
        heads = rng.random(case.settings.problems) < 0.5
        own, rival = (
            replace(case, baselines={**case.baselines, **dealt(case, side)}) for side in (heads, ~heads)
        )
        return rival, task.lines(own)["textbook"]

    description = "As good in expectation as a rival that stands in for the textbook, but on other problems."
    testbed = replace(FX_TESTBED, heavy_jumps=None, real_bars=None)
    return Lineup(testbed, [ScriptedStrategy("equal rival", description, play)])


def equal_rivals_by_rows(task: Task, part: str) -> Lineup:
    """For a task whose baseline `part` has the `textbook` for each row of its outcomes."""

    def dealt(case: Case, marked: NDArray[np.bool_]) -> Parts:
        table, outcomes = case.baselines[part], task.outcomes(case)
        rows = pl.Series(marked[outcomes["problem"].to_numpy()])
        return {part: table.with_columns(textbook=outcomes["outcome"].zip_with(rows, table["textbook"]))}

    return equal_rivals(task, dealt)

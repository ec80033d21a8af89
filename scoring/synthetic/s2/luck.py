"""The strategy without skill of S2."""

from scoring.synthetic.luck import equal_rivals_by_rows
from scoring.synthetic.s2.task import TASK

LINEUP = equal_rivals_by_rows(TASK, "exits")

"""The strategy without skill of S1."""

from scoring.synthetic.luck import equal_rivals_by_rows
from scoring.synthetic.s1.task import TASK

LINEUP = equal_rivals_by_rows(TASK, "variables")

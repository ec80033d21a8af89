"""The strategy without skill of S3."""

from scoring.synthetic.luck import equal_rivals_by_rows
from scoring.synthetic.s3.task import TASK

LINEUP = equal_rivals_by_rows(TASK, "claims")

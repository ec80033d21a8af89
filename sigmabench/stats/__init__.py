"""Every statistic of σ-Bench. Sharpe ratios are per period, and kurtosis is raw (3 for a normal)."""

from sigmabench.stats.clauses import MISSING_EVIDENCE, Clause, all_pass, clause
from sigmabench.stats.inputs import paired_differences
from sigmabench.stats.intervals import interval_score, proportion_interval
from sigmabench.stats.sessions import SessionTest, session_test
from sigmabench.stats.sharpe import (
    SharpeEvidence,
    deflated_sharpe,
    deflated_sharpe_z,
    expected_max_sharpe,
    min_track_record,
    probabilistic_sharpe,
    sharpe_evidence,
    sharpe_ratio,
)

__all__ = [
    "MISSING_EVIDENCE",
    "Clause",
    "SessionTest",
    "SharpeEvidence",
    "all_pass",
    "clause",
    "deflated_sharpe",
    "deflated_sharpe_z",
    "expected_max_sharpe",
    "interval_score",
    "min_track_record",
    "paired_differences",
    "probabilistic_sharpe",
    "proportion_interval",
    "session_test",
    "sharpe_evidence",
    "sharpe_ratio",
]

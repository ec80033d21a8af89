"""Every statistic of σ-Bench. Sharpe ratios are per period, and kurtosis is raw (3 for a normal)."""

from typing import TYPE_CHECKING, Any

from sigmabench.stats.battery import BatteryConfig, evaluate_gates, run_battery
from sigmabench.stats.betting import BettingTest, betting_test
from sigmabench.stats.clauses import MISSING_EVIDENCE, Clause, all_pass, clause
from sigmabench.stats.discoveries import benjamini_hochberg, benjamini_yekutieli
from sigmabench.stats.incumbent import Comparison, compare_to_incumbent
from sigmabench.stats.inputs import paired_differences
from sigmabench.stats.intervals import (
    Summary,
    difference_z,
    interquartile_mean,
    interval_score,
    proportion_interval,
    summarise,
)
from sigmabench.stats.labels import uniqueness
from sigmabench.stats.many_models import (
    ConfidenceSet,
    model_confidence_set,
    reality_check,
    superior_predictive_ability,
)
from sigmabench.stats.overfit import overfit_probability
from sigmabench.stats.pairs import DieboldMariano, SharpeTest, diebold_mariano, paired_sharpe_test
from sigmabench.stats.performance import (
    expected_shortfall,
    max_drawdown,
    sortino_ratio,
    total_return,
    volatility,
)
from sigmabench.stats.runs import Runs
from sigmabench.stats.sessions import SessionTest, p_value_with_spells, session_test
from sigmabench.stats.sharpe import (
    SharpeEvidence,
    deflated_sharpe,
    deflated_sharpe_z,
    deflating_variance,
    expected_max_sharpe,
    min_track_record,
    probabilistic_sharpe,
    sharpe_evidence,
    sharpe_ratio,
)

if TYPE_CHECKING:
    from sigmabench.stats.splitters import CombinatorialPurgedCV, PurgedKFold

__all__ = [
    "MISSING_EVIDENCE",
    "BatteryConfig",
    "BettingTest",
    "Clause",
    "CombinatorialPurgedCV",
    "Comparison",
    "ConfidenceSet",
    "DieboldMariano",
    "PurgedKFold",
    "Runs",
    "SessionTest",
    "SharpeEvidence",
    "SharpeTest",
    "Summary",
    "all_pass",
    "benjamini_hochberg",
    "benjamini_yekutieli",
    "betting_test",
    "clause",
    "compare_to_incumbent",
    "deflated_sharpe",
    "deflated_sharpe_z",
    "deflating_variance",
    "diebold_mariano",
    "difference_z",
    "evaluate_gates",
    "expected_max_sharpe",
    "expected_shortfall",
    "interquartile_mean",
    "interval_score",
    "max_drawdown",
    "min_track_record",
    "model_confidence_set",
    "overfit_probability",
    "p_value_with_spells",
    "paired_differences",
    "paired_sharpe_test",
    "probabilistic_sharpe",
    "proportion_interval",
    "reality_check",
    "run_battery",
    "session_test",
    "sharpe_evidence",
    "sharpe_ratio",
    "sortino_ratio",
    "summarise",
    "superior_predictive_ability",
    "total_return",
    "uniqueness",
    "volatility",
]


def __getattr__(name: str) -> Any:
    # The splitters inherit from scikit-learn, which is slow to load.
    if name in ("CombinatorialPurgedCV", "PurgedKFold"):
        from sigmabench.stats import splitters

        return getattr(splitters, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

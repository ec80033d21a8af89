"""The evaluation battery over seeds or repeated runs, and the gates that read its report."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sigmabench.errors import BadInput
from sigmabench.stats import performance
from sigmabench.stats.clauses import Clause, all_pass, clause
from sigmabench.stats.incumbent import compare_to_incumbent
from sigmabench.stats.inputs import Floats, check_count, check_level, number_or_none
from sigmabench.stats.intervals import summarise
from sigmabench.stats.overfit import overfit_probability
from sigmabench.stats.runs import Runs
from sigmabench.stats.sharpe import sharpe_evidence, sharpe_ratio

FORMAT_VERSION = 1
MAX_RESAMPLES = 1_000_000
MAX_REGIMES = 100

Metrics = dict[str, float | None]


@dataclass(frozen=True)
class BatteryConfig:
    """How to measure, and the gates to pass. A gate set to None or False is off. Ratios are per period."""

    seed: int = 0
    resamples: int = 1000
    alpha: float = 0.05
    n_trials: int | None = None
    blocks: int = 16
    compound: bool = True

    min_dsr_probability: float | None = 0.95
    require_ci_positive: bool = True
    min_sharpe: float | None = None
    min_sortino: float | None = None
    min_total_return: float | None = None
    max_drawdown: float | None = None
    max_pbo: float | None = None
    min_regime_sharpe: float | None = None
    require_separated: bool | None = None  # None: whenever there is an incumbent
    min_ope_lower_bound: float | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is not None and number_or_none(value) is None:
                raise BadInput(f"{field.name} must be a finite number, not {value}")
        check_count(self.seed, "seed", 0)
        check_level(self.alpha, "alpha")
        if not 100 <= self.resamples <= MAX_RESAMPLES:
            raise BadInput(f"resamples must lie between 100 and {MAX_RESAMPLES:,}, not {self.resamples}")
        for name in "min_dsr_probability", "max_pbo":
            if not 0 <= (getattr(self, name) or 0) <= 1:
                raise BadInput(f"{name} must lie between 0 and 1, not {getattr(self, name)}")
        if (self.max_drawdown or 0) < 0:
            raise BadInput("max_drawdown is a positive size: 0.2 allows a fall of 20 %")

    def digest(self) -> str:
        """SHA-256 of the options that are not at their defaults, so a new option changes no old digest."""
        changed = {
            field.name: int(value) if value is not None and value == int(value) else number_or_none(value)
            for field in fields(self)
            if (value := getattr(self, field.name)) != field.default
        }
        return hashlib.sha256(json.dumps(changed, sort_keys=True).encode()).hexdigest()


def run_battery(
    returns: Runs | Mapping[Any, ArrayLike] | ArrayLike,
    config: BatteryConfig | None = None,
    *,
    incumbent: Runs | Mapping[Any, ArrayLike] | ArrayLike | None = None,
    ope_lower_bound: float | None = None,
) -> dict[str, Any]:
    """The report, as JSON values, with the gates' outcomes. All randomness comes from `config.seed`.

    `ope_lower_bound` is the low end of the caller's own off-policy estimate. It is reported as given.
    """
    config = config or BatteryConfig()
    runs = _as_runs(returns)
    series = runs.series()
    per_seed = [_metrics(values, config.compound) for values in series]
    sharpes = np.array([metrics["sharpe"] for metrics in per_seed], np.float64)
    best_seed = int(np.argmax(np.nan_to_num(sharpes, nan=-np.inf)))
    best = sharpe_evidence(series[best_seed], n_trials=config.n_trials, trial_sharpes=sharpes)
    shared = runs.returns[runs.shared()]
    blocks_that_fit = min(config.blocks, max(2, len(shared) - len(shared) % 2))
    # Separate streams, so that adding regimes or an incumbent moves no other figure.
    for_seeds, for_regimes, for_incumbent = np.random.default_rng(int(config.seed)).spawn(3)
    report: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "config_hash": config.digest(),
        "n_seeds": len(series),
        "per_seed": [
            {"seed": name, "n_periods": len(values), "metrics": metrics}
            for name, values, metrics in zip(runs.names, series, per_seed, strict=True)
        ],
        "aggregate": _aggregate(per_seed, config, for_seeds),
        "best": {"seed": None if best.sharpe is None else runs.names[best_seed], **best.to_dict()},
        "dsr_probability": best.deflated_sharpe,
        "pbo": overfit_probability(shared, blocks_that_fit),
        "regimes": _regimes(runs, config, for_regimes),
        "incumbent": None,
        "ope": None if ope_lower_bound is None else {"headline": {"lo": number_or_none(ope_lower_bound)}},
    }
    if incumbent is not None:
        report["incumbent"] = compare_to_incumbent(
            runs, _as_runs(incumbent), rng=for_incumbent, resamples=config.resamples, alpha=config.alpha
        ).to_dict()
    gates = evaluate_gates(report, config)
    return report | {"gates": [gate.to_dict() for gate in gates], "passed": all_pass(gates)}


def evaluate_gates(report: Mapping[str, Any], config: BatteryConfig) -> list[Clause]:
    """A clause for each gate that is on. A figure that the report lacks fails as `missing_evidence`."""

    def read(*keys: str) -> Any:
        value: Any = report
        for key in keys:
            value = value.get(key) if isinstance(value, Mapping) else None
        return value

    by_regime = [read("regimes", name, "aggregate", "sharpe", "point") for name in read("regimes") or ()]
    known = by_regime and all(number_or_none(value) is not None for value in by_regime)
    separate = read("incumbent") is not None if config.require_separated is None else config.require_separated
    least_total = 0 if config.require_ci_positive else None
    gates = (
        ("min_dsr_probability", read("dsr_probability"), ">=", config.min_dsr_probability),
        ("require_ci_positive", read("aggregate", "total_return", "lo"), ">", least_total),
        ("min_sharpe", read("aggregate", "sharpe", "point"), ">=", config.min_sharpe),
        ("min_sortino", read("aggregate", "sortino", "point"), ">=", config.min_sortino),
        ("min_total_return", read("aggregate", "total_return", "point"), ">=", config.min_total_return),
        ("max_drawdown", read("aggregate", "max_drawdown", "point"), "<=", config.max_drawdown),
        ("max_pbo", read("pbo"), "<=", config.max_pbo),
        ("min_regime_sharpe", min(by_regime) if known else None, ">=", config.min_regime_sharpe),
        ("require_separated", read("incumbent", "lo"), ">", 0 if separate else None),
        ("min_ope_lower_bound", read("ope", "headline", "lo"), ">=", config.min_ope_lower_bound),
    )
    return [clause(*gate) for gate in gates if gate[-1] is not None]


def _as_runs(returns: Runs | Mapping[Any, ArrayLike] | ArrayLike) -> Runs:
    return returns if isinstance(returns, Runs) else Runs.of(returns)


def _metrics(values: Floats, compound: bool) -> Metrics:
    return {
        "mean": performance.mean_return(values),
        "volatility": performance.volatility(values),
        "sharpe": sharpe_ratio(values),
        "sortino": performance.sortino_ratio(values),
        "total_return": performance.total_return(values, compound=compound),
        "max_drawdown": performance.max_drawdown(values, compound=compound),
    }


def _aggregate(per_seed: list[Metrics], config: BatteryConfig, rng: np.random.Generator) -> dict[str, Any]:
    summary = partial(summarise, rng=rng, resamples=config.resamples, alpha=config.alpha)
    columns = {name: np.array([seed[name] for seed in per_seed], np.float64) for name in per_seed[0]}
    return {name: summary(values).to_dict() for name, values in columns.items()}


def _regimes(runs: Runs, config: BatteryConfig, rng: np.random.Generator) -> dict[str, Any]:
    if runs.regimes is None:
        return {}
    names = np.unique(runs.regimes).tolist()
    if len(names) > MAX_REGIMES:
        raise BadInput(f"there are {len(names)} regimes, above the limit of {MAX_REGIMES}")
    report = {}
    for name in names:
        within = runs.regimes == name
        per_seed = [_metrics(values, config.compound) for values in runs.series(within)]
        report[name] = {"n_periods": int(within.sum()), "aggregate": _aggregate(per_seed, config, rng)}
    return report

"""`sigmabench stats`: the evaluation battery and its gates, on a file of returns."""

from pathlib import Path
from typing import Any

import click

from pipelines.cli.common import PATH, Output, cell, command, show_table

_SEEDS_SHOWN = 20


@click.command("stats")
@click.argument("returns", type=PATH)
@click.option("--column", "columns", multiple=True, help="A column of returns; repeatable. [default: all]")
@click.option("--incumbent", type=PATH, help="Returns that the candidate must beat.")
@click.option(
    "--trials", "n_trials", type=int, help="How many things were tried in all. [default: the seeds]"
)
@click.option(
    "--compound/--no-compound", default=None, help="Turn off for log returns or profits. [default: on]"
)
@click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="For dates such as 01/02/2026.")
@click.option("--seed", type=int, help="Seed of the bootstrap. [default: 0]")
@click.option("--resamples", type=int, help="Bootstrap resamples. [default: 1000]")
@click.option("--alpha", type=float, help="Intervals cover 1 − alpha. [default: 0.05]")
@click.option("--blocks", type=int, help="Most blocks for the overfit probability. [default: 16]")
@click.option(
    "--min-dsr-probability", type=float, help="Gate: the best seed's deflated Sharpe. [default: 0.95]"
)
@click.option(
    "--require-ci-positive/--no-require-ci-positive",
    default=None,
    help="Gate: total return's interval over seeds is above 0. [default: on]",
)
@click.option("--min-sharpe", type=float, help="Gate: mean Sharpe ratio, per period.")
@click.option("--min-sortino", type=float, help="Gate: mean Sortino ratio, per period.")
@click.option("--min-total-return", type=float, help="Gate: mean total return.")
@click.option("--max-drawdown", type=float, help="Gate: mean of the deepest falls, as 0.2 for 20 %.")
@click.option("--max-pbo", type=float, help="Gate: probability of backtest overfitting.")
@click.option("--min-regime-sharpe", type=float, help="Gate: mean Sharpe ratio in the weakest regime.")
@click.option(
    "--require-separated/--no-require-separated",
    default=None,
    help="Gate: the interval of the gain over the incumbent is above 0. [default: on with --incumbent]",
)
@click.option("--ope-lower-bound", type=float, help="The low end of your own off-policy estimate.")
@click.option("--min-ope-lower-bound", type=float, help="Gate: that bound. It fails if none is given.")
@command
def stats(
    returns: Path,
    columns: tuple[str, ...],
    incumbent: Path | None,
    date_order: str | None,
    ope_lower_bound: float | None,
    **options: Any,
) -> Output:
    """Run the evaluation battery and its gates on a CSV or Parquet file of returns.

    RETURNS has one column for each seed, or the columns seed and return. Columns named date (or period)
    and regime are optional. Exits 1 when a gate fails.
    """
    from sigmabench.stats import BatteryConfig, run_battery
    from sigmabench.stats.files import read_returns

    config = BatteryConfig(**{name: value for name, value in options.items() if value is not None})
    runs = read_returns(returns, columns=columns, compound=config.compound, date_order=date_order)
    rival = read_returns(incumbent, compound=config.compound, date_order=date_order) if incumbent else None
    report = run_battery(runs, config, incumbent=rival, ope_lower_bound=ope_lower_bound)
    return Output(report, lambda: _show(report, 1 - config.alpha), failed=not report["passed"])


def _show(report: dict[str, Any], confidence: float) -> None:
    def summary(figures: dict[str, Any]) -> dict[str, Any]:
        return {
            "mean": figures["point"],
            "interquartile mean": figures["iqm"],
            f"{100 * confidence:g} % low": figures["lo"],
            "high": figures["hi"],
        }

    seeds, best = report["per_seed"], report["best"]
    cut = f": the first {_SEEDS_SHOWN} of {len(seeds)}, all with --json" if len(seeds) > _SEEDS_SHOWN else ""
    rows = [{"seed": row["seed"], "periods": row["n_periods"], **row["metrics"]} for row in seeds]
    show_table(rows[:_SEEDS_SHOWN], title=f"Seeds (ratios are per period){cut}")
    rows = [{"metric": name, **summary(row)} for name, row in report["aggregate"].items()]
    show_table(rows, title="Over seeds")
    if report["regimes"]:
        rows = [
            {"regime": name, "periods": row["n_periods"], **summary(row["aggregate"]["sharpe"])}
            for name, row in report["regimes"].items()
        ]
        show_table(rows, title="Sharpe ratio by regime")
    luck = {
        "best seed": best["seed"],
        "trials": best["n_trials"],
        "probabilistic Sharpe": best["probabilistic_sharpe"],
        "deflated Sharpe": best["deflated_sharpe"],
        "minimum track record, periods": best["min_track_record"],
        "overfit probability": report["pbo"],
    }
    show_table([{"figure": name, "value": value} for name, value in luck.items()], title="Luck")
    if report["incumbent"]:
        show_table([report["incumbent"]], title="Gain per period over the incumbent")
    gates = [
        {
            "gate": gate["name"],
            "observed": gate["observed"],
            "needs": f"{gate['relation']} {cell(gate['threshold'])}",
            "passed": gate["passed"],
            "reason": gate["reason"],
        }
        for gate in report["gates"]
    ]
    show_table(gates, title="Gates")
    failed = [gate["gate"] for gate in gates if not gate["passed"]]
    if len(seeds) == 1 and "require_ci_positive" in failed:
        click.echo("One seed gives no interval. Add seeds, or pass --no-require-ci-positive.")
    if unrated := [row["seed"] for row in seeds if row["metrics"]["sharpe"] is None]:
        names = cell(unrated[:_SEEDS_SHOWN])
        click.echo(f"No Sharpe ratio, as the returns are too few or all but constant: {names}")
    click.echo("passed" if report["passed"] else f"failed: {', '.join(failed)}")

"""`sigmabench calibrate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipelines.cli.common import FILE, FOLDER, PATH, Output, command, open_home, show_table
from pipelines.progress import Progress
from sigmabench.errors import BadInput

if TYPE_CHECKING:
    from scoring.calibration.results import Measurement, PassRate

BUNDLE_WORLDS = 100


@click.command()
@click.argument("season", required=False)
@click.option("--task", "tasks", multiple=True, help="Only this task. May be repeated.")
@click.option(
    "--worlds", type=click.IntRange(1, 100_000), help="Fresh null worlds.  [default: 400; with a bundle, 100]"
)
@click.option("--bundle", type=PATH, help="Measure this bundle alone, in the sandbox.")
@click.option(
    "--bars",
    multiple=True,
    type=PATH,
    help="A file or folder of real minute bars, for null worlds made of them. May be repeated.",
)
@click.option("--seed", type=click.IntRange(0), default=0, help="Another number gives other worlds.")
@click.option("--again", is_flag=True, help="Drop the stored verdicts first, after changing a scorer's code.")
@click.option("--plots", type=FOLDER, help="Draw the results into this folder.")
@click.option("--save", type=FILE, help="Put the results into this file.")
@command
def calibrate(
    home: Path,
    season: str | None,
    tasks: tuple[str, ...],
    worlds: int | None,
    bundle: Path | None,
    bars: tuple[Path, ...],
    seed: int,
    again: bool,
    plots: Path | None,
    save: Path | None,
) -> Output:
    """Measure how often each task passes luck, and skill, over many simulated worlds.

    The worlds have the windows, contracts and costs of SEASON, or else of season 1. None of its data is read.
    Repeat the command to go on after a stop. It fails if luck passes a task too often.
    """
    from pipelines.service.calibration.bundle import calibrate_bundle
    from pipelines.service.calibration.tasks import run_calibration
    from pipelines.service.seasons.registry import open_season
    from scoring.calibration.plan import make_plan
    from scoring.calibration.results import WORLDS, read_file, save_file
    from sigmabench.markets.fx.simulate.seasons import template_season

    terms = open_season(open_home(home), season).season if season else template_season()
    if bundle:
        if bars or again or plots or save:
            raise BadInput("--bars, --again, --plots and --save do not go with --bundle")
        plan = make_plan(terms, tasks, worlds or BUNDLE_WORLDS, seed)
        row = calibrate_bundle(plan, bundle, terms.limits, Progress())
        return Output([row.model_dump(mode="json")], lambda: _show_bundle(row), failed=row.above_limit)

    plan = make_plan(terms, tasks, worlds or WORLDS, seed, bars)
    if save and save.exists():
        read_file(save)  # A file of something else is refused before the long run, and not after it.
    found = run_calibration(open_home(home), plan, again=again, progress=Progress())
    if save:
        save_file(save, found)
    if plots:
        from scoring.calibration.plots import save_plots

        save_plots(found, plots)
    rows = [row for measurement in found for row in measurement.rows]
    failed = any(row.above_limit for row in rows)
    return Output([row.model_dump(mode="json") for row in rows], lambda: _show(found), failed=failed)


def _rates(row: "PassRate") -> dict[str, Any]:
    return {
        "worlds": row.worlds,
        "passes": f"{row.pass_rate:.1%}",
        "95 % interval": "{:.1%} to {:.1%}".format(*row.interval),
        "published clauses alone": f"{row.published_rate:.0%}",
    }


def _show_bundle(row: "PassRate") -> None:
    show_table([{"task": row.task, "bundle": row.strategy} | _rates(row)], title="On simulated null worlds")
    for name, share in row.failed_clauses.items():
        click.echo(f"{name} failed it in {share:.0%} of the worlds.")
    if row.limit is None:
        click.echo(f"{row.task} can be forecast in a null world too, so these passes may be skill.")
    elif row.above_limit:
        click.echo(f"{row.task}: FAILED, as the bundle passes more than {row.limit:.0%}.")


def _show(found: Sequence["Measurement"]) -> None:
    rows = [row for measurement in found for row in measurement.rows]
    lucky = [
        {"task": row.task, "series": row.series, "strategy": row.strategy, "entrants tried": row.tried}
        | _rates(row)
        for row in rows
        if not row.skilled
    ]
    skilled = [
        {"task": row.task, "series": row.series, "effect": f"{row.knob} {row.effect:g}"}
        | {"net Sharpe ratio": row.sharpe and round(row.sharpe, 1)}
        | _rates(row)
        for row in rows
        if row.skilled
    ]
    show_table(lucky, title="The luckiest entrants without skill, on fresh simulated null worlds")
    show_table(skilled, title="Passes with skill, on simulated planted worlds")
    for measurement in found:
        _conclude(measurement)


def _conclude(found: "Measurement") -> None:
    from scoring.calibration.results import POWER

    luck, smallest = found.luck, found.smallest_found
    power = f"from {smallest.knob} {smallest.effect}" if smallest else "at no effect tried"
    skill = f"; skill passes {POWER:.0%} {power}" if found.curve else ""
    click.echo(f"{found.task}: luck passes {luck.pass_rate:.1%} ({luck.strategy}){skill}.")
    for row in found.rows:
        if row.above_limit:
            click.echo(
                f"{row.task}: FAILED, as {row.strategy} passes more than {row.limit:.0%} ({row.series})."
            )

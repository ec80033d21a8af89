"""`sigmabench calibrate`."""

from collections.abc import Sequence
from pathlib import Path

import click

from pipelines.cli.common import Output, command, show_table
from pipelines.progress import Progress
from scoring.calibration.results import LIMIT, POWER, WORLDS, Row, above_limit, summary


@click.command()
@click.option("--task", "tasks", multiple=True, help="Only this task. May be repeated.")
@click.option(
    "--worlds", type=click.IntRange(1, 100_000), default=WORLDS, show_default=True, help="Null worlds."
)
@click.option("--again", is_flag=True, help="Drop the stored verdicts first, after changing a scorer's code.")
@click.option(
    "--plots", type=click.Path(file_okay=False, path_type=Path), help="Draw the results into this folder."
)
@command
def calibrate(home: Path, tasks: tuple[str, ...], worlds: int, again: bool, plots: Path | None) -> Output:
    """Measure how often each task passes luck, and skill, over many simulated worlds.

    Repeat the command to go on after a stop. It fails if luck passes a task too often.
    """
    from pipelines.service.calibration import run_calibration
    from sigmabench.home import Home

    rows = run_calibration(Home(home), tasks, worlds, again=again, progress=Progress())
    if plots:
        from scoring.calibration.plots import save_plots

        save_plots(rows, plots)
    return Output(rows, lambda: _show(rows), failed=any(map(above_limit, rows)))


def _rates(row: Row) -> Row:
    low, high = row["interval"]
    return {
        "worlds": row["worlds"],
        "published clauses": f"{row['published_rate']:.1%}",
        "with guards": f"{row['pass_rate']:.1%}",
        "95 % interval": f"{low:.1%} to {high:.1%}",
    }


def _show(rows: Sequence[Row]) -> None:
    def table(title: str, skilled: bool, *columns: str) -> None:
        shown = [row for row in rows if row["skilled"] == skilled]
        show_table([{name: row[name] for name in columns} | _rates(row) for row in shown], title=title)

    table("Passes without skill, on simulated null worlds", False, "task", "strategy")
    table("Passes with skill, on simulated planted worlds", True, "task", "strategy", "knob", "effect")
    for found in summary(rows):
        effect = found["smallest_effect"]
        power = "at no effect tried" if effect is None else f"from {found['knob']} {effect}"
        click.echo(
            f"{found['task']}: luck passes at most {found['pass_rate']:.1%} ({found['strategy']}); "
            f"skill passes {POWER:.0%} {power}."
        )
        for strategy in found["above_limit"]:
            click.echo(f"{found['task']}: FAILED, as {strategy} passes more than {LIMIT:.0%}.")


COMMANDS = [calibrate]

"""The auditor's commands. They read the home and change nothing in it."""

from pathlib import Path
from typing import Any

import click

from pipelines.cli.common import Output, cell, command, printable, show, show_table
from pipelines.progress import Progress

_LONGEST_DETAIL = 24


@click.group("audit")
def group() -> None:
    """Check a season's record, without Dagster and without changing it."""


@group.command()
@click.argument("season")
@click.option("--digest", "digests", multiple=True, help="The freeze digest, or a published head hash.")
@click.option("--head", "heads", multiple=True, help="A head hash that close or release printed.")
@click.option("--rebuild", is_flag=True, help="Also make tapes, bars, fits and baselines again.")
@command
def verify(
    home: Path, season: str, digests: tuple[str, ...], heads: tuple[str, ...], rebuild: bool
) -> Output:
    """Recompute every hash, the ledger's chain and every scorecard. Exits 1 and names what differs."""
    from pipelines.service.audit.verify import verify_season

    found = verify_season(home, season, digests=digests, heads=heads, rebuild=rebuild, progress=Progress())
    return Output(found, lambda: _print_findings(found), failed=not found["verified"])


def _print_findings(found: dict[str, Any]) -> None:
    show({name: found[name] for name in ("season", "state", "digest", "head", "checked")})
    for amendment in found["amendments"]:
        late = ", AFTER the given head" * bool(amendment["after_head"])
        heading = f"amendment {amendment['number']} ({amendment['time']}{late}): {amendment['reason']}"
        click.echo(printable(heading))
        show_table(amendment["changed_verdicts"], title="changed verdicts")
    for note in found["notes"]:
        click.echo(f"note: {printable(note)}")
    for fault in found["faults"]:
        click.echo(printable(f"FAULT {fault['what']}: {fault['problem']}"))
    verdict = "verified" if found["verified"] else f"NOT verified; faults: {len(found['faults'])}"
    unchecked = f"; not checked: {'; '.join(found['unchecked'])}" if found["unchecked"] else ""
    click.echo(printable(verdict + unchecked))


@group.command()
@click.argument("run")
@click.option("--evaluation", metavar="TRIAL|final", help="Only this trial, or the final.")
@command
def reproduce(home: Path, run: str, evaluation: str | None) -> Output:
    """Replay a run's bundles in the sandbox. Exits 1 if any answer differs from the stored one."""
    from pipelines.service.audit.runs import reproduce_run

    found = reproduce_run(home, run, evaluation, Progress())
    return Output(found, failed=not found["reproduced"])


@group.command()
@click.argument("run")
@command
def timeline(home: Path, run: str) -> Output:
    """List a run's events, and the season's, from the ledger."""
    from pipelines.service.audit.runs import run_timeline

    events = run_timeline(home, run)

    def brief(value: Any) -> str:
        text = cell(value)
        return f"{text[:12]}…" if len(text) > _LONGEST_DETAIL and text.isalnum() else text

    rows = [
        event | {"data": {name: brief(value) for name, value in event["data"].items() if value is not None}}
        for event in events
    ]
    return Output(events, lambda: show_table(rows, ("seq", "time", "kind", "data"), title=run))

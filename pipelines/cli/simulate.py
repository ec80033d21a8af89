"""`sigmabench simulate`."""

from pathlib import Path
from typing import Any

import click

from pipelines.cli.common import FOLDER, PATH, command
from sigmabench.errors import BadInput

_OWN_OPTIONS = {"fx": ("from_bars", "timezone", "stamped"), "stocks": ("stocks", "datasets")}


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.argument("more_bars", metavar="", nargs=-1, type=PATH)
@click.option("--market", type=click.Choice(["fx", "stocks"]), default="fx", show_default=True)
@click.option("--seed", type=int, help="Make the same files every time. The season is then a rehearsal.")
@click.option("--size", type=click.Choice(["tiny", "demo", "full"]), default="demo", show_default=True)
@click.option("--sessions", type=int, help="Sessions in all three windows together.")
@click.option(
    "--world", type=click.Choice(["planted", "realistic", "null"]), default="planted", show_default=True
)
@click.option(
    "--null-share",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="Add a null twin, to which this share of the runs is assigned in secret.",
)
@click.option(
    "--from-bars", metavar="FILE...", multiple=True, type=PATH, help="Follow these real minute bars."
)
@click.option("--timezone", help="The zone of the bars' times, if the daily break does not show UTC.")
@click.option(
    "--stamped",
    type=click.Choice(["start", "end"]),
    help="The end of its minute at which a bar is stamped, if the daily break does not show it.",
)
@click.option("--stocks", type=int, help="The number of stocks, if not that of the size.")
@click.option("--datasets", metavar="NAME,...", help="Stock datasets beside daily bars: some, or `all`.")
@click.option("--task", "tasks", multiple=True, help="Offer only this task. It can be repeated.")
@command
def simulate(
    folder: Path, more_bars: tuple[Path, ...], market: str, tasks: tuple[str, ...], **options: Any
) -> dict[str, Any]:
    """Write simulated vendor files and DIR/season.toml."""
    from rich.console import Console
    from rich.progress import Progress

    from assets.markets.registry import get_market
    from sigmabench.markets.stocks.sources import DATASETS
    from sigmabench.registry import get_task
    from sigmabench.season import WINDOWS
    from sigmabench.season.file import load_season

    # A click option takes one value, so the files after the first arrive as arguments.
    if more_bars and not options["from_bars"]:
        raise BadInput(f"unexpected argument {more_bars[0]}; files of minute bars follow --from-bars")
    options["from_bars"] += more_bars
    if names := options["datasets"]:
        options["datasets"] = DATASETS if names == "all" else tuple(map(str.strip, names.split(",")))
    for owner, own in _OWN_OPTIONS.items():
        for name in own:
            if options[name] in (None, ()):
                del options[name]
            elif owner != market:
                raise BadInput(f"--{name.replace('_', '-')} is for --market {owner}")
    chosen = [get_task(name) for name in tasks]
    if others := [task.name for task in chosen if get_market(task.market).season_market != market]:
        raise BadInput(f"--task: {others[0]} is no task of --market {market}")
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        sessions = bar.add_task("Simulating sessions", total=None)
        path = get_market(market).simulate(
            folder, progress=lambda done, total: bar.update(sessions, completed=done, total=total), **options
        )
    if chosen:
        from pipelines.service.seasons.registry import narrow_season

        narrow_season(path, [task.name for task in chosen])
    season = load_season(path)
    return {
        "season_file": str(path),
        "season": season.name,
        "data": season.label,
        **season.outline(),
        "sessions": {window: len(season.sessions(window)) for window in WINDOWS},
    }

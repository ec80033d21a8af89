"""`sigmabench data`: look into vendor files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import click

from pipelines.cli.common import PATH, Output, cell, command, printable, show, show_table
from sigmabench.errors import BadInput

SHOWN_SYMBOLS = 12
Inspect: TypeAlias = Callable[[Path], dict[str, Any]]
_SHOWN_COUNTS = ("daily", "trades", "quotes", "orders", "spells", "minute_bars", "daily_values", "volume")


@click.group()
def data() -> None:
    """Look into vendor files."""


@data.command()
@click.argument("files", nargs=-1, required=True, type=PATH, metavar="FILE...")
@click.option("--timezone", metavar="TZ", help="The zone of times that name none, such as UTC.")
@click.option("--column", "columns", multiple=True, metavar="ROLE=NAME", help="A column, such as price=Px.")
@click.option("--header", metavar="NAME,...", help="The column names of a file that has none.")
@click.option("--sides", metavar="BUY,SELL[,UNKNOWN...]", help="The file's codes for the aggressor's side.")
@click.option("--only", type=click.Choice(["trades", "quotes"]), help="What to read of a table with both.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="For dates such as 01/02/2026.")
@click.option("--market", type=click.Choice(["fx", "stocks"]), default="fx", show_default=True)
@command
def inspect(files: tuple[Path, ...], columns: tuple[str, ...], market: str, **options: str | None) -> Output:
    """Count the trades, quotes, bars and daily values in files or folders.

    Each file is counted whole, before any contract or calendar filter.
    """
    from sigmabench.markets.fx.readers.inspection import plain_count

    inspect_file, counts = (_stock_reader if market == "stocks" else _fx_reader)(_source(columns, options))
    found, passed_over = _inspect_all(files, inspect_file)
    total: dict[str, Any] = {name: plain_count(sum(file[name] for file in found)) for name in counts}
    total["first"] = min((file["first"] for file in found if file["first"]), default=None)
    total["last"] = max((file["last"] for file in found if file["last"]), default=None)
    total["symbols"] = sorted({symbol for file in found for symbol in file["symbols"]})
    return Output(
        total | {"files": found, "passed_over": passed_over}, lambda: _show(total, found, passed_over)
    )


def _fx_reader(values: dict[str, Any]) -> tuple[Inspect, tuple[str, ...]]:
    from sigmabench.markets.fx.readers.inspection import COUNTS, inspect_file
    from sigmabench.markets.fx.sources import Source
    from sigmabench.settings import validated

    return partial(inspect_file, source=validated(Source, values, "options")), COUNTS


def _stock_reader(values: dict[str, Any]) -> tuple[Inspect, tuple[str, ...]]:
    """Symbols are spelt by the template's boards."""
    from sigmabench.markets.stocks.readers.inspection import COUNTS, inspect_file
    from sigmabench.markets.stocks.settings import TEMPLATE, StockSeason
    from sigmabench.markets.stocks.sources import StockSource
    from sigmabench.season.file import load_season
    from sigmabench.settings import validated

    settings = load_season(TEMPLATE).model_dump()
    settings["calendar"]["timezone"] = values.pop("timezone", settings["calendar"]["timezone"])
    source, season = validated(StockSource, values, "options"), validated(StockSeason, settings, "options")
    return partial(inspect_file, source=source, season=season), COUNTS


def _source(columns: tuple[str, ...], options: dict[str, str | None]) -> dict[str, Any]:
    values: dict[str, Any] = {name: value for name, value in options.items() if value}
    if "header" in values:
        values["header"] = values["header"].split(",")
    if "sides" in values:
        if len(codes := values["sides"].split(",")) < 2:
            raise BadInput("--sides: give the code for a buyer and then for a seller, such as B,S")
        values["sides"] = {"buy": codes[0], "sell": codes[1], "unknown": codes[2:]}
    if not all("=" in column for column in columns):
        raise BadInput("--column: write ROLE=NAME, such as price=Px")
    values["columns"] = dict(column.split("=", 1) for column in columns)
    return values | {"path": "."}


def _inspect_all(given: tuple[Path, ...], inspect_file: Inspect) -> tuple[list[dict[str, Any]], list[str]]:
    from sigmabench.markets.faults import OtherData
    from sigmabench.markets.vendor_files import data_files, is_data

    found, passed_over = [], []
    for path in given:
        if path.is_file() and not is_data(path.name) and len(given) > 1:
            passed_over.append(f"{path}: not a data file")
            continue
        for file in data_files(path):
            try:
                found.append(inspect_file(file))
            except OtherData as error:
                if file == path:
                    raise
                passed_over.append(str(error))
    if not found:
        raise BadInput("\n".join(passed_over) or f"{given[0]}: holds no data files")
    return found, passed_over


def _show(total: dict[str, Any], found: list[dict[str, Any]], passed_over: list[str]) -> None:
    rows = [file | {"file": Path(file["file"]).name} for file in found]
    counts = [name for name in _SHOWN_COUNTS if total.get(name)]
    show_table(rows, ["file", "format", *counts])
    symbols = total["symbols"]
    more = f" and {len(symbols) - SHOWN_SYMBOLS:,} more" if len(symbols) > SHOWN_SYMBOLS else ""
    shown = total | {"symbols": cell(symbols[:SHOWN_SYMBOLS]) + more}
    show({name: value for name, value in shown.items() if value or name == "records"})
    for message in passed_over:
        click.echo(f"passed over {printable(message)}")

"""What every command shares: `--json`, `--home`, exit codes and printing."""

import functools
import inspect
import json
import os
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sigmabench.errors import PlatformFault, SigmabenchError, machine_fault
from sigmabench.private import default_home

if TYPE_CHECKING:
    from sigmabench.home import Home

PATH = click.Path(path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


@dataclass(frozen=True)
class Output:
    """A command's result: one JSON value, how people see it, and whether its check failed."""

    value: Any
    show: Callable[[], None] | None = None
    failed: bool = False


def command(function: Callable[..., Any]) -> Callable[..., None]:
    """Wrap a function that returns a JSON value or an `Output`. It gets `home` if it asks for it."""
    wants_home = "home" in inspect.signature(function).parameters

    @click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
    @click.option("--home", type=PATH, help="The home folder [SIGMABENCH_HOME].")
    @functools.wraps(function)
    def wrapper(as_json: bool, home: Path | None, **arguments: Any) -> None:
        if wants_home:
            arguments["home"] = _home_folder(home)
        try:
            result = function(**arguments)
        except SigmabenchError as error:
            _fail(str(error), error.exit_code, as_json)
        except (click.ClickException, click.Abort):
            raise
        except Exception as error:
            if cause := machine_fault(error):
                _fail(cause, PlatformFault.exit_code, as_json)
            traceback.print_exc()
            _fail(f"platform fault: {type(error).__name__}", PlatformFault.exit_code, as_json)
        output = result if isinstance(result, Output) else Output(result)
        if as_json:
            click.echo(json.dumps(output.value, default=str, allow_nan=False))
        elif output.show:
            output.show()
        else:
            show(output.value)
        sys.exit(int(output.failed))

    return wrapper


def _home_folder(given: Path | None) -> Path:
    on_group = click.get_current_context().find_root().params.get("home")
    folder = (given or on_group or default_home()).expanduser().resolve()
    # Dagster's child processes find the same home through the environment.
    os.environ["SIGMABENCH_HOME"] = str(folder)
    return folder


def open_home(folder: Path) -> "Home":
    from sigmabench.home import Home

    return Home(folder)


def _fail(message: str, exit_code: int, as_json: bool) -> None:
    click.echo(f"error: {printable(message)}", err=True)
    if as_json:
        click.echo(json.dumps({"error": message, "exit_code": exit_code}))
    sys.exit(exit_code)


def printable(text: str) -> str:
    """Escape control characters, so that users' text cannot drive the terminal."""
    return "".join(c if c.isprintable() or c in "\n\t" else repr(c)[1:-1] for c in text)


def cell(value: Any) -> str:
    if value is None:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, Mapping):
        return ", ".join(f"{cell(key)}: {cell(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(cell, value)) or "none"
    return printable(str(value))


def show_table(rows: Sequence[Mapping[str, Any]], columns: Sequence[str] = (), title: str = "") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    if not rows:
        click.echo(f"{printable(title)}: none" if title else "none")
        return
    columns = columns or list(dict.fromkeys(name for row in rows for name in row))
    table = Table(title=Text(printable(title)) if title else None, title_justify="left", box=box.SIMPLE_HEAD)
    for column in columns:
        table.add_column(Text(printable(column)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(cell(row.get(column))) for column in columns))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


def show(value: Any) -> None:
    """Print a list of records as a table, and a record as one field a line."""
    if isinstance(value, list):
        show_table(value)
        return
    for key, item in value.items():
        if isinstance(item, list) and item and isinstance(item[0], Mapping):
            show_table(item, title=key.replace("_", " "))
        else:
            click.echo(f"{key.replace('_', ' ')}: {cell(item)}")

"""Progress bars on stderr."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Progress:
    """One bar at a time. Away from a terminal, each stage leaves a single line when it ends."""

    def __init__(self, *, shown: bool = True) -> None:
        self._shown = shown
        self._bar: Any = None

    @contextmanager
    def stage(self, name: str, total: int) -> Iterator[None]:
        if not self._shown or not total:
            yield
            return
        from rich import progress
        from rich.console import Console

        columns = (
            progress.TextColumn("{task.description:<36}", markup=False),
            progress.BarColumn(30),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.fields[latest]}", style="dim", markup=False),
        )
        with progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
            self._bar = bar, bar.add_task(name, total=total, latest="")
            try:
                yield
                # What turned out to be unchanged is done too.
                bar.update(self._bar[1], completed=bar.tasks[0].total, latest="")
            finally:
                self._bar = None

    def advance(self, latest: str = "") -> None:
        if self._bar:
            bar, task = self._bar
            bar.update(task, advance=1, latest=latest)

    def update(self, done: int, total: int) -> None:
        if self._bar:
            bar, task = self._bar
            bar.update(task, completed=done, total=total)


SILENT = Progress(shown=False)

"""Waiting for work. Where no server dispatches, the waiting commands take the lease in turns."""

import math
import secrets
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from pipelines.progress import SILENT, Progress
from pipelines.queue.attempts import fault_file
from pipelines.queue.backlog import Backlog
from pipelines.queue.dispatcher import LEASE, POLL_SECONDS, dispatch, open_workers, poll_seconds
from pipelines.queue.work import TRIALS, Work
from pipelines.workers import worth_workers
from sigmabench.errors import PlatformFault, Refused, TimedOut
from sigmabench.home import Home
from sigmabench.records.files import write_text
from sigmabench.records.state import FINAL

_LONGEST_PAUSE_SECONDS = 2


def _pause_after(waited: float) -> float:
    """Twenty that wait long would take a core if they kept polling as they do at first."""
    return min(max(waited / 50, POLL_SECONDS), _LONGEST_PAUSE_SECONDS)


def wait_until(condition: Callable[[], object]) -> None:
    began = time.monotonic()
    while not condition():
        time.sleep(_pause_after(time.monotonic() - began))


def wait_for(
    home: Home,
    runs: Collection[str],
    wanted: Callable[[Work], bool],
    progress: Progress = SILENT,
    *,
    within_dagster: bool = False,
    seconds: float = math.inf,
) -> dict[str, str]:
    """Wait until the wanted work of these runs is done. Returns why the rest must wait, by its id.

    After `seconds` it raises `TimedOut`. What this command was working on is left to the next dispatcher.
    """
    backlog, seen, runs, began = Backlog(home), dict[str, Work](), set(runs), time.monotonic()
    # Work in this very process could not be broken off.
    in_process = not within_dagster and math.isinf(seconds) and not worth_workers(len(runs))
    folder = home.root / "waiting"
    with _announced(folder, runs), closing(open_workers(home, in_process=in_process)) as workers:
        while True:
            with home.ledger.lease(LEASE, wait=False) as held:
                pending = backlog.update(_announced_runs(folder) if held else runs)
                left = [work for work in pending if work.run in runs and wanted(work)]
                if (can_go_on := not all(map(backlog.why_waiting, left))) and held:
                    dispatch(backlog, workers, lambda w: w.run in runs and (w.queue == TRIALS or wanted(w)))
            seen |= {work.id: work for work in left}
            if not (can_go_on or workers.busy):
                break
            if (waited := time.monotonic() - began) >= seconds and can_go_on:
                raise TimedOut(seconds)
            progress.update(len(seen) - len(left), len(seen))
            # A command with workers must keep them fed.
            pause = 0 if workers.busy else min(_pause_after(waited), seconds - waited)
            workers.wait(max(poll_seconds(home), pause))
    _raise_faults(home, [work for work in seen.values() if fault_file(home, work).exists()])
    return {work.id: why for work in left if (why := backlog.why_waiting(work))}


@contextmanager
def _announced(folder: Path, runs: Collection[str]) -> Iterator[None]:
    """Tell the other commands what this one waits for. The lock shows them that it is alive."""
    with FileLock(lock := folder / f"{secrets.token_hex(8)}.lock"):
        write_text(lock.with_suffix(".runs"), "\n".join(runs))
        yield
        lock.with_suffix(".runs").unlink()
    lock.unlink(missing_ok=True)


def _announced_runs(folder: Path) -> set[str]:
    runs = set()
    for listing in folder.glob("*.runs"):
        try:
            with FileLock(listing.with_suffix(".lock"), blocking=False):
                listing.unlink(missing_ok=True)
        except Timeout:
            with suppress(FileNotFoundError):
                runs.update(listing.read_text().split())
    return runs


def _raise_faults(home: Home, given_up: list[Work]) -> None:
    lines, paused = [], False
    for work in given_up:
        lines.append(f"{work.id}: {fault_file(home, work).read_text()}")
        if home.season(work.season).run(work.run).paused:
            paused, command = True, f"backfill {work.season} --run" if work.name == FINAL else "run resume"
            lines.append(f"Nothing is charged for it. Go on with `sigmabench {command} {work.run}`.")
    if lines:
        raise (PlatformFault if paused else Refused)("\n".join(lines))

"""A simulated season on disk: vendor files, a secret and a season file, as an organizer would have them."""

import datetime as dt
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeAlias

from sigmabench.keys import new_secret
from sigmabench.market.calendar import Session
from sigmabench.market.tape import Ticks
from sigmabench.records.files import write_secret, write_text
from sigmabench.season import dump_season
from sigmabench.simulate import minutes
from sigmabench.simulate.bloomberg import write_daily
from sigmabench.simulate.dbn_files import Instrument, MinuteBars, utc_day, write_minute_bars, write_ticks
from sigmabench.simulate.listing import listed
from sigmabench.simulate.seasons import changed, template_season
from sigmabench.simulate.simulator import Simulator, secret_of
from sigmabench.simulate.world import PLANTED, SIZES, World

Progress: TypeAlias = Callable[[int, int], None]
"""Told the sessions written so far, and their total."""
Listing: TypeAlias = list[tuple[Instrument, Ticks]]
WRITERS = 2


def write_sessions(
    folder: Path, sessions: Sequence[Session], draw: Callable[[dt.date], Listing], written: Callable[[], None]
) -> list[MinuteBars]:
    """Draw sessions in turn while threads write their UTC days, and return their minute bars."""
    days = [
        {utc_day(time) for part in session.segments for time in (part.open, part.close - 1)}
        for session in sessions
    ]
    bars: list[MinuteBars] = []
    waiting: dict[dt.date, Listing] = {}
    with ThreadPoolExecutor(WRITERS) as pool:
        writing: list[Any] = []
        for session, own, later in zip(sessions, days, [*days[1:], set()], strict=True):
            listing = draw(session.date)
            bars += [minutes.summed(instrument, ticks.trades) for instrument, ticks in listing]
            for day in own:
                waiting.setdefault(day, []).extend(listing)
            for day in sorted(own - later):
                # Drawing waits for the writers, so that only a few sessions are ever in memory.
                while len(writing) >= WRITERS:
                    writing.pop(0).result()
                writing.append(pool.submit(write_ticks, folder, day, waiting.pop(day)))
            written()
        for job in writing:
            job.result()
    return bars


def _write_world(folder: Path, simulator: Simulator, written: Callable[[], None]) -> None:
    def draw(day: dt.date) -> Listing:
        return listed(simulator.stage, day, simulator.chapter(day).draw_tape(day))

    sessions = [session for chapter in simulator.chapters.values() for session in chapter.sessions]
    bars = write_sessions(folder / "ticks", sessions, draw, written)
    write_minute_bars(folder / "minute-bars", list(minutes.before_train(simulator.chapters["train"])))
    write_minute_bars(folder / "minute-bars", bars)
    write_daily(folder / "daily", simulator.daily(list(simulator.season.windows.spans)[-1]))


def _sources(root: str) -> dict[str, Any]:
    return {
        kind: [{"path": f"{root}/{kind.replace('_', '-')}"}] for kind in ("ticks", "minute_bars", "daily")
    }


def write_simulation(
    folder: Path,
    *,
    seed: int | None = None,
    size: str = "demo",
    sessions: int | None = None,
    world: World = PLANTED,
    from_bars: Sequence[Path] = (),
    name: str | None = None,
    progress: Progress | None = None,
) -> Path:
    """Write a season into a folder, and return the path of its season file."""
    secret = new_secret() if seed is None else secret_of(seed)
    season = changed(template_season(sessions or SIZES[size].sessions), name=name or folder.resolve().name)
    simulator = Simulator(world, seed=secret if seed is None else seed, size=size, season=season)
    total, done = sum(len(chapter.sessions) for chapter in simulator.chapters.values()), 0

    def written() -> None:
        nonlocal done
        done += 1
        if progress:
            progress(done, total)

    _write_world(folder / "vendor", simulator, written)
    write_secret(folder / "secret", secret.hex() + "\n")
    write_text(
        folder / "season.toml",
        dump_season(changed(simulator.season, data=_sources("vendor") | {"secret": "secret"})),
    )
    return folder / "season.toml"

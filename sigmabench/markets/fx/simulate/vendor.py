"""A simulated season on disk: vendor files, a secret and a season file, as an organizer would have them."""

import datetime as dt
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from sigmabench.errors import BadInput
from sigmabench.keys import derive, generator, new_secret, secret_of
from sigmabench.markets.fx.calendar import Calendar
from sigmabench.markets.fx.simulate import dbn_files
from sigmabench.markets.fx.simulate.bloomberg import write_daily
from sigmabench.markets.fx.simulate.dbn_files import Instrument, Listing, write_ticks
from sigmabench.markets.fx.simulate.intraday import Setup
from sigmabench.markets.fx.simulate.minutes import BarHistory
from sigmabench.markets.fx.simulate.seasons import changed, check_sessions, template_season
from sigmabench.markets.fx.simulate.simulator import Simulator
from sigmabench.markets.fx.simulate.world import PLANTED, World, size_named
from sigmabench.markets.fx.tape import ContractTape, Quotes, SessionTape, Trades, minute_bars
from sigmabench.markets.fx.vendor import KINDS
from sigmabench.markets.simulated_files import OWN, SECRET_FILE, TWIN, Progress, counter, name_of, publish
from sigmabench.season.sessions import DAY, Session, utc_day

WRITERS = 2
OVERLAP = 4 * DAY
THINNING = 5


def _shadow(ticks: ContractTape, offset: int) -> ContractTape:
    """A quieter market at a fixed distance from the front one."""
    trades, quotes = ticks.trades, ticks.quotes
    trades = Trades._make(column[::THINNING].copy() for column in trades)
    # Depth is updated less often, but every move of the price is followed.
    shown = np.ones(len(quotes.ts), bool)
    shown[1:] = (quotes.bid[1:] != quotes.bid[:-1]) | (quotes.ask[1:] != quotes.ask[:-1])
    shown[::THINNING] = True
    quotes = Quotes._make(column[shown] for column in quotes)
    quotes = quotes._replace(bid=quotes.bid + offset, ask=quotes.ask + offset)
    return ContractTape(trades._replace(price=trades.price + offset), quotes)


def listed(setup: Setup, day: dt.date, tape: SessionTape) -> Listing:
    """The instruments that trade in a session: the front contracts and, around a roll, their neighbours."""
    calendar, instruments = setup.calendar, []
    for contract in setup.season.contracts:
        front, ticks = calendar.front(contract, day), tape[contract.name]
        instruments.append((Instrument(contract, *front), ticks))
        near = {calendar.front(contract, day - OVERLAP), calendar.front(contract, day + OVERLAP)}
        for month in near - {front}:
            if day <= calendar.expiry(contract, *month):
                basis = setup.premium(contract, day, month) / setup.premium(contract, day) - 1
                offset = round(ticks.quotes.bid[0] * basis / contract.tick_units) * contract.tick_units
                instruments.append((Instrument(contract, *month), _shadow(ticks, offset)))
    return instruments


def _by_month(sessions: Sequence[Session]) -> list[list[Session]]:
    return [list(month) for _, month in groupby(sessions, lambda session: session.date.replace(day=1))]


def _write_sessions(
    folder: Path, sessions: Sequence[Session], draw: Callable[[dt.date], Listing], written: Callable[[], None]
) -> None:
    """Draw the sessions in turn while threads write their UTC days."""
    days = {
        s: {utc_day(time) for part in s.segments for time in (part.open, part.close - 1)} for s in sessions
    }
    last_on = {day: session for session in sessions for day in days[session]}
    waiting: dict[dt.date, Listing] = {}
    writing: list[Future[None]] = []
    with ThreadPoolExecutor(WRITERS) as pool:
        for month in _by_month(sessions):
            bars: dbn_files.ListedBars = []
            for session in month:
                listing = draw(session.date)
                bars += [(instrument, minute_bars(ticks.trades)) for instrument, ticks in listing]
                for day in sorted(days[session]):
                    waiting.setdefault(day, []).extend(listing)
                    if last_on[day] == session:
                        # Drawing waits for the writers, so that only a few sessions are ever in memory.
                        if len(writing) == WRITERS:
                            writing.pop(0).result()
                        writing.append(pool.submit(write_ticks, folder / "ticks", day, waiting.pop(day)))
                written()
            dbn_files.write_minute_bars(folder / "minute-bars", bars)
        for job in writing:
            job.result()


def _write_world(folder: Path, simulator: Simulator, written: Callable[[], None]) -> None:
    def draw(day: dt.date) -> Listing:
        return listed(simulator.setup, day, simulator.window_draw(day).draw_tape(day))

    _write_sessions(folder, simulator.sessions, draw, written)
    history = BarHistory(simulator.window_draws["train"])
    for month in _by_month(history.sessions):
        bars = [each for session in month for each in history.bars(session)]
        dbn_files.write_minute_bars(folder / "minute-bars", bars)
    write_daily(folder / "daily", simulator.daily("forward"))


def _sources(root: str, kinds: Sequence[str] = KINDS) -> dict[str, Any]:
    return {kind: [{"path": f"{root}/{kind.replace('_', '-')}"}] for kind in kinds}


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
    null_share: float | None = None,
    timezone: str | None = None,
    stamped: str | None = None,
) -> Path:
    """Write a season into a folder, and return the path of its season file.

    `null_share` adds a null twin for that share of the runs. `timezone` and `stamped` describe `from_bars`.
    """
    secret, name = new_secret() if seed is None else secret_of(seed), name or name_of(folder)
    scale = size_named(size)
    check_sessions(sessions)
    if from_bars:
        from sigmabench.markets.fx.simulate.real_bars import read_bars, ticks_from_bars

        if world != PLANTED or null_share is not None:
            raise BadInput("prices from real bars have no planted effects and no null world; use a placebo")
        season, bars = read_bars(from_bars, timezone=timezone, stamped=stamped, sessions=sessions)
        data = _sources(OWN, ("ticks", "minute_bars")) | {"secret": SECRET_FILE}
        season = changed(season, name=name, data=data)
        calendar, parts = Calendar(season), bars.partition_by("session", as_dict=True)
        played = [calendar.session(day) for day in calendar.owners]

        def draw(day: dt.date) -> Listing:
            rng = generator(secret, "bars", day)
            drawn = ticks_from_bars(rng, season.contracts, parts[day,], scale.idle_quotes)
            return [(Instrument(c, *calendar.front(c, day)), ticks) for c, ticks in drawn.items()]

        def write(draft: Path) -> None:
            _write_sessions(draft / OWN, played, draw, counter(progress, len(played)))

        return publish(folder, season, f"size {size}, following real minute bars", secret, write)

    data = _sources(OWN) | {"secret": SECRET_FILE}
    season = changed(template_season(sessions or scale.sessions), name=name, data=data)
    worlds = {OWN: Simulator(world, seed=secret if seed is None else seed, size=size, season=season)}
    season = worlds[OWN].season
    if null_share is not None:
        if world == world.without_edge():
            raise BadInput("a null twin needs a planted world beside it")
        season = changed(season, twin={"share": null_share, "data": _sources(TWIN)})
        worlds[TWIN] = Simulator(world.without_edge(), seed=derive(secret, TWIN), size=size, season=season)

    def write_worlds(draft: Path) -> None:
        written = counter(progress, sum(len(simulator.sessions) for simulator in worlds.values()))
        for root, simulator in worlds.items():
            _write_world(draft / root, simulator, written)

    return publish(folder, season, f"size {size}, {world}", secret, write_worlds)

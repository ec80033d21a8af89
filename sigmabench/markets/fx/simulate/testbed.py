"""The worlds in which FX tasks are measured: draws of the simulator, or of real bars with random signs."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sigmabench.errors import BadInput
from sigmabench.markets.fx.costs import FuturesCosts
from sigmabench.markets.fx.series import MINUTE_BARS
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.simulate import NULL, PLANTED, REALISTIC, SIZES, Simulator, World
from sigmabench.markets.fx.simulate.facts import FACTS
from sigmabench.markets.fx.simulate.minutes import BarHistory
from sigmabench.markets.fx.simulate.seasons import template_season
from sigmabench.markets.fx.simulate.world import Size
from sigmabench.markets.fx.tape import ContractTape, SessionTape, minute_bars, tape_tables
from sigmabench.markets.fx.window import FxWindow
from sigmabench.markets.vendor_files import hash_contents
from sigmabench.records.hashing import hash_value
from sigmabench.records.store import Parts
from sigmabench.tasks.luck import Draws, Power, Testbed

ORDERS_A_BAR = 5


@dataclass(frozen=True)
class Simulated:
    """The simulator's worlds with these effects."""

    world: World

    @property
    def name(self) -> str:
        usual = asdict(PLANTED)
        changed = [f"{knob}={value}" for knob, value in asdict(self.world).items() if value != usual[knob]]
        return ",".join(changed) or "planted"

    @property
    def digest(self) -> str:
        return hash_value(asdict(self.world))

    def draws(self, season: Any, secret: bytes) -> "SimulatedDraws":
        return SimulatedDraws(self.world, season, secret)


class SimulatedDraws:
    def __init__(self, world: World, season: FxSeason, secret: bytes) -> None:
        self.simulator = Simulator(world, seed=secret, size=size_for(season), season=season)
        self.train = self.simulator.market("train")

    def draw(self, window: str, number: int) -> FxWindow:
        return self.simulator.redrawn(window, number).market(window)

    def changed_after(self, window: str, time: int) -> FxWindow:
        first, other = self.draw(window, 0), self.draw(window, 1)

        def spliced(past: Any, future: Any) -> Any:
            keep, take = past.ts <= time, future.ts > time
            return past._make(np.concatenate([a[keep], b[take]]) for a, b in zip(past, future, strict=True))

        @cache
        def tape(day: dt.date) -> SessionTape:
            later = other.tape(day)
            return {
                name: ContractTape(*map(spliced, ticks, later[name]))
                for name, ticks in first.tape(day).items()
            }

        def daily() -> pl.DataFrame:
            known = pl.col("ts") <= time
            return pl.concat([first.daily().filter(known), other.daily().filter(~known)])

        changed = FxWindow.from_tape(first.season, window, tape, self.simulator.thresholds)
        return replace(changed, daily=cache(daily), key=first.key)

    def pack_parts(self) -> dict[str, Parts]:
        train = self.train
        return {
            "thresholds": {"thresholds": self.simulator.thresholds},
            "train_minute_bars": {"bars": self._minute_bars()},
            "train_daily": {"values": train.daily()},
            **{f"train_tape/{s.date}": tape_tables(train.tape(s.date)) for s in train.sessions},
        }

    def _minute_bars(self) -> pl.DataFrame:
        history, train = BarHistory(self.simulator.window_draws["train"]), self.train
        named = [(listed.contract.name, bars) for s in history.sessions for listed, bars in history.bars(s)]
        for session in train.sessions:
            named += [(name, minute_bars(ticks.trades)) for name, ticks in train.tape(session.date).items()]
        tables = [pl.DataFrame(bars._asdict()).with_columns(contract=pl.lit(name)) for name, bars in named]
        return pl.concat(tables).select(MINUTE_BARS.names()).sort("ts", maintain_order=True)


@dataclass(frozen=True)
class RealBars:
    """Worlds made of files of minute bars, with a random sign for each return."""

    paths: tuple[Path, ...]
    digest: str

    @classmethod
    def of(cls, paths: Sequence[Path]) -> "RealBars":
        """A folder stands for the files in it."""
        files = sorted(file for path in paths for file in (path.iterdir() if path.is_dir() else [path]))
        files = [file.resolve() for file in files if not file.name.startswith(".")]
        if not files:
            raise BadInput(f"{paths[0]}: holds no files of minute bars")
        return cls(tuple(files), hash_contents(files))

    @property
    def name(self) -> str:
        return f"bars={self.digest[:16]}"

    def draws(self, season: Any, secret: bytes) -> Draws:
        from sigmabench.markets.fx.simulate.signed_bars import SignedBars

        return SignedBars(self.paths, season, secret)


def size_for(season: FxSeason) -> Size:
    sparse = SIZES["sparse"]
    return replace(sparse, orders=max(sparse.orders or 0, ORDERS_A_BAR * season.bars.per_session))


def check_simulable(season: Any) -> None:
    if season.calendar.always_open or season.fractional or not isinstance(season.costs, FuturesCosts):
        raise BadInput(
            f"season {season.name} cannot be calibrated: the simulator makes FX futures, with a daily break, "
            "whole sizes and a fee for each contract, and has no model of a spot market"
        )
    if unknown := [contract.name for contract in season.contracts if contract.name not in FACTS]:
        raise BadInput(
            f"season {season.name} cannot be calibrated: the simulator makes FX futures "
            f"({', '.join(FACTS)}), and has no model of {', '.join(unknown)}"
        )


def power_along(knob: str, sizes: Sequence[float], *, in_sharpe_ratios: bool = False) -> Power:
    """`knob` is a field of the simulator's `World`. All others stay as in the default planted world."""
    planted = {size: Simulated(replace(PLANTED, **{knob: size})) for size in sizes}
    # The realistic world differs from the planted one in its edges alone.
    is_edge = getattr(NULL, knob) == 0
    realistic = (getattr(REALISTIC, knob), Simulated(REALISTIC)) if is_edge else None
    return Power(knob, planted, realistic, in_sharpe_ratios)


FX_TESTBED = Testbed(
    season=template_season,
    check_season=check_simulable,
    null=Simulated(NULL),
    changed_after=SimulatedDraws.changed_after,
    pack_parts=SimulatedDraws.pack_parts,
    heavy_jumps=Simulated(replace(NULL, jumps=1.0)),
    real_bars=RealBars.of,
)

"""The front contracts' minute bars, each stamped at its end."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from sigmabench.markets.faults import BadFile, OtherData
from sigmabench.markets.fx.calendar import Calendar
from sigmabench.markets.fx.readers.columns import LATEST
from sigmabench.markets.fx.readers.dbn_records import OFF_MARKET_PUBLISHER, UNDEFINED_PRICE
from sigmabench.markets.fx.readers.events import Batch, clock, require_whole
from sigmabench.markets.fx.readers.scan import open_file
from sigmabench.markets.fx.readers.symbols import Naming
from sigmabench.markets.fx.series import BAR_PRICES, MINUTE_BARS
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.vendor import VendorFile, trade_date
from sigmabench.season.sessions import MINUTE

# A clock that is whole hours out puts one bar in 23 inside the break.
_MOST_IN_BREAK = 0.02
_ENOUGH_TO_JUDGE = 500
# Idle minutes have no bar, so a few minute bars can lie on a coarser grid by chance.
_LEAST_CHANCE = 1e-6


def read_minute_bars(season: FxSeason, files: Iterable[VendorFile]) -> pl.DataFrame:
    """All history, in order of time and then of the season's contracts."""
    calendar = Calendar(season)
    chosen = [file for file in files if file.kind == "minute_bars"]
    if not chosen:
        return _no_bars(season)
    bars = pl.concat([_front_bars(calendar, file).with_columns(file=i) for i, file in enumerate(chosen)])
    bars = bars.sort("ts", "contract", "file")
    same_minute = (pl.col("ts").diff() == 0) & (pl.col("contract").diff() == 0)
    differs = pl.any_horizontal(pl.col(*BAR_PRICES, "volume").diff() != 0)
    if len(clashes := bars.with_columns(other=pl.col("file").shift()).filter(same_minute & differs)):
        clash = clashes.row(0, named=True)
        cause = f"gives another bar than {chosen[clash['other']].name} for the same contract and minute"
        detail = f"{season.contracts[clash['contract']].name}, ending {np.datetime64(clash['ts'], 'ns')} UTC"
        raise BadFile(chosen[clash["file"]].path, cause, detail)
    bars = bars.filter(~same_minute.fill_null(False))
    names = pl.Series([contract.name for contract in season.contracts])
    return bars.with_columns(contract=names.gather(bars["contract"])).select(MINUTE_BARS.names())


def of_one_minute(path: Path, batches: Iterable[Batch]) -> Iterator[Batch]:
    """The same batches. Bars of another length raise, at the latest after the last batch."""
    minutes = [np.empty(0, np.int64)]
    for batch in batches:
        times = clock(batch.records)
        if (times % MINUTE).any():
            cause = "holds bars shorter than a minute, or not stamped on the minute"
            raise OtherData(path, f"{cause}; order one-minute bars instead")
        minutes.append(np.unique(times // MINUTE))
        yield batch
    steps = np.diff(np.unique(np.concatenate(minutes)))
    if len(steps) and -len(steps) * math.log(np.gcd.reduce(steps)) < math.log(_LEAST_CHANCE):
        raise OtherData(path, "holds bars longer than a minute; order one-minute bars instead")


def _no_bars(season: FxSeason) -> pl.DataFrame:
    return MINUTE_BARS.to_frame().cast({"volume": pl.Float64 if season.fractional else pl.Int64})


def _front_bars(calendar: Calendar, file: VendorFile) -> pl.DataFrame:
    adapter = open_file(file.path, file.source)
    if adapter.stamped is None:
        cause = "does not say at which end of its minute a bar is stamped"
        raise BadFile(file.path, f'{cause}: set `stamped` to "start" or "end" on its source')
    naming = Naming(calendar.season.contracts, file.path, file.source)
    frames = [_no_bars(calendar.season).cast({"contract": pl.Int64}).with_columns(trading=pl.lit(True))]
    frames += [
        _select(calendar, file, naming, batch, MINUTE * (adapter.stamped == "end"))
        for batch in of_one_minute(file.path, adapter.batches())
        if len(batch.records)
    ]
    bars = pl.concat(frames)
    if len(bars) >= _ENOUGH_TO_JUDGE and (outside := 1 - bars["trading"].sum() / len(bars)) > _MOST_IN_BREAK:
        cause = "has many bars at times when the market is shut; check its `timezone` and the calendar"
        raise BadFile(file.path, cause, f"{outside:.1%} of them")
    return bars.filter("trading").drop("trading")


def _select(calendar: Calendar, file: VendorFile, naming: Naming, batch: Batch, lead: int) -> pl.DataFrame:
    records = batch.records
    if not (fractional := calendar.season.fractional):
        require_whole(file.path, records)
    starts = records["ts_event"].view(np.int64) - lead
    if starts.min() < 0 or starts.max() > LATEST:
        raise BadFile(file.path, "has bars that are not between 1970 and 2200")
    sessions = calendar.between(*(trade_date(calendar, int(ts)) for ts in (starts.min(), starts.max())))
    session = np.searchsorted([s.close for s in sessions], starts, side="right")
    edges = [ts for s in sessions for segment in s.segments for ts in (segment.open, segment.close)]
    ids = np.where(records["publisher_id"] == OFF_MARKET_PUBLISHER, -1, records["instrument_id"].astype(int))
    by_id = np.argsort(ids, kind="stable")
    ids = ids[by_id]
    contracts = calendar.season.contracts
    fronts: dict[str, list[tuple[int, int]]] = {}
    position = np.full(len(records), -1)
    for number, symbol, start, end in batch.listings:
        if start <= sessions[-1].close and end > edges[0] and (named := naming(symbol)):
            contract, outright = named
            if contract.name not in fronts:
                fronts[contract.name] = [calendar.front(contract, s.date) for s in sessions]
            is_front = np.array([outright.is_front(*front) for front in fronts[contract.name]])
            rows = by_id[ids.searchsorted(number) : ids.searchsorted(number, side="right")]
            rows = rows[(starts[rows] >= start) & (starts[rows] < end) & is_front[session[rows]]]
            position[rows] = contracts.index(contract)
    kept = position >= 0
    records, starts = records[kept], starts[kept]
    first, high, low, last = (records[name] for name in BAR_PRICES)
    wrong = (low <= 0) | (high == UNDEFINED_PRICE)
    wrong |= (low > np.minimum(first, last)) | (high < np.maximum(first, last))
    if wrong.any():
        cause = "has a bar whose prices are not positive, or not between its low and high"
        raise BadFile(file.path, cause, f"the minute from {np.datetime64(int(starts[wrong][0]), 'ns')} UTC")
    columns = {name: records[name].astype(np.int64) for name in BAR_PRICES}
    columns["volume"] = records["volume"].astype(np.float64 if fractional else np.int64)
    trading = np.searchsorted(edges, starts, side="right") % 2 == 1
    return pl.DataFrame({"contract": position[kept], "ts": starts + MINUTE, **columns, "trading": trading})

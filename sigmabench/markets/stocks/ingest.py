"""From vendor files to each window's daily bars, and to each session's intraday rows."""

import datetime as dt
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import polars as pl
import pyarrow as pa

from sigmabench.markets.stocks.daily import BARS, REPEATS, SPELLS, without_factors
from sigmabench.markets.stocks.datasets import IDENTITY, SCHEMAS
from sigmabench.markets.stocks.limits import moved
from sigmabench.markets.stocks.settings import StockSeason
from sigmabench.markets.stocks.vendor import StockFile


def read_daily(season: StockSeason, files: Sequence[StockFile]) -> dict[str, pl.DataFrame]:
    """`bars` and, where the season has them, `members` and `listings`."""
    sources = {id(file.daily): file.daily for file in files if file.daily}
    bars = pl.concat([BARS.to_frame(), *(source.read.bars for source in sources.values())])
    tables = {"bars": without_factors(season.rules, bars)}
    for name in ("members", "listings"):
        if getattr(season.data, name):
            batches = (rows for file in files if file.listed_as == name for rows in file.rows(season))
            tables[name] = pl.concat([SPELLS.to_frame(), *batches])
    return tables


def window_part(
    season: StockSeason, window: str, tables: Mapping[str, pl.DataFrame]
) -> dict[str, pl.DataFrame]:
    """What the tables say of a window's days and of nothing later, in a fixed order."""
    first, last = season.covered(window)
    bars = tables["bars"].filter(pl.col("session").is_between(first, last))
    if window == "train":
        older = tables["bars"].filter(
            pl.col("session") < first, pl.col("symbol").is_in(bars["symbol"].implode())
        )
        eve = older.group_by("symbol").agg(pl.col("session").max())
        bars = pl.concat([eve.match_to_schema(BARS, missing_columns="insert"), bars])
    part = {"bars": _in_order(bars)}
    for name in tables.keys() - part.keys():
        spells = tables[name].with_columns(
            pl.max_horizontal("first", pl.lit(first)), pl.min_horizontal("last", pl.lit(last))
        )
        part[name] = spells.filter(pl.col("first") <= pl.col("last")).unique().sort(pl.all())
    return dict(sorted(part.items()))


def _in_order(bars: pl.DataFrame) -> pl.DataFrame:
    """By symbol and session. Of rows that are equal in all they say, one is kept."""
    stocks = bars["symbol"].cast(pl.Enum(bars["symbol"].unique().sort())).to_physical()
    keys = stocks.cast(pl.Int64) * 2**32 + bars["session"].to_physical()
    # This sort profits from the runs that the vendor has put in order, and that of polars does not.
    bars = bars[keys.to_numpy().argsort(kind="stable")]
    return bars.unique().sort(pl.all()) if bars.select(REPEATS.any()).item() else bars


def bars_from_quotes(season: StockSeason, days: Iterable[pa.Table]) -> pl.DataFrame:
    """Daily bars for a season that has only snapshots. Without last prices, they follow the book's mid."""
    bid, ask = (pl.when(pl.col(best) > 0).then(best) for best in ("bid_price_1", "ask_price_1"))
    # Before the open, a book holds the prices of an auction that has not yet happened.
    mid = (
        pl.when(bid < ask)
        .then((bid + ask) / 2)
        .when(bid.is_null() | ask.is_null())
        .then(pl.coalesce(bid, ask))
    )
    read = [*IDENTITY, "bid_price_1", "ask_price_1", "last_price", "preclose", "total_volume", "total_amount"]
    parts = [BARS.to_frame()]
    for quotes in days:
        snapshots = pl.DataFrame(quotes.select(read)).with_columns(price=pl.coalesce("last_price", mid))
        price = pl.col("price").filter(pl.col("price") > 0)
        # Until the first trade, some feeds give the last close as the last price. Nobody can buy at that.
        traded = pl.col("price").filter(pl.col("price") > 0, pl.col("total_volume").ne_missing(0))
        bars = snapshots.group_by("symbol", "session").agg(
            open=traded.first(),
            high=traded.max(),
            low=traded.min(),
            close=price.last(),
            preclose=pl.col("preclose").filter(pl.col("preclose") > 0).last(),
            volume=pl.col("total_volume").max().cast(pl.Float64),
            amount=pl.col("total_amount").max(),
        )
        on_grid = {n: moved(season.rules, bars[n].to_numpy(), 0) for n in ("open", "high", "low", "close")}
        bars = bars.with_columns(**on_grid).fill_nan(None)
        parts.append(bars.match_to_schema(BARS, missing_columns="insert"))
    return pl.concat(parts)


class SessionRows:
    """One dataset, a session at a time, from files that may each hold one stock's years.

    A file is read once. Its rows wait in a nameless file on disk, so that memory holds one session.
    """

    def __init__(
        self, season: StockSeason, dataset: str, files: Sequence[StockFile], sessions: Sequence[dt.date]
    ) -> None:
        self._season, self._dataset, self._sessions = season, dataset, set(sessions)
        self._unread = list(files)
        self._waiting = tempfile.TemporaryFile()  # noqa: SIM115
        self._places: dict[dt.date, list[tuple[int, int]]] = defaultdict(list)

    def __del__(self) -> None:
        self._waiting.close()

    def table(self, session: dt.date) -> pa.Table:
        """By time and then symbol. Rows of one moment keep the vendor's order."""
        for file in [file for file in self._unread if file.overlaps(session, session)]:
            self._set_aside(file)
        parts = []
        for start, size in self._places[session]:
            self._waiting.seek(start)
            parts.append(pl.read_ipc_stream(self._waiting.read(size)))
        schema = SCHEMAS[self._dataset]
        if not parts:
            return schema.empty_table()
        rows = pl.concat(parts)
        keys = [name for name in ("event_time", "symbol") if name in schema.names]
        # A snapshot that is written twice says nothing new. Two equal trades are two trades.
        if (
            self._dataset in ("quotes", "auction")
            and rows.select(pl.struct(keys).is_duplicated().any()).item()
        ):
            rows = rows.unique(maintain_order=True)
        rows = rows.sort(keys, maintain_order=True).select(schema.names)
        if "event_time" in keys:
            rows = rows.with_columns((pl.col("event_time").cast(pl.Int64) // 10**6).cast(pl.Int32))
        return rows.to_arrow(compat_level=pl.CompatLevel.oldest()).cast(schema)

    def _set_aside(self, file: StockFile) -> None:
        places = defaultdict(list)
        for rows in file.rows(self._season):
            for (session,), part in rows.partition_by("session", as_dict=True).items():
                if session in self._sessions:
                    start = self._waiting.seek(0, 2)
                    size = self._waiting.write(part.write_ipc_stream(None, compression="lz4").getbuffer())
                    places[session].append((start, size))
        # Only now, so that a file that fails half-way leaves no rows behind.
        self._unread.remove(file)
        for session, own in places.items():
            self._places[session] += own

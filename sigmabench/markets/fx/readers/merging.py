"""Join the rows that several files hold for one contract and session, counting no event twice.

Polling an exchange gives trades in batches, newest first, and some twice. Their ids tell which.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from sigmabench.markets.fx.readers.routing import Rows, cut
from sigmabench.markets.fx.tape import Int64, Trades
from sigmabench.season.sessions import HOUR

# A clock that steps back more often than this within a session is merely unsteady.
MOST_EXPORTS = 16
NO_ID = -1
# Where more of the trades share an id and yet differ, the column numbers something else, such as orders.
_MOST_CONFLICTS = 0.01
# Ids are a sequence if this share of the steps from one time to the next goes up. Random ids reach half.
_RISING = 0.8


def joined(tables: Sequence[Any]) -> Any:
    return tables[0]._make(map(np.concatenate, zip(*tables, strict=True)))


def _in_order(table: Any) -> Any:
    ts = table.ts
    return cut(table, np.argsort(ts, kind="stable")) if (ts[1:] < ts[:-1]).any() else table


def merge(files: Sequence[Sequence[Any]], empty: Any) -> tuple[Any, Counter[str]]:
    """One table in order of time, and the counts of `repeated` and `conflicting` rows.

    `files` holds each file's pieces in file order. Where files overlap and differ, the earlier one wins.
    """
    counts: Counter[str] = Counter()
    files = [kept for pieces in files if (kept := [piece for piece in pieces if len(piece.ts)])]
    if not files:
        return empty, counts
    spans = [(min(p.ts.min() for p in pieces), max(p.ts.max() for p in pieces)) for pieces in files]
    by_start = sorted(range(len(files)), key=spans.__getitem__)
    if all(spans[a][1] < spans[b][0] for a, b in pairwise(by_start)):
        return _straightened([piece for index in by_start for piece in files[index]], counts), counts
    kept = _straightened(files[0], counts)
    for pieces in files[1:]:
        kept = _add(kept, _straightened(pieces, counts), counts)
    return kept, counts


def _straightened(pieces: Sequence[Any], counts: Counter[str]) -> Any:
    """In order of time. Where time steps back and the same rows come again, exports were pasted together."""
    table = joined(pieces)
    steps_back = np.flatnonzero(table.ts[1:] < table.ts[:-1]) + 1
    if not 0 < len(steps_back) <= MOST_EXPORTS:
        return _in_order(table) if len(steps_back) else table
    kept, *runs = (cut(table, slice(*ends)) for ends in pairwise([0, *steps_back, None]))
    for run in runs:
        low, high = max(kept.ts[0], run.ts[0]), min(kept.ts[-1], run.ts[-1])
        ours, theirs = (cut(part, (part.ts > low) & (part.ts < high)) for part in (kept, run))
        again = len(ours.ts) and all(map(np.array_equal, ours, theirs))
        kept = _add(kept, run, counts) if again else _in_order(joined([kept, run]))
    return kept


def union(files: Sequence[Sequence[Any]], empty: Any) -> Any:
    """Each distinct row as often as the file with the most of it has it, in no particular order."""
    tables = [table for pieces in files if len((table := joined(pieces)).ts)]
    if all(a.ts.max() < b.ts.min() for a, b in pairwise(tables)):
        return joined([empty, *tables])
    nth = pl.int_range(pl.len()).over(empty._fields)
    rows = pl.concat([pl.DataFrame(table._asdict()).with_columns(nth=nth) for table in tables]).unique()
    return empty._make(rows[name].to_numpy() for name in empty._fields)


def _add(kept: Any, new: Any, counts: Counter[str]) -> Any:
    low, high = max(kept.ts[0], new.ts[0]), min(kept.ts[-1], new.ts[-1])
    ours, theirs = ((table.ts >= low) & (table.ts <= high) for table in (kept, new))
    first, second = (new, kept) if new.ts[0] < kept.ts[0] else (kept, new)
    touching = low == high and first.ts[0] < low < second.ts[-1]
    if not ours.any() or not theirs.any():
        return _in_order(joined([first, second]))
    if all(map(np.array_equal, cut(kept, ours), cut(new, theirs))):
        counts["repeated"] += int(theirs.sum())
        return _in_order(joined([kept, cut(new, ~theirs)]))
    if touching:  # One file stops, and the next goes on, within a single timestamp.
        return joined([first, second])
    # A file may begin or end within a timestamp, so at the overlap's two ends the fuller one counts.
    stay, take = np.ones(len(kept.ts), bool), ~theirs
    for edge in (low, high):
        if (new.ts == edge).sum() > (kept.ts == edge).sum():
            stay &= kept.ts != edge
            take |= new.ts == edge
    inner = [cut(table, (table.ts > low) & (table.ts < high)) for table in (kept, new)]
    counts["repeated"] += int((~stay).sum() + (~take).sum())
    counts["conflicting"] += _unmatched(*inner)
    return _in_order(joined([cut(kept, stay), cut(new, take)]))


def _unmatched(ours: Any, theirs: Any) -> int:
    """How many rows one table has and the other has not."""
    signed = [pl.DataFrame(t._asdict()).with_columns(sign=sign) for t, sign in ((ours, 1), (theirs, -1))]
    return int(pl.concat(signed).group_by(ours._fields).agg(pl.sum("sign"))["sign"].abs().sum())


def numbered(ids: pl.Series) -> Int64:
    """Whole numbers stay as they are. Other ids are hashed to below `NO_ID`, as they tell no order."""
    text = ids.cast(pl.String)
    numbers = text.str.strip_suffix(".0").cast(pl.Int64, strict=False)
    hashed = NO_ID - 1 - (text.hash() // 4).cast(pl.Int64)
    known = numbers.zip_with((numbers >= 0).fill_null(False), hashed)
    return known.set(text.fill_null("") == "", NO_ID).to_numpy()


def merge_trades(files: Sequence[Sequence[Rows]], empty: Trades) -> tuple[Trades, Counter[str]]:
    """As `merge`, and with the counts of `repeated_ids` and, among those, `conflicting_ids`."""
    tables = [[piece.trades for piece in pieces] for pieces in files]
    with_ids = [number for number, pieces in enumerate(files) if pieces[0].trade_ids is not None]
    counts: Counter[str] = Counter()
    if with_ids:
        trades = joined([table for number in with_ids for table in tables[number]])
        ids = np.concatenate([p.trade_ids for pieces in files for p in pieces if p.trade_ids is not None])
        if (once := _each_once(trades, ids, counts)) is not None:
            tables = [table for number, table in enumerate(tables) if number not in with_ids]
            tables.insert(with_ids[0], [once])
    trades, overlap = merge(tables, empty)
    return trades, counts + overlap


def _each_once(trades: Trades, ids: Int64, counts: Counter[str]) -> Trades | None:
    """In order, and each id's first trade alone. None where the ids are no trades' or have nothing to add."""
    by_id = np.lexsort((trades.ts, ids))
    earlier, later = by_id[:-1], by_id[1:]
    shared = (ids[earlier] == ids[later]) & (ids[later] != NO_ID)
    earlier, later = earlier[shared], later[shared]
    differs = np.any([c[earlier] != c[later] for c in (trades.price, trades.size, trades.side)], axis=0)
    # Some exchanges count from 1 again each day.
    again = np.abs(trades.exchange_ts[later] - trades.exchange_ts[earlier]) < HOUR
    # A few steps back in time and no repeats are exports pasted together, whose ids may be row numbers.
    polled = np.count_nonzero(np.diff(trades.ts) < 0) > MOST_EXPORTS
    if differs.sum() > _MOST_CONFLICTS * len(ids) or not (again.any() or polled):
        return None
    counts.update(repeated_ids=int(again.sum()), conflicting_ids=int((again & differs).sum()))
    kept = np.delete(np.arange(len(ids)), later[again])
    return cut(trades, kept[_order(trades.ts[kept], ids[kept])])


def _order(ts: Int64, ids: Int64) -> Int64:
    """By time. Trades of one time go by their ids if those are a sequence, and else by file order."""
    order = np.lexsort((ids, ts))
    steps = np.diff(ids[order])[np.diff(ts[order]) > 0]
    if (ids > NO_ID).all() and np.count_nonzero(steps > 0) >= _RISING * len(steps):
        return order
    return np.argsort(ts, kind="stable")

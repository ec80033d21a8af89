"""From three sessions of DBN files to a stored, hashed and validated tape."""

import shutil
from collections.abc import Iterator

import polars as pl

from benchmarks.environments import named, run_peer
from benchmarks.inputs import Inputs
from benchmarks.table import Comparison, Figure, OverFloor
from benchmarks.timing import Timing, median_round, once, timed
from sigmabench.markets.fx.readers.scan import open_file
from sigmabench.markets.fx.vendor import VendorFile
from sigmabench.records.store import Store

STAGE = "DBN to stored, validated tape"
BOOK = ["ts", "bid", "ask"]
UNCONVERTED = {"price_type": "fixed", "pretty_ts": False, "map_symbols": False}
PEERS = [
    ("databento", "`to_parquet`", {"options": {}}, 10),
    ("databento", "`to_parquet`, no symbols or conversions", {"options": UNCONVERTED}, None),
    ("nautilus_trader", "loader, decoding only", {}, 2),
]


def _records(file: VendorFile) -> int:
    return sum(len(batch.records) for batch in open_file(file.path, file.source).batches())


def _quotes(store: Store, inputs: Inputs, file: VendorFile) -> pl.DataFrame:
    """The part of the tape that came from one of CME's files."""
    sessions = [store.get(key) for key in store.keys()]  # noqa: SIM118
    tables = (tape[f"{contract.name}.quotes"] for tape in sessions for contract in inputs.season.scored)
    return pl.concat(tables).select(BOOK).filter(pl.col("ts").is_between(file.start, file.end, "left"))


def _among(ours: pl.DataFrame, theirs: pl.DataFrame) -> bool:
    """Peers also keep what we set aside: other months, unfinished events and broken quotes."""
    return len(ours) > 0 and ours.join(theirs, on=BOOK, how="anti").is_empty()


def compare(inputs: Inputs) -> Iterator[Comparison]:
    store = Store(inputs.scratch / "ingested")

    def play() -> Timing:
        shutil.rmtree(store.root, ignore_errors=True)
        return once(lambda: inputs.ingest(store))

    decoded = timed(lambda: sum(map(_records, inputs.tick_files)))
    ours, floor = (Figure(timing, decoded.result, "records") for timing in (median_round(play), decoded))
    yield OverFloor(STAGE, ours, "Floor: decompressing and decoding", floor, 2, None)
    # All files would take the peers minutes, so they read the third largest, which is a whole day of CME.
    files = sorted(inputs.tick_files, key=lambda file: file.path.stat().st_size)
    day = files[-3]
    quotes, paths = _quotes(store, inputs, day), {"file": str(day.path), "warm_up": str(files[0].path)}
    for peer, way, settings, target in PEERS:
        timing = run_peer(peer, "ingest", **paths, **settings)
        theirs, agree = (
            Figure(timing, _records(day), "records"),
            _among(quotes, pl.DataFrame(timing.result, BOOK)),
        )
        yield Comparison(STAGE, ours, f"{named(peer)} {way}", theirs, target, agree)

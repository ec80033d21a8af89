"""Time the way from DBN files to a stored, validated tape, against merely decoding them.

sigmabench simulate DIR --size full --sessions 3 --seed 1
python -m benchmarks.ingest DIR/season.toml [--peer]

Times are CPU seconds of this process, the best of three rounds after one that compiles.
"""

import argparse
import json
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import databento_dbn
import zstandard

from sigmabench.market.calendar import Calendar
from sigmabench.market.ingest import read_sessions
from sigmabench.market.readers.adapters import open_file
from sigmabench.market.tape import tape_tables
from sigmabench.market.vendor import VendorFile, survey
from sigmabench.records.store import Store
from sigmabench.season import Season, load_season

ROUNDS = 3


def cpu_seconds(job: Callable[[], object], rounds: int = ROUNDS) -> float:
    times = []
    for _ in range(rounds):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def decode(files: list[VendorFile]) -> int:
    """Decompress, and view the bytes as records."""
    return sum(len(batch.records) for f in files for batch in open_file(f.path, f.source).batches())


def ingest(season: Season, files: list[VendorFile], store: Store | None = None) -> None:
    calendar = Calendar(season)
    for session, tape, record in read_sessions(season, files, list(map(calendar.session, calendar.owners))):
        if store:
            store.put(str(session.date), tape_tables(tape), code="benchmark", inputs={}, summary=record)


def vendor_to_parquet(file: VendorFile, folder: Path) -> None:
    import databento

    databento.DBNStore.from_file(file.path).to_parquet(folder / "peer.parquet")


def vendor_decoder(file: VendorFile) -> None:
    decoder = databento_dbn.DBNDecoder()
    with file.path.open("rb") as packed:
        for chunk in zstandard.ZstdDecompressor().read_to_iter(packed):
            decoder.write(chunk)
            decoder.decode()


def measure(path: Path, scratch: Path, peer: bool) -> dict[str, object]:
    season = load_season(path)
    fresh = cpu_seconds(lambda: survey(season, path.parent, Path(tempfile.mkdtemp(dir=scratch))))
    files = [file for file in survey(season, path.parent, scratch / "cache") if file.kind == "ticks"]
    unchanged = cpu_seconds(lambda: survey(season, path.parent, scratch / "cache"))
    records = decode(files)
    ingest(season, files)
    seconds = {
        "decode": cpu_seconds(lambda: decode(files)),
        "validated_tape": cpu_seconds(lambda: ingest(season, files)),
        "stored_tape": cpu_seconds(lambda: ingest(season, files, Store(scratch / "store"))),
    }
    rates = {name: records / value for name, value in seconds.items()}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    if peer:
        file = max(files, key=lambda file: file.path.stat().st_size)
        count = decode([file])
        rates["databento_to_parquet"] = count / cpu_seconds(lambda: vendor_to_parquet(file, scratch), 1)
        rates["databento_decoder"] = count / cpu_seconds(lambda: vendor_decoder(file), 1)
    return {
        "records": records,
        "million_records_a_second": {name: round(rate / 1e6, 2) for name, rate in rates.items()},
        "survey_seconds": {"fresh": round(fresh, 3), "unchanged": round(unchanged, 4)},
        "survey_and_stored_tape_over_decode": round((fresh + seconds["stored_tape"]) / seconds["decode"], 2),
        "peak_memory_mb": peak,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("season", type=Path)
    parser.add_argument("--peer", action="store_true", help="also time the vendor's client on one file")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(measure(arguments.season, Path(folder), arguments.peer), indent=1))

"""Databento's DBN files, plain or zstd, versions 1 to 3, in chunks of bounded size."""

import datetime as dt
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

import databento_dbn
import numpy as np
import zstandard

from sigmabench.markets.faults import BadFile, OtherData, blaming
from sigmabench.markets.fx.readers import dbn_records as layouts
from sigmabench.markets.fx.readers.events import FOREVER, Batch, Kind, SymbolSpan
from sigmabench.markets.fx.readers.symbols import CONTINUOUS

CHUNK_RECORDS = 1 << 16
LARGEST_HEADER = 256 << 20
_NEWEST_VERSION = 3
_AS_IS: Any = databento_dbn.VersionUpgradePolicy.AS_IS
_SCHEMAS: dict[str, tuple[Kind, np.dtype, int]] = {
    "mbp-1": ("ticks", layouts.MBP1, layouts.RTYPE_MBP1),
    "trades": ("ticks", layouts.TRADE, layouts.RTYPE_TRADE),
    "ohlcv-1m": ("minute_bars", layouts.OHLCV, layouts.RTYPE_OHLCV_1M),
}
HOLDS: dict[str, tuple[str, ...]] = {"mbp-1": ("trades", "quotes"), "trades": ("trades",)}
_WHY_NOT = {
    "tbbo": "has quotes only at trades, and fills need every quote",
    "mbo": "is order-level data",
    "mbp-10": "is ten levels of depth",
}
_DAMAGED = "is damaged or cut short; download it again"
# zstandard's stream reader ends without a word when a file is cut short. So a frame of our own follows
# the file, and the file is whole only if that frame comes out at the end. It is shorter than any record.
_END = b"\xff" * 31
_END_FRAME = zstandard.ZstdCompressor(write_checksum=True).compress(_END)


def refuse_schema(path: Path, schema: str) -> NoReturn:
    if schema.startswith("ohlcv"):
        raise OtherData(path, f"the schema {schema} is not minute bars; order ohlcv-1m instead")
    why = _WHY_NOT.get(schema, "does not hold every trade and top-of-book quote")
    raise OtherData(path, f"the schema {schema} {why}; order mbp-1 instead")


def refuse_continuous(path: Path, symbols: Iterable[str]) -> None:
    if any(map(CONTINUOUS.fullmatch, symbols)):
        cause = "has continuous symbols, which roll on other days than the season"
        raise BadFile(path, f"{cause}; order parent symbols, such as 6E.FUT, instead")


class _ThenEnd:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._last = file, [b"", _END_FRAME]

    def read(self, size: int) -> bytes:
        return self._file.read(size) or (self._last.pop() if self._last else b"")


@contextmanager
def _unpacked(path: Path) -> Iterator[tuple[Any, bytes]]:
    """The file's content, and the bytes that must follow its last record."""
    with blaming(path), path.open("rb") as file:
        magic = file.peek(4)[:4]
        if magic != b"\x28\xb5\x2f\xfd" and magic[1:] != b"\x2a\x4d\x18":
            yield file, b""
            return
        source: Any = _ThenEnd(file)
        try:
            yield zstandard.ZstdDecompressor().stream_reader(source, 1 << 18, read_across_frames=True), _END
        except zstandard.ZstdError as error:
            raise BadFile(path, _DAMAGED, str(error)) from None


def is_dbn(path: Path) -> bool:
    with _unpacked(path) as (content, _):
        start = content.read(4)
    return (start[:3] == b"DBN" and start[3:] < b"\t") or ".dbn" in path.name.lower()


def listing_bound(day: dt.date) -> int:
    """UTC midnight, kept within int64: a listing without an end has a date far in the future."""
    return min(max((day - dt.date(1970, 1, 1)).days, 0) * 86_400 * 10**9, FOREVER)


class DbnFile:
    stamped: str | None = "start"

    def __init__(self, path: Path) -> None:
        self.path = path
        with _unpacked(path) as (content, _):
            metadata = self._metadata(content)
        if metadata.schema is None or metadata.ts_out:
            raise OtherData(path, "is a recording of the live feed; order mbp-1 from the historical service")
        if (schema := str(metadata.schema)) not in _SCHEMAS:
            refuse_schema(path, schema)
        self.kind, self._layout, self._rtype = _SCHEMAS[schema]
        self.format = f"DBN {metadata.version}, {schema}"
        self.span = (metadata.start, metadata.end) if metadata.end else None
        if self.span and self.span[0] > self.span[1]:
            raise BadFile(path, _DAMAGED, "its header ends before it starts")
        self.holds = HOLDS.get(schema, ())
        self.listings = self._listings(metadata)

    def _metadata(self, content: Any) -> databento_dbn.Metadata:
        prelude = content.read(8)
        length = int.from_bytes(prelude[4:], "little")
        if prelude[:3] != b"DBN" or len(prelude) < 8 or length > LARGEST_HEADER:
            raise BadFile(self.path, _DAMAGED, "it does not start with a DBN header")
        if prelude[3] > _NEWEST_VERSION:
            cause = f"is DBN version {prelude[3]}; versions 1 to {_NEWEST_VERSION} can be read"
            raise BadFile(self.path, cause)
        try:
            return databento_dbn.Metadata.decode(prelude + content.read(length), _AS_IS)
        except (databento_dbn.DBNError, ValueError) as error:
            raise BadFile(self.path, _DAMAGED, str(error)) from None

    def _listings(self, metadata: databento_dbn.Metadata) -> list[SymbolSpan]:
        if self.kind == "ticks":
            refuse_continuous(self.path, metadata.mappings)
        listings = []
        for asked, intervals in metadata.mappings.items():
            for interval in intervals:
                answer = interval["symbol"]
                number, symbol = (answer, asked) if answer.isdigit() else (asked, answer)
                if number.isdecimal() and int(number) < 2**32 and symbol:
                    start, end = listing_bound(interval["start_date"]), listing_bound(interval["end_date"])
                    listings.append(SymbolSpan(int(number), symbol, start, end))
        return listings

    def batches(self) -> Generator[Batch, None, None]:
        size = self._layout.itemsize
        buffer = np.empty(CHUNK_RECORDS * size, np.uint8)
        with _unpacked(self.path) as (content, end):
            self._metadata(content)
            filled = len(buffer)
            while filled == len(buffer):
                filled = 0
                while filled < len(buffer) and (read := content.readinto(buffer[filled:].data)):
                    filled += read
                whole = filled - filled % size
                if filled < len(buffer) and buffer[whole:filled].tobytes() != end:
                    raise BadFile(self.path, _DAMAGED, "it ends before its last record does")
                if whole:
                    yield Batch(self._checked(buffer[:whole]), self.listings)

    def _checked(self, octets: np.ndarray) -> np.ndarray:
        size = self._layout.itemsize
        # A record's first two bytes are its length and its type.
        if (octets.view("<u2")[:: size // 2] != size // 4 + (self._rtype << 8)).any():
            raise BadFile(self.path, _DAMAGED, "a record is not of the header's schema")
        if not self.listings:
            raise BadFile(self.path, "its header names no symbols; order it by parent or raw symbol")
        if self._layout is not layouts.TRADE:
            return octets.view(self._layout)
        # A trade is the first part of an mbp-1 record. Without LAST, the empty book is not a quote.
        wide = np.zeros((len(octets) // size, layouts.MBP1.itemsize), np.uint8)
        wide[:, :size] = octets.reshape(-1, size)
        records = wide.reshape(-1).view(layouts.MBP1)
        records["flags"] &= 0xFF ^ layouts.LAST
        return records

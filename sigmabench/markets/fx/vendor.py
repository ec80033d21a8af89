"""Find a season's vendor files, with the hash and the time span of each."""

import datetime as dt
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from sigmabench.markets.faults import BadFile, OtherData
from sigmabench.markets.fx.calendar import Calendar
from sigmabench.markets.fx.readers import sidecars
from sigmabench.markets.fx.readers.symbols import day_in_name
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.sources import Source
from sigmabench.markets.vendor_files import find_files, is_data, known_facts, unpacked_name
from sigmabench.records.hashing import hash_file, hash_value
from sigmabench.season.sessions import DAY, Session, utc_day

__all__ = ["Absent", "BadFile", "VendorFile", "absent_files", "survey"]

KINDS = ("ticks", "minute_bars", "daily")
CACHE_FORMAT = 2


@dataclass(frozen=True)
class VendorFile:
    path: Path
    name: str
    kind: str
    sha256: str
    fingerprint: str
    """Covers the bytes and all that decides how they are read: the source's settings and the sidecars."""
    source: Source
    start: int
    end: int
    """With `start`, as in `readers.scan.Outline`; so are the next four."""
    declared: bool
    order: str
    symbols: tuple[str, ...]
    holds: tuple[str, ...]
    trade_dates: tuple[dt.date, dt.date]
    degraded: tuple[dt.date, ...]

    def overlaps(self, session: Session) -> bool:
        """Whether it can hold data of the session, or of the break before it."""
        return self.start < self.end and self.trade_dates[0] <= session.date <= self.trade_dates[1]


def survey(season: FxSeason, base: Path, cache: Path) -> list[VendorFile]:
    """Every data file of the season, by kind and name. A file is read only when it has changed."""
    calendar = Calendar(season)
    found: dict[tuple[int, str], VendorFile] = {}
    with ThreadPoolExecutor(2) as pool:
        for kind in KINDS:
            for source in getattr(season.data, kind):
                for file in _survey_source(calendar, kind, source, base, cache, pool):
                    found.setdefault((KINDS.index(kind), file.name), file)
    return [found[key] for key in sorted(found)]


class Absent(NamedTuple):
    """A file that the vendor's manifest.json lists, and that no source of the season has."""

    kind: str
    path: Path
    day: dt.date | None
    """The first UTC day of its data, where its name has one."""


def absent_files(season: FxSeason, base: Path) -> list[Absent]:
    """Not an error of the survey: the files of a hidden window may arrive after the freeze."""
    sources = [(kind, source) for kind in KINDS for source in getattr(season.data, kind)]
    found = [(kind, source, find_files(source.path, base)) for kind, source in sources]
    present = {unpacked_name(path.name) for _, _, paths in found for path in paths}
    absent: dict[Path, Absent] = {}
    for kind, source, paths in found:
        given = base / Path(source.path).expanduser()
        for folder in sorted({path.parent for path in paths}):
            for name in filter(is_data, sidecars.promised_hashes(folder)):
                path, unpacked = folder / name, unpacked_name(name)
                # A source that names single files, or a pattern, does not ask for the whole download.
                wanted = given.is_dir() or any(
                    each.match(str(given)) for each in (folder, path, folder / unpacked)
                )
                if wanted and unpacked not in present:
                    absent.setdefault(path, Absent(kind, path, day_in_name(name)))
    return list(absent.values())


def _survey_source(
    calendar: Calendar, kind: str, source: Source, base: Path, cache: Path, pool: ThreadPoolExecutor
) -> list[VendorFile]:
    paths = find_files(source.path, base)
    folders = {path.parent for path in paths}
    promised = {folder: sidecars.promised_hashes(folder) for folder in folders}
    degraded = {folder: sidecars.degraded_days(folder) for folder in folders}
    symbology = {f: [f / name for name in sidecars.SYMBOLOGY if (f / name).is_file()] for f in folders}
    settings = source.model_dump(mode="json", exclude={"path"}, exclude_defaults=True)
    files, passed_over = [], []
    known = pool.map(lambda path: _facts(path, source, settings, symbology[path.parent], cache), paths)
    for path, facts in zip(paths, known, strict=True):
        if promised[path.parent].get(path.name, facts["sha256"]) != facts["sha256"]:
            raise BadFile(path, "differs from the hash in the vendor's manifest.json; download it again")
        outline = facts.get("outline", {})
        if outline.get("kind") != kind:
            cause = facts.get("refusal") or f"holds {outline['kind']}, but is listed under data.{kind}"
            passed_over.append(OtherData(path, cause))
            continue
        first, last = utc_day(outline["start"]), utc_day(outline["end"] - 1)
        days = tuple(day for day in degraded[path.parent] if first <= day <= last)
        files.append(
            VendorFile(
                **outline | {name: tuple(outline[name]) for name in ("symbols", "holds")},
                path=path,
                name=Path(os.path.relpath(path, base)).as_posix(),
                sha256=facts["sha256"],
                fingerprint=hash_value([facts["sha256"], facts["symbology"], settings, list(map(str, days))]),
                source=source,
                trade_dates=(
                    trade_date(calendar, outline["start"]),
                    trade_date(calendar, outline["end"] - 1),
                ),
                degraded=days,
            )
        )
    if passed_over and not files:
        raise passed_over[0]
    return files


def trade_date(calendar: Calendar, ts: int) -> dt.date:
    """The date of the first session that closes after `ts`."""
    day = utc_day(ts) - DAY
    while not calendar.is_session(day) or calendar.session(day).close <= ts:
        day += DAY
    return day


def _facts(
    path: Path, source: Source, settings: dict[str, Any], symbology: list[Path], cache: Path
) -> dict[str, Any]:
    """The file's hash and outline, from the cache if neither it nor its settings have changed."""

    def describe() -> dict[str, Any]:
        from sigmabench.markets.fx.readers.scan import outline

        facts: dict[str, Any] = {"symbology": list(map(hash_file, symbology))}
        try:
            facts["outline"] = asdict(outline(path, source))
        except OtherData as error:
            facts["refusal"] = error.cause
        return facts

    return known_facts(path, describe, cache, [CACHE_FORMAT, str(path.absolute()), settings], symbology)

"""`audit verify`: is everything in the home what the ledger says that it is?"""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from assets.engine.graph import Graph
from assets.engine.step import StepKind
from pipelines.progress import SILENT, Progress
from pipelines.service.audit import files, ledger
from pipelines.service.audit.agents import check_agent_jobs
from pipelines.service.audit.amendments import check_amendments, check_time
from pipelines.service.audit.findings import Findings
from pipelines.service.audit.home import LEDGER, DamagedLedger, ReadOnlyHome
from pipelines.service.audit.recompute import check_leaderboard, recompute
from scoring.calibration.results import calibration_store
from sigmabench.disclosure import NOBODY, Disclosure
from sigmabench.errors import BadInput, NotFound
from sigmabench.records.heads import Heads
from sigmabench.season.file import load_season


def verify_season(
    root: Path,
    given: str,
    *,
    digests: Sequence[str] = (),
    heads: Sequence[str] = (),
    rebuild: bool = False,
    progress: Progress = SILENT,
) -> dict[str, Any]:
    digests, heads = [*map(_hash, digests)], [*map(_hash, heads)]
    home, found = ReadOnlyHome(root), Findings(root, progress)
    name, season_file = _locate(home, given)
    record, head = None, None
    seen = Heads(root / "seasons").seen(name)
    try:
        found.events = home.ledger.events(name)
    except DamagedLedger as error:
        found.fault(LEDGER, str(error))
    else:
        record = ledger.check_chain(found, found.events)
        head = ledger.check_published(found, record, digests, heads)
        ledger.check_seen_head(found, seen if record else None)
    if record:
        found.sealed = {name for name in found.sealed if not Disclosure(record, NOBODY).window(name)}

    stored_season = files.check_settings(found, home, name, record)
    graph = Graph(stored_season) if stored_season and record else None
    with found.checking(home.folder(name)):
        found.steps = graph.steps if graph else {}
    artifacts = home.folder(name) / "artifacts"
    found.stored = files.check_artifacts(found, artifacts, "hashing artifacts")
    found.checked["artifacts"] = len(found.stored)
    files.check_lineage(found, artifacts)
    files.check_artifacts(found, calibration_store(root).root, "hashing calibration")
    files.check_packs(found, home.folder(name), graph.variants if graph else [])
    if graph:
        with found.checking(home.folder(name)), tempfile.TemporaryDirectory() as scratch:
            _check_against_ledger(found, graph, head)
            base = (season_file or graph.stored_season.path).parent
            intact = [files.check_vendor_files(found, graph, v, base, Path(scratch)) for v in graph.variants]
            _make_again(found, graph, rebuild=rebuild, has_vendor_files=all(intact))
    else:
        why = "the other checks need an intact ledger, season.json and secret, and were not made"
        found.not_checked("results, bundles and vendor files", why)
    return {
        "season": name,
        "verified": not found.faults,
        "state": record and record.state,
        "digest": record and record.digest,
        "head": record and record.head,
        "checked": dict(found.checked),
        "amendments": found.amendments,
        "unchecked": found.unchecked,
        "notes": found.notes,
        "faults": found.faults,
    }


def _hash(given: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{64}", text := given.strip().lower()):
        raise BadInput(f"{given!r} is no digest or head hash; they have 64 hexadecimal digits")
    return text


def _locate(home: ReadOnlyHome, given: str) -> tuple[str, Path | None]:
    """The season's name, and its file if that was given: the vendor files are then looked for beside it."""
    names = sorted(folder.name for folder in home.root.glob("seasons/*"))
    if given in names:
        return given, None
    path = Path(given).expanduser()
    path = path / "season.toml" if path.is_dir() else path
    if (name := load_season(path).name if path.is_file() else given) not in names:
        raise NotFound(f"there is no season {name!r} in {home.root}; it has {', '.join(names) or 'none'}")
    return name, path.resolve()


def _check_against_ledger(found: Findings, graph: Graph, head: int | None) -> None:
    stored_season, record = graph.stored_season, graph.record
    check_time(found, stored_season, record)
    check_amendments(found, graph, head)
    ledger.check_freeze(found, stored_season.store.root, record)
    if origin := stored_season.season.derived:
        ledger.check_origin(found, stored_season.home, origin)
    ledger.check_bundles(found, stored_season.home)
    ledger.check_results(found, stored_season, record)
    check_agent_jobs(found, stored_season, record)


def _make_again(found: Findings, graph: Graph, *, rebuild: bool, has_vendor_files: bool) -> None:
    steps = list(graph.steps.values())
    if rebuild:
        listings = {step.name for step in steps if step.listing}
        derived = [step for step in steps if step.stage != "runs" and step.name not in listings]
        if not has_vendor_files:
            derived = [step for step in derived if not listings & set(step.deps)]
            why = "without all vendor files intact, what is read from them was not rebuilt"
            found.not_checked("what is read from vendor files", why)
        recompute(found, graph, derived, "artifacts rebuilt")
    else:
        found.unchecked.append("whether tapes, fits and baselines follow from the vendor files (--rebuild)")
    scorecards = [step for step in steps if step.kind is StepKind.SCORECARD]
    recompute(found, graph, scorecards, "scorecards recomputed")
    check_leaderboard(found, graph)

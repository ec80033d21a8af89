"""Checks of stored bytes: settings, the secret, artifacts, packs and vendor files."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from assets.engine.graph import Graph
from assets.engine.step import Step, StepKind
from assets.evaluation.pack import pack_folder
from assets.markets.variant import Variant
from pipelines.service.audit.findings import Findings
from sigmabench.home import COMMITMENT, Home, StoredSeason, blinded
from sigmabench.markets.faults import BadFile
from sigmabench.records.files import UNFINISHED
from sigmabench.records.hashing import hash_file, hash_value
from sigmabench.records.ids import ArtifactKey
from sigmabench.records.pack_folder import FORMAT, INDEX
from sigmabench.records.state import SeasonRecord
from sigmabench.records.store import EARLIER, LOCK, MANIFEST, Artifact, Manifest

_CHANGED = "has been changed"


def check_settings(
    found: Findings, home: Home, name: str, record: SeasonRecord | None
) -> StoredSeason | None:
    """The season, if its settings and its secret are intact."""
    before, terms = len(found.faults), record and record.terms and record.terms.values
    with found.checking(path := home.folder(name) / "season.json"):
        kept = json.loads(text := path.read_bytes())
        body = {key: value for key, value in kept.items() if key != "checksum"}
        if text != json.dumps(body | {"checksum": hash_value(body)}, indent=1).encode():
            found.fault(path, f"{_CHANGED}: it does not match its checksum")
        elif terms and kept["settings"] != terms["settings"]:
            found.fault(path, "holds other settings than were frozen")
    with found.checking(path := home.folder(name) / "secret"):
        secret = bytes.fromhex((text := path.read_bytes()).decode())
        if text != secret.hex().encode():
            found.fault(path, _CHANGED)
        elif terms and blinded(secret, COMMITMENT) != terms["secret"]:
            found.fault(path, "is not the secret that was frozen")
    if len(found.faults) == before:
        with found.checking(home.folder(name) / "season.json"):
            return StoredSeason(home, name)
    return None


def check_artifacts(found: Findings, root: Path, title: str) -> dict[str, list[Artifact]]:
    """Every artifact below `root`, by key, with its versions. One with damage has none."""
    folders = sorted({path.parent for path in _files(root)} - {root})
    stored: dict[str, list[Artifact]] = {}
    with found.progress.stage(title, len(folders)):
        for folder in folders:
            key, before = folder.relative_to(root).as_posix(), len(found.faults)
            versions: list[Artifact] = []
            with found.checking(folder):
                versions = _check_folder(found, folder, key)
            stored[key] = versions if len(found.faults) == before else []
            found.progress.advance()
    return stored


def _files(folder: Path, pattern: str = "**/*") -> Iterator[Path]:
    for path in folder.glob(pattern):
        if not (path.is_dir() or path.name == LOCK or path.name.startswith(UNFINISHED)):
            yield path


def _check_folder(found: Findings, folder: Path, key: str) -> list[Artifact]:
    present = set(_files(folder, "*"))
    count = sum(path.match(EARLIER) for path in present)
    manifests = [folder / EARLIER.replace("*", str(number + 1)) for number in range(count)]
    manifests.append(folder / MANIFEST)
    versions = [version for path in manifests if (version := _check_manifest(found, path, key)) is not None]
    altered = {path for version in versions for path in version.altered()}
    named = {version.path(name) for version in versions for name in version}
    strays = present - named - set(manifests) if len(versions) == len(manifests) else set()
    for path in sorted(altered | strays):
        problem = "is in no manifest" if path in strays else _CHANGED if path.exists() else "is missing"
        # A part's name tells whether a final failed, and the hash in it could be matched against guesses.
        found.fault(*((folder, f"one of its files {problem}") if found.is_sealed(key) else (path, problem)))
    return versions


def _check_manifest(found: Findings, path: Path, key: str) -> Artifact | None:
    with found.checking(path):
        manifest = Manifest.read(path)
        if path.read_bytes() != manifest.to_text().encode():
            found.fault(path, f"{_CHANGED}: it does not match its checksum")
        elif manifest.key != key:
            found.fault(path, "belongs to another artifact")
        else:
            return Artifact(path.parent, manifest)
    return None


def check_lineage(found: Findings, root: Path) -> None:
    """What each artifact says that it read is what is stored."""
    stored = found.stored
    for key, versions in stored.items():
        for name, content in versions[-1].manifest.artifacts_read.items() if versions else ():
            if stored.get(name) == []:
                continue
            # The reader is not named: beside a twin's input, it would tell a run's world.
            reader = "a later artifact" if found.sealed and ArtifactKey(key).unit else key
            if name not in stored:
                found.fault(root / name, f"is missing, and {reader} read it")
            elif content not in _valid_contents(found.steps.get(name.step), stored[name]):
                problem = f"is not what {reader} read: forged, or corrected and not built since"
                found.fault(root / name, problem)


def _valid_contents(step: Step | None, versions: Sequence[Artifact]) -> set[str]:
    """Answers outlive the pack that they were given with, which is kept."""
    valid = versions if step is None or step.kind is StepKind.PACK else versions[-1:]
    return {version.manifest.content for version in valid}


def check_packs(found: Findings, folder: Path, variants: list[Variant]) -> None:
    for variant in variants:
        built = found.stored.get(variant.name("public_pack"))
        if built and not (expected := pack_folder(variant, built[-1])).is_dir():
            found.fault(expected, "is missing")
    for root in sorted(folder.glob("packs/[!.]*")):
        found.checked["packs"] += 1
        inside = check_artifacts(found, root, "hashing the pack")
        for stray in sorted(set(_files(root, "*")) - {root / INDEX}):
            found.fault(stray, "does not belong in the pack")
        with found.checking(path := root / INDEX):
            index = json.loads(text := path.read_bytes())
            index.pop("format")
            content = hash_value({"index": hashlib.sha256(json.dumps(index).encode()).hexdigest()})
            due_text = json.dumps(FORMAT.stamped(index), indent=1).encode()
            if text != due_text or not content.startswith(root.name):
                found.fault(path, _CHANGED)
                continue
            for key in sorted(index["contents"].keys() | inside.keys()):
                if key not in inside:
                    found.fault(root / key, "is missing")
                elif inside[key] and inside[key][-1].manifest.content != index["contents"].get(key):
                    found.fault(root / key, "is not what the pack's index names")


def check_vendor_files(found: Findings, graph: Graph, variant: Variant, base: Path, scratch: Path) -> bool:
    """Hash the world's vendor files anew, and say whether all are there and intact."""
    listed: dict[str, str] = {}
    readings: dict[str, str] = {}
    for step in graph.market.steps(graph, variant):
        if step.listing and (versions := found.stored.get(step.name)):
            listed |= graph.record.files.get(step.name) or versions[-1]["files"]
            readings |= versions[-1].manifest.inputs
    before, present = len(found.faults), {name for name in listed if (base / name).exists()}
    if absent := len(listed) - len(present):
        found.not_checked(
            f"{absent} absent vendor files",
            f"{absent} of {len(listed)} vendor files are not under {base}, and were not checked",
        )
    if not present:
        return not absent
    surveyed, survey = {}, variant.name("survey")
    with found.checking(base):
        try:
            # The home's own survey goes by file times, so a new one is made.
            variant.files = variant.survey(base, scratch / survey)
            surveyed = {file.name: file for file in variant.files}
        except BadFile as error:
            found.fault("vendor files", error.without_values)
    for name in sorted(present):
        found.checked["vendor files"] += 1
        with found.checking(path := base / name):
            if (surveyed[name].sha256 if name in surveyed else hash_file(path)) != listed[name]:
                found.fault(path, "is not the vendor file that was entered")
            elif name in surveyed and surveyed[name].fingerprint != readings.get(f"reading:{name}"):
                found.fault(path, "would be read differently now: a sidecar file in its folder has changed")
    _check_survey(found, variant.stored_season.folder / survey, scratch / survey)
    return not absent and len(found.faults) == before


def _check_survey(found: Findings, cache: Path, fresh: Path) -> None:
    """An entry that a build would trust must say what a new reading says."""
    for entry in fresh.glob("*.json"):
        if (path := cache / entry.name).exists():
            with found.checking(path):
                kept, expected = json.loads(path.read_bytes()), json.loads(entry.read_bytes())
                if kept["stamps"] == expected["stamps"] and kept != expected:
                    found.fault(path, _CHANGED)

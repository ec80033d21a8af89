"""A derived season: the data, secret and settings of a released one, with a record of its own.

Its artifacts are hard links to the original's. A stored file is never written in place, so neither season
can change the other.
"""

import shutil
from collections.abc import Collection

from assets.engine.graph import Graph
from assets.engine.step import Step
from pipelines.progress import SILENT, Progress
from pipelines.service.seasons.building import build
from pipelines.service.seasons.lifecycle import freeze, secret_is_public
from pipelines.service.seasons.registry import resolved, settings_lease
from sigmabench.errors import Refused
from sigmabench.home import StoredSeason
from sigmabench.markets.registry import season_from
from sigmabench.records.artifact import damage
from sigmabench.records.events import DataEntered, QualityAccepted
from sigmabench.records.files import write_secret
from sigmabench.records.ledger import NO_RUNS
from sigmabench.records.store import Store
from sigmabench.season.model import Derived


def derive_season(
    original: StoredSeason, name: str, campaign: str, tasks: Collection[str], progress: Progress = SILENT
) -> StoredSeason:
    """Make and freeze it, with those of `tasks` that the original lacks. It goes on where a kill left it."""
    home, graph = original.home, Graph(original, NO_RUNS)
    if not graph.record.released:
        raise Refused(f"season {original.name} is sealed, and a season derived from it would lift the seal")
    shared = [step for step in graph.steps.values() if _is_shared(graph, step)]
    with home.ledger.lease(settings_lease(name)):
        if name not in home.season_names():
            write_secret(home.folder(name) / "secret", original.secret.hex())
            _link(graph, shared, Store(home.folder(name) / "artifacts"))
            _copy_findings(graph, name)
            home.keep_season(_settings(original, name, campaign, tasks), original.path)
    derived = Graph(home.season(name))
    if not derived.record.frozen:
        build(derived, lambda step: step.stage != "runs", progress)
        _refuse_other_data(graph, derived, shared)
        freeze(derived.stored_season, progress)
    return home.season(name)


def _is_shared(original: Graph, step: Step) -> bool:
    if step.stage == "runs" or step.display_only:
        return False
    return step.stage == "data" or not original.sealed(step.window)


def _link(original: Graph, steps: Collection[Step], store: Store) -> None:
    for key in (key for step in steps for key in step.keys):
        if (artifact := original.find(key)) is not None:
            if not artifact.whole:
                raise damage(artifact.folder)
            store.adopt(artifact)


def _copy_findings(original: Graph, name: str) -> None:
    """What is known of the vendor files, which may have been put away since."""
    home, record = original.stored_season.home, original.record
    if (survey := original.stored_season.folder / "survey").is_dir():
        shutil.copytree(survey, home.folder(name) / survey.name, dirs_exist_ok=True)
    with home.ledger.writing(name) as chain:
        if chain.events():
            return
        for listing, files in record.files.items():
            until = record.data_until.get(listing, 0)
            chain.append(DataEntered(listing=listing, files=files, changed=[], until=until))
        for event in home.ledger.events(original.stored_season.name, NO_RUNS):
            if isinstance(event.payload, QualityAccepted):
                chain.append(event.payload)


def _settings(original: StoredSeason, name: str, campaign: str, tasks: Collection[str]) -> dict[str, object]:
    derived = Derived(
        of=original.name, head=str(original.record().head), rehearsal=secret_is_public(original)
    )
    settings = original.settings | {
        "name": name,
        "campaign": campaign,
        "derived": derived.model_dump(),
        "tasks": original.settings["tasks"]
        | {task: {} for task in tasks if task not in original.season.tasks},
    }
    return resolved(season_from(settings, name), name).model_dump(mode="json")


def _refuse_other_data(original: Graph, derived: Graph, shared: Collection[Step]) -> None:
    """A vendor file may have been corrected since the original was scored."""
    derived.forget()
    released = [step for step in shared if step.stage == "data" and not original.sealed(step.window)]
    for key in (key for step in released if not step.listing for key in step.keys):
        if original.content(key) not in (None, derived.content(key)):
            name = original.stored_season.name
            raise Refused(
                f"the vendor files of season {name} now give another {key}. Put back what changed, or run "
                f"`sigmabench season amend {name} --reason TEXT`."
            )

"""How often anyone's bundle passes in null worlds. It is replayed in the sandbox, as in a season."""

import tempfile
from pathlib import Path

import polars as pl

from assets.evaluation.replaying import replay_bundle
from pipelines.progress import SILENT, Progress
from pipelines.service.calibration.tasks import in_parallel
from pipelines.service.runs.dry_run import check_bundle
from sandbox.bundles import store_bundle
from scoring.calibration.batches import VERDICTS, Verdict, WorldBatch, Worlds, judged, split
from scoring.calibration.plan import Plan
from scoring.calibration.rates import against_limit, rates
from scoring.calibration.results import PassRate
from sigmabench.errors import BadInput
from sigmabench.limits import Limits
from sigmabench.pack import Pack, load_pack
from sigmabench.records.pack_folder import write_pack
from sigmabench.records.store import Parts, Store
from sigmabench.registry import get_task
from sigmabench.season import Season
from sigmabench.tasks import Task
from sigmabench.tasks.luck import Draws

# A replay takes longer than a fit, so small batches cost little and spread well.
PER_FIT = 10


def calibrate_bundle(plan: Plan, path: Path, limits: Limits, progress: Progress = SILENT) -> PassRate:
    """A world in which the bundle fails counts as not passed. One that fails on train is refused."""
    if len(plan.season.tasks) != 1:
        raise BadInput("a bundle answers one task; name it with --task")
    task, season = get_task(*plan.season.tasks), plan.season.model_copy(update={"limits": limits})
    with tempfile.TemporaryDirectory() as scratch:
        digest = store_bundle(path, Path(scratch), limits)
        if task.declaration:
            task.declaration(Path(scratch, digest))
        # The simulator is public. Worlds that follow from the bundle's digest cannot be written into it.
        worlds = Worlds(task.lineup.testbed.null, f"bundle {digest}", plan.seed, PER_FIT)
        jobs = [(Path(scratch, digest), season, task.name, batch) for batch in split(worlds, plan.worlds)]
        verdicts = pl.concat(in_parallel("Null worlds, in the sandbox", _play, jobs, progress)).sort("world")
    counted = rates(verdicts, PER_FIT, plan.worlds)
    return PassRate(
        task=task.name,
        strategy=path.resolve().name,
        description=f"The bundle with digest {digest}",
        series="null",
        world="null",
        skilled=False,
        **counted,
        # Volatility and order flow can be forecast in a null world, so passing those tasks there is no fault.
        **({} if task.edge_in_placebo else against_limit(season, task.name, counted)),
    )


def _play(bundle: Path, season: Season, task_name: str, batch: WorldBatch) -> pl.DataFrame:
    task, first = get_task(task_name), batch.numbers[0]
    draws = batch.worlds.draws(season, first)
    settings = task.settings_in(season)
    fitted, rows = task.fit(draws.train, settings), []
    with tempfile.TemporaryDirectory() as scratch:
        pack = simulated_pack(Path(scratch), task, draws, fitted)
        if first == 0 and (failed := check_bundle(pack, task, bundle)):
            raise BadInput(
                f"the bundle fails on a simulated train window: {failed['diagnostics']['message']}"
            )
        for number in batch.numbers:
            data = draws.draw(task.final_window, number)
            case = task.case(data, settings, fitted)
            result, answers = replay_bundle(bundle, task, case, data, pack.folder)
            if result.failure:
                found = Verdict(False, False, result.failure["code"])
            else:
                found = judged(case, task.judge(case, answers))
            rows.append((number, bundle.name, *found))
    return pl.DataFrame(rows, VERDICTS, orient="row")


def simulated_pack(scratch: Path, task: Task, draws: Draws, fitted: Parts) -> Pack:
    """The public pack of a null world's train window."""
    season, store = draws.train.season, Store(scratch / "store")
    parts = {**task.lineup.testbed.pack_parts(draws), f"{task.name}_fit": fitted}
    index = {
        "season": season.public_settings(),
        "tasks": {task.name: {"title": task.title, "description": task.briefing_in(season)}},
        "key": draws.train.key.hex(),
    }
    artifacts = {key: store.put(key, part, code=str(task.version), inputs={}) for key, part in parts.items()}
    write_pack(scratch / "pack", index, artifacts)
    return load_pack(scratch / "pack")

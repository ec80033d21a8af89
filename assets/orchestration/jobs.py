"""The named jobs. A Dagster job holds one kind of partition, so each step belongs to the job of its kind."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import dagster as dg

from assets.engine.graph import Graph
from assets.engine.step import Step
from assets.orchestration.agents import job_key
from assets.orchestration.factory import dagster_name
from assets.orchestration.metadata import quality_specs


def _heading(step: Step) -> tuple[str, str]:
    """The name and description of the step's job."""
    if step.partitioned_by == "session":
        return f"{step.window}_sessions", f"The data of each of the {step.window} window's sessions."
    if step.partitioned_by is None:
        return "unpartitioned_assets", "What is made once for a season: series, fits, baselines and the pack."
    kind = "trial" if step.window == "validation" else "final"
    return f"{step.task}_{kind}", f"Takes a run's {step.task} {kind} from its bundle to its scorecard."


def steps_job(season: str, steps: Sequence[Step]) -> Any:
    """The job that the last of these steps belongs to, with just these steps in it."""
    (name, description), keys = _heading(steps[-1]), [dg.AssetKey([season, step.name]) for step in steps]
    checks = [spec.key for key, step in zip(keys, steps, strict=True) for spec in quality_specs(key, step)]
    selection = dg.AssetSelection.assets(*keys).without_checks() | dg.AssetSelection.checks(*checks)
    return dg.define_asset_job(dagster_name(f"{season}_{name}"), selection, description=description)


def agent_job(season: str, task: str) -> Any:
    description = f"Lets a run's agent do its {task} research."
    return dg.define_asset_job(
        dagster_name(f"{season}_{task}_agent"), [job_key(season, task)], description=description
    )


def season_jobs(graph: Graph) -> list[Any]:
    season, members = graph.stored_season.name, defaultdict(list)
    for step in graph.steps.values():
        if step.partitioned_by != "run" or step.window:
            members[_heading(step)].append(step)
    jobs = [agent_job(season, task) for task in graph.stored_season.season.tasks]
    for steps in members.values():
        bundles = [graph.steps[f"{steps[0].task}_bundles"]] if steps[0].partitioned_by == "run" else []
        jobs.append(steps_job(season, [*bundles, *steps]))
    return jobs

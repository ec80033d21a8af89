"""What the daemon does unasked: start trials, finals and agent jobs, and keep the UI truthful."""

import json
from collections.abc import Iterator
from typing import NamedTuple

import dagster as dg

from assets.agents import job_key
from assets.factory import UNITS_TAG, plain, runs_partitions
from assets.presence import fail_dead_runs
from assets.staleness import report_staleness
from assets.steps.baselines import case_steps
from assets.steps.evaluations import result_key
from assets.steps.graph import Graph
from assets.steps.step import WHOLE, Step
from pipelines.service import agents
from scoring.tasks import get_task
from sigmabench.errors import PlatformFault
from sigmabench.home import Home, OpenSeason
from sigmabench.records.runs import FINAL, Evaluation, Run

# Dagster runs that ask for the same work share this tag's value.
WORK_TAG = "sigmabench/work"
# dagster.yaml limits each queue apart, so that agents who wait for trials cannot hold all the places.
QUEUE_TAG = "sigmabench/queue"
MOST_ATTEMPTS = 3
_ON = dg.DefaultSensorStatus.RUNNING


class Work(NamedTuple):
    name: str
    steps: list[Step]
    unit: str = WHOLE


def season_sensors(graph: Graph) -> list[dg.SensorDefinition]:
    root, season = graph.opened.home.root, graph.opened.name

    @dg.sensor(
        name=plain(f"{season}_evaluations"),
        description="Starts agent jobs, each run's trials in turn, and its final once the window has closed.",
        asset_selection=dg.AssetSelection.key_prefixes(season),
        minimum_interval_seconds=5,
        default_status=_ON,
    )
    def evaluations(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        now = Graph(Home(root).season(season))
        wanted = [_evaluation_request(now.opened, context.instance, work) for work in queued_work(now)]
        wanted += [_agent_request(now, context.instance, run) for run in agents.queued(now.record)]
        requests = [request for request in wanted if request]
        return dg.SensorResult(
            requests,
            None if requests else "Nothing is ready to be evaluated.",
            dynamic_partitions_requests=list(_new_partitions(now, context.instance)),
        )

    @dg.sensor(
        name=plain(f"{season}_upkeep"),
        description="Keeps the not_stale checks current, and fails Dagster runs whose process is gone.",
        minimum_interval_seconds=30,
        default_status=_ON,
    )
    def upkeep(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        home = Home(root)
        dead = fail_dead_runs(home, context.instance)
        changed = report_staleness(Graph(home.season(season)), context.instance)
        return dg.SkipReason(f"{changed} checks changed, and {len(dead)} Dagster runs were dead.")

    return [evaluations, upkeep]


def _new_partitions(graph: Graph, instance: dg.DagsterInstance) -> Iterator[dg.AddDynamicPartitionsRequest]:
    for task in graph.opened.season.tasks:
        partitions = runs_partitions(graph.opened.name, task)
        known = set(instance.get_dynamic_partitions(str(partitions.name)))
        if new := [run.id for run in graph.record.runs.values() if run.task == task and run.id not in known]:
            yield partitions.build_add_request(new)


def queued_work(graph: Graph) -> list[Work]:
    """For each run, the next thing that can be done right now. Whatever has to wait is left out."""
    found: dict[str, Work] = {}
    for run in graph.record.runs.values():
        evaluation = next((e for e in run.evaluations if e.unfinished), None)
        if evaluation and not run.paused and not run.over and (work := _work(graph, run, evaluation)):
            found[work.name] = work
    return list(found.values())


def _work(graph: Graph, run: Run, evaluation: Evaluation) -> Work | None:
    window = run.window if evaluation.name == FINAL else "validation"
    if graph.until_closed(window):
        return None
    answers, scorecard = (
        graph.steps[result_key(run, evaluation.name, kind).partition("/")[0]]
        for kind in ("answers", "scorecard")
    )
    bundles = graph.steps[f"{run.task}_bundles"]
    # A hidden window is labelled only after its close, so the first final of a task needs that done.
    baselines = graph.steps[case_steps(graph.world_of(run.id), get_task(run.task), window)[1]]
    if graph.find(baselines.name) is None:
        due = graph.state(baselines, WHOLE).due
        return Work(f"{graph.opened.name} {baselines.name}", [baselines]) if due else None
    needed = [key for key in graph.needs(answers, evaluation.id) if not key.startswith(bundles.name)]
    if answers.waiting(evaluation.id) or any(graph.find(key) is None for key in needed):
        return None
    return Work(f"{evaluation.id} {_resumptions(run)}", [bundles, answers, scorecard], evaluation.id)


def _resumptions(run: Run) -> int:
    """Part of a work's name, so that resuming a run grants it new attempts."""
    return sum(event.kind == "run_resumed" for event in run.events)


def _attempts(instance: dg.DagsterInstance, name: str) -> int | None:
    """How many Dagster runs have tried this work, or None while one is at it."""
    earlier = instance.get_runs(dg.RunsFilter(tags={WORK_TAG: name}))
    return len(earlier) if all(attempt.is_finished for attempt in earlier) else None


def _evaluation_request(opened: OpenSeason, instance: dg.DagsterInstance, work: Work) -> dg.RunRequest | None:
    run, last = work.unit.partition("/")[0], work.steps[-1]
    if (attempts := _attempts(instance, work.name)) is None or (run and _taken(opened, work)):
        return None
    if attempts >= MOST_ATTEMPTS:
        # The ledger was read before the last attempt was seen to end, so it is read again.
        if last.on_fault and opened.record(run).evaluation(work.unit).unfinished:
            last.on_fault(work.unit, PlatformFault())
        return None
    # An entrant waits for a trial, so it goes before finals.
    priority = {"dagster/priority": "1"} if last.window == "validation" else {}
    units = {UNITS_TAG: json.dumps([work.unit])} if run else {}
    return dg.RunRequest(
        run_key=f"{work.name} {attempts}",
        asset_selection=[dg.AssetKey([opened.name, step.name]) for step in work.steps],
        asset_check_keys=[],
        partition_key=run or None,
        tags={WORK_TAG: work.name, QUEUE_TAG: "trials"} | priority | units,
    )


def _agent_request(graph: Graph, instance: dg.DagsterInstance, run_id: str) -> dg.RunRequest | None:
    opened, run = graph.opened, graph.record.run(run_id)
    name = f"{run_id} agent {_resumptions(run)}"
    if (attempts := _attempts(instance, name)) is None or agents.working(opened, run_id):
        return None
    if attempts >= MOST_ATTEMPTS:
        if agents.due(opened.run(run_id)):
            opened.home.ledger.append(opened.name, "run_paused", run_id, by="platform", fault="PlatformFault")
        return None
    return dg.RunRequest(
        run_key=f"{name} {attempts}",
        asset_selection=[job_key(opened.name, run.task)],
        partition_key=run_id,
        tags={WORK_TAG: name, QUEUE_TAG: "agents"},
    )


def _taken(opened: OpenSeason, work: Work) -> bool:
    """Whether `submit`, the API or `season score` is at work on this run already."""
    run, ledger = work.unit.partition("/")[0], opened.home.ledger
    for name in (f"{run} trials", *(f"{opened.name} {step.name} {run}" for step in work.steps)):
        with ledger.lease(name, wait=False) as free:
            if not free:
                return True
    return False

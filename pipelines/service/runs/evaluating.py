"""One evaluation, from its bundle to its scorecard: what it needs, and its Dagster run."""

from assets.engine.graph import Graph
from assets.engine.step import FRESH, Step
from assets.evaluation.baselines import case_steps
from assets.evaluation.results import KINDS, result_step, result_window
from sigmabench.records.ids import WHOLE, EvaluationId, artifact_key
from sigmabench.registry import get_task


def _steps(graph: Graph, unit: str) -> list[Step]:
    evaluation = EvaluationId(unit)
    run = graph.record.run(evaluation.run)
    results = (result_step(run.task, result_window(run, evaluation.name), kind) for kind in KINDS)
    return [graph.steps[name] for name in (f"{run.task}_bundles", *results)]


def _missing_baselines(graph: Graph, step: Step, unit: str) -> tuple[Graph, Step] | None:
    """A hidden window is labelled only after its close, so a task's first final has that done."""
    assert step.task and step.window
    _, name = case_steps(graph.variant_of(EvaluationId(unit).run), get_task(step.task), step.window)
    if step.window == "validation" or graph.find(name) is not None:
        return None
    return (season := Graph(graph.stored_season)), season.steps[name]


def is_current(graph: Graph, unit: str) -> bool:
    fresh = all(graph.state(step, unit) is FRESH for step in _steps(graph, unit))
    return fresh and not graph.record.evaluation(unit).unfinished


def why_waiting(graph: Graph, unit: str) -> str | None:
    """Why the evaluation cannot be made now, if it cannot."""
    bundles, answers, scorecard = _steps(graph, unit)
    for step in (answers, scorecard):
        if (state := graph.state(step, unit)).kind == "held":
            return state.why
    if why := graph.why_waiting(answers, unit):
        return why
    if missing := _missing_baselines(graph, answers, unit):
        season, baselines = missing
        return None if (state := season.state(baselines, WHOLE)).needs_making else state.why
    needed = set(graph.needs(answers, unit)) - {artifact_key(bundles.name, unit)}
    return next((f"{key} has not been built" for key in sorted(needed) if graph.find(key) is None), None)


def evaluate(graph: Graph, unit: str) -> None:
    from pipelines.orchestration.launch import launch

    steps = _steps(graph, unit)
    if missing := _missing_baselines(graph, steps[-1], unit):
        season, baselines = missing
        launch(season, [baselines], [WHOLE])
    launch(graph, steps, [unit])

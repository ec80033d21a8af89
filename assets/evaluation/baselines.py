"""Each task's fit on train, and its labels and reference lines in the later windows."""

from collections.abc import Collection

from assets.engine.context import Context
from assets.engine.step import Made, Reader, Step, StepKind, whole
from assets.engine.versions import changed_version
from assets.markets.registry import get_market
from assets.markets.variant import Variant
from sigmabench.tasks import Case, Task


def case_steps(variant: Variant, task: Task, window: str) -> tuple[str, str]:
    return variant.name(task.name, "fit"), variant.name(task.name, window, "baselines")


def stored_case(variant: Variant, task: Task, window: str, reader: Reader) -> Case:
    fitted, baselines = map(reader.get, case_steps(variant, task, window))
    return Case(variant.season, window, task.settings_in(variant.season), fitted, baselines)


def _data_steps(variant: Variant, task: Task, window: str, ignored: Collection[str] = ()) -> tuple[str, ...]:
    inputs = get_market(task.market).task_inputs(variant, task, window)
    return tuple(step for dataset, steps in inputs.items() if dataset not in ignored for step in steps)


def _until_data(context: Context, variant: Variant, task: Task, window: str) -> str | None:
    if not _data_steps(variant, task, window):
        return None
    return get_market(task.market).why_unusable(context, variant, task, window)


def _settings_hashes(variant: Variant, task: Task) -> dict[str, str]:
    own = get_market(task.market).task_settings
    return variant.settings("name", "windows", "verdicts", "secret", f"tasks.{task.name}", *own)


def fit_step(context: Context, variant: Variant, task: Task) -> Step:
    def make(reader: Reader) -> Made:
        return Made(task.fit(variant.window_data("train", reader), task.settings_in(variant.season)))

    return Step(
        name=variant.name(task.name, "fit"),
        description=f"{task.name}, {task.title}: all that is fixed on train, the reference lines included.",
        kind=StepKind.FIT,
        window="train",
        task=task.name,
        deps=_data_steps(variant, task, "train", task.fit_ignores),
        code=str(task.version),
        held=lambda _: changed_version(context, task),
        make=whole(make),
        external_inputs=lambda _: _settings_hashes(variant, task),
        waiting=lambda _: _until_data(context, variant, task, "train"),
        frozen=True,
    )


def baselines_step(context: Context, variant: Variant, task: Task, window: str) -> Step:
    fit, name = case_steps(variant, task, window)

    def make(reader: Reader) -> Made:
        data = variant.window_data(window, reader)
        return Made(task.label(data, task.settings_in(variant.season), reader.get(fit)))

    return Step(
        name=name,
        description=f"{task.name} in {window}: its questions, labels and the reference lines' answers.",
        kind=StepKind.BASELINES,
        window=window,
        task=task.name,
        deps=(fit, *_data_steps(variant, task, window)),
        code=str(task.version),
        held=lambda _: changed_version(context, task),
        make=whole(make),
        external_inputs=lambda _: _settings_hashes(variant, task),
        waiting=lambda _: context.until_closed(window) or _until_data(context, variant, task, window),
    )

"""The FX market: futures or spot ticks, with daily series and minute bars beside them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from assets.engine.context import Context
from assets.engine.step import Made, Reader, Step, StepKind, whole
from assets.markets.fx.quality import Data, fx_inspections, inspect, quality_records, why_unsound
from assets.markets.fx.series import series_steps
from assets.markets.fx.ticks import tick_steps
from assets.markets.fx.variant import FxVariant
from assets.markets.market import Market
from assets.markets.quality import built_report, checks_version
from assets.markets.views import View, Visible
from sigmabench.markets.fx.quality.ticks import grid
from sigmabench.markets.fx.window import FxWindow
from sigmabench.records.ids import ArtifactKey, artifact_key

if TYPE_CHECKING:
    from sigmabench.protocol import Dialogue
    from sigmabench.tasks import Case, Task

_CHECKED: dict[str, Data] = {"ticks": "tape", "daily": "daily"}
_HEADLINES = ("dollar_factor_share", "same_millisecond_share", "bars_a_session")


def _steps(context: Context, variant: FxVariant) -> Iterator[Step]:
    yield from series_steps(context, variant)
    if variant.season.data.ticks:
        yield from tick_steps(context, variant)
        yield _report_step(context, variant)


def _report_step(context: Context, variant: FxVariant) -> Step:
    def make(reader: Reader) -> Made:
        from sigmabench.markets.fx.train_profile import train_report

        report = train_report(variant.window_data("train", reader))
        return Made({"report": report}, {name: report[name] for name in _HEADLINES})

    return Step(
        name=variant.name("report"),
        description="What train allows: round trips, break-even rates, the dollar factor and the order flow.",
        kind=StepKind.REPORT,
        window="train",
        deps=variant.tick_steps("train", "tape") + variant.tick_steps("train", "bars"),
        make=whole(make),
        external_inputs=lambda _: variant.settings(
            "name", "windows", "contracts", "calendar", "costs", "simulation"
        ),
        waiting=lambda _: why_unsound(context, variant, "train"),
    )


def _stored_report(context: Context, variant: FxVariant) -> tuple[dict[str, Any] | None, str | None]:
    """Train's figures, or why there are none."""
    if not variant.season.data.ticks:
        return None, "This season has no tick data."
    return built_report(context, why_unsound(context, variant, "train"))


def _quality_grid(context: Context, variant: FxVariant, window: str, sealed: bool) -> list[dict[str, str]]:
    if not variant.season.data.ticks or not inspect(context, variant, window, "tape").arrived:
        return []
    records = quality_records(context, variant, window)
    return grid(variant.season, records, sealed=sealed, version=checks_version(context))


def _simulate(folder: Path, *, world: str, **options: Any) -> Path:
    from sigmabench.markets.fx.simulate import WORLDS, write_simulation

    return write_simulation(folder, world=WORLDS[world], **options)


def _public(variant: FxVariant, fits: Sequence[ArtifactKey]) -> list[ArtifactKey]:
    keys = [artifact_key("train_minute_bars"), artifact_key("train_daily"), *fits]
    if variant.season.data.ticks:
        keys.append(artifact_key("thresholds"))
        keys += [artifact_key("train_tape", session.date) for session in variant.calendar.owned("train")]
    return keys


def _forward_is_over(variant: FxVariant) -> bool:
    """Whether the daily values reach the window's last week."""
    span, daily = variant.season.windows.forward, variant.stored_season.store.find("forward_daily")
    last = None if daily is None else daily["values"]["date"].max()
    return bool(span and last and (span.last - last).days < 7)


def _task_inputs(variant: FxVariant, task: "Task", window: str) -> dict[str, tuple[str, ...]]:
    inputs: dict[str, tuple[str, ...]] = {}
    if "ticks" in task.reads:
        inputs |= {"tape": variant.tick_steps(window, "tape"), "bars": variant.tick_steps(window, "bars")}
    if "daily" in task.reads:
        inputs["daily"] = variant.daily_steps(window)
    return inputs


def _why_unusable(context: Context, variant: FxVariant, task: "Task", window: str) -> str | None:
    daily = context.find(variant.name(window, "daily"))
    if "daily" in task.reads and daily is not None and not daily.manifest.files["values"]["rows"]:
        return f"pending: no daily data for the {window} window has arrived"
    causes = (why_unsound(context, variant, window, _CHECKED[data]) for data in sorted(task.reads))
    return next(filter(None, causes), None)


def _replayed(variant: FxVariant, task: "Task", window: str) -> list[ArtifactKey]:
    """Any strategy may ask for daily series. It gets ticks only in a task that reads them."""
    calendar = variant.calendar
    sessions = calendar.warmup(window) + calendar.sessions(window) if "ticks" in task.reads else ()
    tapes = [artifact_key(variant.name(calendar.owners[s.date], "tape"), s.date) for s in sessions]
    return [*tapes, *map(artifact_key, variant.daily_steps(window))]


def _dialogue(task: "Task", case: "Case", data: FxWindow) -> "Dialogue":
    from sigmabench.markets.fx.replay.stream import feed_for

    return feed_for(task, case, data)


def _views(variant: FxVariant, visible: Visible) -> dict[str, View]:
    from assets.markets.fx.views import fx_views

    return fx_views(variant, visible)


FX = Market(
    season_market="fx",
    variant=FxVariant,
    simulate=_simulate,
    agent_guide=Path(__file__).with_name("agent_guide.md").read_text(encoding="utf-8"),
    steps=_steps,
    inspections=fx_inspections,
    public=_public,
    views=_views,
    report=_stored_report,
    quality_grid=_quality_grid,
    forward_is_over=_forward_is_over,
    task_settings=("contracts", "calendar", "rolls", "costs"),
    task_inputs=_task_inputs,
    why_unusable=_why_unusable,
    replayed=_replayed,
    dialogue=_dialogue,
)

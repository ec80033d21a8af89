"""The entrants' public pack, built from an allow-list of train artifacts."""

from pathlib import Path

from assets.steps.context import Context
from assets.steps.step import WHOLE, Made, Reader, Step, artifact_key, whole
from assets.steps.world import World
from scoring.tasks import get_task
from sigmabench.pack import INDEX, PUBLIC_TABLES, public_settings, write_pack
from sigmabench.records.store import Artifact


def pack_folder(world: World, pack: Artifact) -> Path:
    """Named by content: the sandbox can see where a mount comes from, and must not learn its world."""
    return world.opened.folder / "packs" / pack.manifest.content[:16]


def pack_step(context: Context, world: World) -> Step:
    season = world.season
    allowed = [
        (name, WHOLE) for name in ("train_minute_bars", "train_daily", *(f"{t}_fit" for t in season.tasks))
    ]
    if season.data.ticks:
        allowed += [
            ("thresholds", WHOLE),
            *(("train_tape", str(s.date)) for s in world.calendar.owned("train")),
        ]

    def make(reader: Reader) -> Made:
        tasks = {
            task.name: {"title": task.title, "description": task.briefing}
            for task in map(get_task, season.tasks)
        }
        contents = {
            artifact_key(step, unit): reader.get(world.name(step), unit).manifest.content
            for step, unit in allowed
        }
        key = world.key("tasks", "train").hex()
        return Made(
            {"index": {"season": public_settings(season), "tasks": tasks, "key": key, "contents": contents}}
        )

    def write(pack: Artifact) -> None:
        artifacts = {key: context.opened.store.get(world.name(key)) for key in pack["index"]["contents"]}
        write_pack(pack_folder(world, pack), pack["index"], artifacts)

    return Step(
        name=world.name("public_pack"),
        description="What entrants get: train ticks, minute bars, daily series, thresholds and fits.",
        stage="baselines",
        window="train",
        deps=tuple(dict.fromkeys(world.name(step) for step, _ in allowed)),
        make=whole(make),
        facts=lambda _: world.settings(*PUBLIC_TABLES, "simulation", "secret"),
        settled=lambda pack: (pack_folder(world, pack) / INDEX).is_file(),
        settle=write,
    )

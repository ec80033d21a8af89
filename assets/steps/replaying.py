"""Joins a task to the sandbox. Trials, finals, the free check and `try` all replay through here."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from sandbox.replay import Replay, replay
from scoring.task import Case, Task
from sigmabench.market.feed import Feed
from sigmabench.market.window import Market


def replay_bundle(
    bundle: Path, task: Task, case: Case, market: Market, pack: Path | None, hidden: Sequence[Path] = ()
) -> tuple[Replay, pl.DataFrame]:
    """The replay's outcome and the answers, which are empty where the submission failed."""
    feed = Feed(
        market,
        task.ask(case),
        task=task.name,
        facts=case.fitted.get("facts", {}),
        ticks="ticks" in task.reads and not task.side_track,
    )
    # A submission's own words can carry any data that it saw, so they are kept for public data alone.
    public = case.window == "train"
    result = replay(bundle, feed, limits=case.season.limits, pack=pack, diagnostics=public, hidden=hidden)
    return result, pl.DataFrame() if result.failure else feed.answers

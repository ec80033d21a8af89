"""Replay a bundle through a task in a real sandbox."""

from sandbox.replay import replay
from sigmabench.market.feed import Feed


def replay_task(task, case, market, bundle_folder, *, pack=None, backend=None):
    """The task's table of answers. A failure raises, with the bundle's traceback and prints."""
    facts = case.fitted["facts"] if "facts" in case.fitted else {}  # noqa: SIM401
    feed = Feed(market, task.ask(case), task=task.name, facts=facts, ticks="ticks" in task.reads)
    result = replay(
        bundle_folder, feed, limits=case.season.limits, pack=pack, backend=backend, diagnostics=True
    )
    if result.failure:
        raise AssertionError("\n".join([str(result.failure), *result.diagnostics.values()]))
    return feed.answers

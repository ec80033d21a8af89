"""A run's result files."""

import io
import json
from collections.abc import Callable
from functools import partial

from assets.engine.context import Context
from assets.evaluation.leaderboard import card_of
from assets.evaluation.results import disclosed_card, result_window
from pipelines.service.views.runs import feedback
from sigmabench.records.state import FINAL, Run
from sigmabench.records.store import Artifact
from sigmabench.registry import get_task

_HOUR = 3600 * 10**9


def result_files(context: Context, run: Run) -> dict[str, Callable[[], bytes]]:
    """How to write each disclosed file, by name."""
    files: dict[str, Callable[[], bytes]] = {
        "scorecard.json": lambda: _json(card_of(context, run)),
        "trials.json": lambda: _json([feedback(run, trial) for trial in run.trials]),
    }
    for name in (run.claim["trial"], FINAL) if run.claim else ():
        if name and (card := disclosed_card(context, run, name)) is not None:
            if "gains" in card:
                files[f"{result_window(run, name)}-gains.csv"] = partial(_gains, run, card)
            for table in card.get("result_files", ()):
                files[f"{result_window(run, name)}-{table}.parquet"] = partial(_parquet, card, table)
    return files


def _json(value: object) -> bytes:
    return json.dumps(value, indent=1).encode()


def _parquet(card: Artifact, table: str) -> bytes:
    card[table].write_parquet(written := io.BytesIO())
    return written.getvalue()


def _gains(run: Run, card: Artifact) -> bytes:
    """Every task's table. Fills and bets hold the times and prices of quotes; answers can encode any."""
    gains = card["gains"].select("ts", "gain")
    if get_task(run.task).period != "problem":
        # A session's row is stamped with the time of a trade.
        gains = gains.with_columns(gains["ts"] // _HOUR * _HOUR)
    return str(gains.write_csv()).encode()

"""What luck alone would do on a leaderboard, from the rates that calibration measured."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from scoring.pages import words

if TYPE_CHECKING:
    from scoring.calibration.results import Measurement
    from sigmabench.views.boards import BoardRow

NOT_MEASURED = "The luck rate has not been measured for this season's windows, settings and rules."


class Measured(NamedTuple):
    """A task's calibration on the season's own terms, and the rules under which it holds."""

    measurement: Measurement
    rules: int


def with_luck(row: BoardRow, measured: Measured | None) -> BoardRow:
    """The rate says nothing of attempts that were scored under other rules."""
    luck = measured.measurement.luck if measured and set(row["rules"]) <= {measured.rules} else None
    return row | {
        "luck_rate": luck.pass_rate if luck else None,
        "luck_interval": list(luck.interval) if luck else None,
        "luck_passes": luck.pass_rate * row["attempts"] if luck else None,
        "placebo_rate": luck.pass_rate if luck else None,
    }


def passes_against_luck(board: Sequence[BoardRow], unmeasured: str = NOT_MEASURED) -> str:
    """How many of one track's passes luck alone would give. Before the release, only the rate."""
    rate, ends = board[0]["luck_rate"], board[0]["luck_interval"]
    attempts = sum(row["track_attempts"] for row in board)
    released = all(row["track_passes"] is not None for row in board)
    if rate is None or ends is None or any(row["luck_interval"] is None for row in board):
        luck = unmeasured
    elif released:
        expected, low, high = (words.number(attempts * value, 2) for value in (rate, *ends))
        luck = f"Luck alone would give {expected} ({low} to {high}) passes on average"
        luck += f", at a rate of {words.rate(rate, ends)}."
    else:
        luck = f"The luck rate is {words.rate(rate, ends)}."
    if not released:
        return luck
    passes = sum(row["track_passes"] or 0 for row in board)
    return f"{passes:,} of {attempts:,} attempt{'s' * (attempts != 1)} passed. {luck}".rstrip()

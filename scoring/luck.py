"""What luck alone would do on a leaderboard, from the rates that calibration measured."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from scoring.pages import words

if TYPE_CHECKING:
    from scoring.calibration.results import Measurement

Row = Mapping[str, Any]
NOT_MEASURED = "The luck rate has not been measured for these terms and rules."


class Measured(NamedTuple):
    """A task's calibration on the season's own terms, and the rules under which it holds."""

    measurement: "Measurement"
    rules: int


def with_luck(row: Row, measured: Measured | None) -> dict[str, Any]:
    """The rate says nothing of attempts that were scored under other rules."""
    luck = measured.measurement.luck if measured and set(row["rules"]) <= {measured.rules} else None
    return {
        **row,
        "luck_rate": luck and luck.pass_rate,
        "luck_interval": luck and list(luck.interval),
        "luck_passes": luck and luck.pass_rate * row["attempts"],
        # The first release's name for the luck rate.
        "placebo_rate": luck and luck.pass_rate,
    }


def passes_against_luck(board: Sequence[Row], unmeasured: str = NOT_MEASURED) -> str:
    """How many of a board's passes luck alone would give. Before the release, only the rate."""
    rate, ends = board[0]["luck_rate"], board[0]["luck_interval"]
    attempts, released = (
        sum(row["attempts"] for row in board),
        all(row["passes"] is not None for row in board),
    )
    if any(row["luck_interval"] is None for row in board):
        luck = unmeasured
    elif released:
        expected, low, high = (words.number(attempts * value, 2) for value in (rate, *ends))
        luck = f"Luck alone would give {expected} ({low} to {high}), at a rate of {words.rate(rate, ends)}."
    else:
        luck = f"The luck rate is {words.rate(rate, ends)}."
    if not released:
        return luck
    passes = sum(row["passes"] for row in board)
    return f"{passes:,} of {attempts:,} attempt{'s' * (attempts != 1)} passed. {luck}".rstrip()

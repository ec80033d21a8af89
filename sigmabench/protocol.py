"""How a task meets the sandbox: give the next question, accept its answer."""

from collections.abc import Generator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

if TYPE_CHECKING:
    import polars as pl


class Question(NamedTuple):
    """One call of a strategy's callback.

    `subject` becomes the first argument, with its keys as attributes. Its values are JSON values, dates
    or numpy arrays. The second argument is all declared data up to and including `time` that the strategy
    has not had yet. Where `time` is None, there is no second argument.
    """

    callback: str
    subject: Mapping[str, Any]
    time: int | None = None


class InvalidAnswer(Exception):
    """The answer has the wrong shape or range. It is the submission's failure."""


# A task yields questions, is sent each answer as a JSON value, and returns the table of answers.
Questions: TypeAlias = Generator[Question, Any, "pl.DataFrame"]

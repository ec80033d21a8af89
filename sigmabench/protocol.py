"""How a task meets the sandbox: give the next question, accept its answer."""

from collections.abc import Generator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias, TypeVar

from sigmabench.errors import PlatformFault

if TYPE_CHECKING:
    import polars as pl

T = TypeVar("T")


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
    """The answer has the wrong shape or range. It is the submission's failure.

    `check` names the check that refused it. Unlike the message it reaches the entrant from any window, so it
    comes from a fixed list and never from the answer.
    """

    def __init__(self, message: str, check: str | None = None) -> None:
        super().__init__(message)
        self.check = check


# A task yields questions, is sent each answer as a JSON value, and returns the table of answers.
Questions: TypeAlias = Generator[Question, Any, "pl.DataFrame"]


def answered(questions: Generator[T, Any, Any], answer: Any) -> T:
    """Hand a task its answer, and return its next question. After the last it raises `StopIteration`."""
    try:
        return questions.send(answer)
    except (StopIteration, InvalidAnswer, PlatformFault, OSError, MemoryError):
        raise
    except Exception as error:
        # An answer that trips a task's check must not pass for a fault, which is a free trial.
        raise InvalidAnswer(f"the task cannot use this answer: {error!r}") from error


class InvalidDeclaration(Exception):
    """The strategy asked for data that does not exist or is not on offer. It is the submission's failure."""


class Message(NamedTuple):
    """What the sandbox carries to a strategy without looking inside: a small value and raw bytes."""

    head: Any
    blocks: Sequence[bytes | memoryview] = ()
    size: int = 0
    """The bytes in all blocks together."""
    startup: bool = False
    """Whether its time counts as starting up, as that of a dialogue's first message always does."""
    longest_bytes: int = 0
    """If above 0, the answer may be up to this many raw bytes in place of a JSON value."""


class Dialogue(Protocol):
    """All that the sandbox knows of a task and its market."""

    runner: str
    """The module that the sandbox runs to hand the messages to the submission."""
    answers: "pl.DataFrame"
    """The task's table, once the last question is answered."""

    def messages(self, declaration: Any) -> Generator[Message, Any, None]:
        """Yield the message that starts the strategy, then one a call, and be sent each answer.

        The declaration and the answers are JSON values or bytes from the submission, so they can be anything.
        `InvalidDeclaration` and `InvalidAnswer` refuse them.
        """

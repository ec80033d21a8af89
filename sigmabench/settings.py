"""The base of every validated settings table, and errors that name the key."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from sigmabench.errors import BadInput


class Settings(BaseModel):
    # A misspelt key must not fall back to its default in silence.
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


S = TypeVar("S", bound=BaseModel)


def validated(model: type[S], values: Any, source: str, prefix: str = "") -> S:
    """Build `model` from `values`, or raise one error with every problem and its key."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            key = prefix + "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in problem["loc"])
            cause = "unknown key" if problem["type"] == "extra_forbidden" else problem["msg"]
            parts = (source, key.lstrip("."), cause.removeprefix("Value error, "))
            problems.append(": ".join(filter(None, parts)))
        raise BadInput("\n".join(problems)) from None

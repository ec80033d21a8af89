"""The base of every validated settings table, and errors that name the key."""

from collections.abc import Mapping
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from sigmabench.errors import BadInput


class Settings(BaseModel):
    # A misspelt key must not fall back to its default in silence.
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    retired: ClassVar[Mapping[str, str]] = {}
    """Keys that earlier releases had, each with why it went. Stored seasons and packs may still hold them."""

    @model_validator(mode="before")
    @classmethod
    def _without_retired(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        return {key: value for key, value in values.items() if key not in cls.retired}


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

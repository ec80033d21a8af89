"""Results that are kept with the value that they follow from, such as a window or a case."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


def remembered(function: F) -> F:
    """Like `functools.cache`, but a result lives as long as the first argument, which need not be hashable.

    Callers share the result, so none of them may change it.
    """

    @wraps(function)
    def remembering(owner: Any, *arguments: Any) -> Any:
        results, key = vars(owner).setdefault("_remembered", {}), (remembering, *arguments)
        if key not in results:
            results[key] = function(owner, *arguments)
        return results[key]

    return cast(F, remembering)

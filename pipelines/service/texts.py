"""Short texts that people give, and that go into the ledger."""

from sigmabench.errors import BadInput


def _checked(text: str, what: str, longest: int) -> str:
    if not 0 < len(text) <= longest or not text.isprintable():
        raise BadInput(f"{what} has 1 to {longest} printable characters")
    return text


def stated(reason: str) -> str:
    return _checked(" ".join(reason.split()), "a reason", longest=1000)


def entrant_name(given: str) -> str:
    return _checked(" ".join(given.split()), "an entrant's name", longest=80)


def check_idempotency_key(key: str) -> str:
    return _checked(key, "an idempotency key", longest=200)

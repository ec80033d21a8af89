"""The reason that an organizer enters in the ledger with a decision."""

from sigmabench.errors import BadInput

LONGEST_REASON = 1000


def stated(reason: str) -> str:
    if not 0 < len(reason := " ".join(reason.split())) <= LONGEST_REASON or not reason.isprintable():
        raise BadInput(f"a reason has 1 to {LONGEST_REASON} printable characters")
    return reason

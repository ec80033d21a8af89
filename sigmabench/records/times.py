"""The ledger's times as people read them."""

import datetime as dt


def iso_time(ts: int) -> str:
    """UTC nanoseconds, to the second."""
    return dt.datetime.fromtimestamp(ts // 10**9, dt.UTC).isoformat()

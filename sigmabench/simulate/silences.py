"""A thinly sampled world would be silent at night for longer than a real market ever is."""

import numpy as np

from sigmabench.market.calendar import MINUTE
from sigmabench.market.tape import Int64, Quotes

# Together they stay below the half hour at which the quality check warns.
LOOK_EVERY_MINUTES, QUIET_MINUTES = 5, 24


def without_long_silences(quotes: Quotes, minutes: Int64) -> Quotes:
    """Send the standing quote again once it has grown old. That tells nothing of what comes next."""
    looks = minutes[::LOOK_EVERY_MINUTES]
    rows = quotes.prevailing(looks)
    looks, rows = looks[rows >= 0], rows[rows >= 0]
    quiet = looks - quotes.ts[rows] >= QUIET_MINUTES * MINUTE
    if not quiet.any():
        return quotes
    rows = rows[quiet]
    again = Quotes._make(column[rows] for column in quotes)._replace(ts=looks[quiet])
    return Quotes._make(np.insert(old, rows + 1, new) for old, new in zip(quotes, again, strict=True))

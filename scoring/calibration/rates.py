"""From one strategy's verdicts to its pass rates."""

from collections import Counter

import numpy as np
import polars as pl
from numpy.typing import NDArray

from scoring.calibration.batches import WINDOWS_PER_FIT
from scoring.calibration.results import Row
from sigmabench import stats
from sigmabench.market.tape import Int64


def rates(verdicts: pl.DataFrame) -> Row:
    fits = verdicts["world"].to_numpy() // WINDOWS_PER_FIT
    passed, published = verdicts["passed"].to_numpy(), verdicts["published"].to_numpy()
    failures = Counter(" ".join(verdicts["failed_clauses"]).split())
    return {
        "pass_rate": float(passed.mean()),
        "interval": interval(passed, fits),
        "published_rate": float(published.mean()),
        "published_interval": interval(published, fits),
        "passes": int(passed.sum()),
        "worlds": len(verdicts),
        "failed_clauses": {name: count / len(verdicts) for name, count in failures.most_common()},
    }


def interval(passed: NDArray[np.bool_], fits: Int64) -> list[float]:
    """Wilson's 95 % interval, stretched to Student's over whole fits, as a fit's worlds can pass together."""
    wilson = stats.proportion_interval(int(passed.sum()), len(passed)) or (0.0, 1.0)
    # Only the clustered standard error is read, and no resample enters that.
    by_fit = stats.session_test(passed.astype(float), fits, rng=np.random.default_rng(0), resamples=1)
    lows, highs = zip(wilson, by_fit.interval() or wilson, strict=True)
    return [max(min(lows), 0.0), min(max(highs), 1.0)]

import numpy as np
import polars as pl

from benchmarks.timing import Timing, timed


def bars(trades: dict[str, np.ndarray], threshold: int) -> Timing:
    """The result is the bought and the sold volume of each bar."""
    frame, size, side = pl.DataFrame(trades), pl.col("size"), pl.col("side")
    notional = pl.col("price") * size
    query = (
        frame.lazy()
        .with_columns(bar=((notional.cum_sum() - notional) // threshold).set_sorted())
        .with_columns(bought=size * (side > 0), sold=size * (side < 0))
        .group_by("bar", maintain_order=True)
        .agg(pl.len(), pl.sum("size", "bought", "sold"))
    )
    timings = [timed(lambda e=engine: query.collect(engine=e)) for engine in ("in-memory", "streaming")]
    best = min(timings, key=lambda timing: timing.cpu)
    return best._replace(result=best.result.select("bought", "sold").to_numpy())

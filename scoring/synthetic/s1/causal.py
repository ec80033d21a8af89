"""S1's generator: structural models around a known X → Y, driven by real features."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from sigmabench.errors import BadInput
from sigmabench.lazy import pl
from sigmabench.markets.fx.window import FxWindow
from sigmabench.stats.inputs import Floats

# A variable's direct edge with X and with Y: +1 into it, -1 out of it, 0 none.
ROLE_EDGES = {
    "confounder": (1, 1),
    "collider": (-1, -1),
    "mediator": (-1, 1),
    "cause_of_x": (1, 0),
    "cause_of_y": (0, 1),
    "consequence_of_x": (-1, 0),
    "consequence_of_y": (0, -1),
    "independent": (0, 0),
}
ROLES = tuple(ROLE_EDGES)
X, Y = 0, 1
MOST_FEATURE_ROWS = 20_000
CLIP = 4.0
# Each keeps a linear part, so that every edge shows in a correlation.
CURVES = (
    lambda cause: np.tanh(2 * cause),
    lambda cause: np.maximum(cause, 0),
    lambda cause: np.minimum(cause, 0),
    lambda cause: cause + 1.5 * np.sin(2 * cause),
)


def standardised(values: Floats) -> Floats:
    return (values - values.mean(axis=0)) / values.std(axis=0)


def bar_features(train: FxWindow) -> pl.DataFrame:
    """Features of train's bars, standardised within each contract. Those that never vary are left out."""
    move = pl.col("mid").log().diff().over("contract", "expiry").fill_nan(None)
    features = {
        "return": move,
        "absolute_return": move.abs(),
        "duration": (pl.col("close_ts") - pl.col("open_ts")).sqrt(),
        "imbalance": (pl.col("buy_volume") - pl.col("sell_volume")) / pl.col("volume"),
        "trade_size": pl.col("volume") / pl.col("trades"),
    }
    bars = train.calls.select("contract", **features).drop_nulls().sort("contract", maintain_order=True)
    scaled = []
    for contract in bars.partition_by("contract", include_key=False):
        values = contract.to_numpy()
        spread = values.std(axis=0)
        scaled.append((values - values.mean(axis=0)) / np.where(spread > 1e-12, spread, np.inf))
    pooled = np.concatenate([np.empty((0, len(features))), *scaled]).clip(-CLIP, CLIP)
    pooled = pooled[:: len(pooled) // MOST_FEATURE_ROWS + 1]
    varying = {name: column for name, column in zip(features, pooled.T, strict=True) if column.any()}
    if not varying:
        raise BadInput("S1: train has too few bars to take features from")
    return pl.DataFrame(varying).cast(pl.Float32)


def roles_of(edges: NDArray[np.bool_]) -> list[int]:
    """The role of each variable but X and Y, in an acyclic graph with `edges[cause, effect]` and X first."""
    towards = edges[2:, :2].astype(int) - edges[:2, 2:].T
    codes = list(ROLE_EDGES.values())
    return [codes.index(tuple(pair)) for pair in towards.tolist()]


def draw_graph(
    rng: np.random.Generator, roles: list[int], density: float
) -> tuple[NDArray[np.bool_], list[int]]:
    """A graph in which variable 2 + i has `roles[i]`, and an order in which causes come first."""
    count = 2 + len(roles)
    edges, place = np.zeros((count, count), np.bool_), np.empty(count)
    edges[X, Y], place[X], place[Y] = True, 1, 2
    for variable, role in enumerate(roles, 2):
        low, high = 0.0, 3.0
        for end, direction in zip((X, Y), ROLE_EDGES[ROLES[role]], strict=True):
            if direction > 0:
                edges[variable, end], high = True, min(high, place[end])
            elif direction < 0:
                edges[end, variable], low = True, max(low, place[end])
        place[variable] = rng.uniform(low, high)
    edges[2:, 2:] = (place[2:, None] < place[2:]) & (rng.random((len(roles), len(roles))) < density)
    return edges, np.argsort(place).tolist()


def draw_rows(
    rng: np.random.Generator,
    edges: NDArray[np.bool_],
    order: list[int],
    features: Floats,
    *,
    rows: int,
    curved_share: float,
    blur: float,
) -> Floats:
    """Standardised columns. Each is a sum of functions of its causes, plus its own stretch of a feature.

    The features are public. Unless they are blurred and the rows shuffled, a variable's noise could be
    looked up in them, and with it all of its descendants.
    """
    values = np.empty((rows, len(order)))
    for variable in order:
        stretch = (rng.integers(len(features)) + np.arange(rows)) % len(features)
        noise = features[stretch, rng.integers(features.shape[1])] + blur * rng.standard_normal(rows)
        total = rng.choice((-1, 1)) * standardised(noise)
        for cause in np.flatnonzero(edges[:, variable]):
            term = values[:, cause]
            if rng.random() < curved_share:
                term = standardised(CURVES[rng.integers(len(CURVES))](term))
            total += rng.choice((-1, 1)) * rng.uniform(0.4, 1.0) * term
        values[:, variable] = standardised(total)
    return rng.permutation(values)

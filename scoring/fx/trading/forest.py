"""M1's textbook line: meta-labelling with a random forest (López de Prado 2018, chapters 3, 4, 6 and 7)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring.fx.trading.book import Book
from scoring.fx.trading.closes import market_closes, trailing_mean, trailing_sum
from scoring.fx.trading.signal import Events
from sigmabench import stats
from sigmabench.compiled import kernel
from sigmabench.lazy import pl
from sigmabench.markets.fx.settings import PRICE_SCALE
from sigmabench.markets.fx.tape import Int64
from sigmabench.markets.fx.window import FxWindow
from sigmabench.season.sessions import HOUR, SECOND
from sigmabench.stats.inputs import Floats

_LOOKBACKS = (1, 5, 20, 50, 200)
FEATURES = (
    *(f"{name}_{bars}" for name in ("move", "flow") for bars in _LOOKBACKS),
    *("volatility_20", "volatility_200", "seconds_20", "dollar_move_20", "dollar_flow_20"),
    *("spread", "hours_to_break", "hours_to_closeout", "side"),
)
_DIRECTED = [column for column, name in enumerate(FEATURES) if "move" in name or "flow" in name]
# A share of the trees ranks the leaf sizes as well as all of them would.
_VALIDATION_SHARE = 0.15
_LEAF = -1


def features(
    market: FxWindow, book: Book, events: Events, barriers: Mapping[str, float]
) -> NDArray[np.float32]:
    """Events × FEATURES, from bars that had closed by each event. Moves and flow are signed by its side."""
    calls, scale = market.calls, np.array(list(barriers.values()))
    times = calls["close_ts"].to_numpy()
    own = np.zeros((len(events.call), 2 * len(_LOOKBACKS) + 3))
    dollar = np.zeros((len(events.call), 2))
    for number, closes in enumerate(market_closes(market)):
        if not len(closes.call):
            continue
        moves = np.diff(closes.level, prepend=0) / scale[number]
        seconds = np.diff(times[closes.call], prepend=times[closes.call[0]]) / SECOND
        series = np.array(
            [
                *(trailing_sum(moves, bars) for bars in _LOOKBACKS),
                *(trailing_mean(closes.flow, bars) for bars in _LOOKBACKS),
                *(np.sqrt(trailing_mean(moves**2, bars)) for bars in (20, 200)),
                trailing_mean(seconds, 20),
            ]
        )
        latest = np.searchsorted(closes.call, events.call, side="right") - 1
        known = np.where(latest >= 0, series[:, latest], 0).T
        own[events.contract == number] = known[events.contract == number]
        dollar += known[:, [FEATURES.index("move_20"), FEATURES.index("flow_20")]] / len(scale)
    at = calls[events.call]
    table = np.column_stack(
        [
            own,
            dollar,
            ((at["ask"] - at["bid"]) / PRICE_SCALE / at["mid"]).to_numpy() / scale[events.contract],
            (at["break_ts"] - at["close_ts"]) / HOUR,
            (book.decided_ts[book.end[events.slot]] - times[events.call]) / HOUR,
            events.side,
        ]
    )
    table[:, _DIRECTED] *= events.side[:, None]
    return table.astype(np.float32)


def fit_forest(
    table: NDArray[np.float32],
    profits: Floats,
    contract: Int64,
    spans: tuple[Int64, Int64],
    *,
    trees: int,
    folds: int,
    embargo: int,
    leaf_shares: Sequence[float],
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The forest's nodes, and its settings with the chance of a win at which an event breaks even.

    `spans` are the times at which each label begins and ends. Purging by them covers all contracts at once,
    since one dollar move decides labels in all of them.
    """
    from sklearn.metrics import log_loss

    won, (starts, ends) = profits > 0, spans
    if min(won.sum(), (~won).sum()) < folds:
        never = {"root": True, "left": _LEAF, "right": _LEAF, "feature": 0, "cut": 0.0, "win": 0.0}
        return pl.DataFrame(never), {"break_even": 1.0, "leaf_share": None, "losses": []}
    weights = np.empty(len(won))
    for number in np.unique(contract):
        weights[contract == number] = stats.uniqueness(starts[contract == number], ends[contract == number])

    def validation_loss(leaf_share: float) -> float:
        chances = np.full(len(won), 0.5)
        for fitting, held_out in stats.PurgedKFold(starts, ends, n_splits=folds, embargo=embargo).split():
            if 0 < won[fitting].sum() < len(fitting):
                few = max(1, round(trees * _VALIDATION_SHARE))
                forest = grow(table[fitting], won[fitting], weights[fitting], few, leaf_share)
                chances[held_out] = win_chances(nodes_of(forest), table[held_out])
        return float(log_loss(won, chances, sample_weight=weights))

    losses = [validation_loss(share) for share in leaf_shares]
    leaf_share = leaf_shares[int(np.argmin(losses))]
    gain, loss = (abs(np.average(profits[rows], weights=weights[rows])) for rows in (won, ~won))
    chosen = {"break_even": float(loss / (gain + loss)), "leaf_share": leaf_share, "losses": losses}
    return nodes_of(grow(table, won, weights, trees, leaf_share)), chosen


def grow(
    table: NDArray[np.float32], won: NDArray[np.bool_], weights: Floats, trees: int, leaf_share: float
) -> Any:
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(
        trees,
        criterion="entropy",
        min_weight_fraction_leaf=leaf_share,
        # Labels overlap, so a full-size draw would hand every tree nearly the same information.
        max_samples=max(1, round(weights.sum())),
        random_state=0,
        n_jobs=2,
    ).fit(table, won, sample_weight=weights)


def nodes_of(forest: Any) -> pl.DataFrame:
    """A fitted forest as one table. `left` and `right` count from the tree's root."""
    trees = [estimator.tree_ for estimator in forest.estimators_]
    return pl.DataFrame(
        {
            "root": np.concatenate([np.arange(tree.node_count) == 0 for tree in trees]),
            "left": np.concatenate([tree.children_left for tree in trees]),
            "right": np.concatenate([tree.children_right for tree in trees]),
            "feature": np.concatenate([tree.feature for tree in trees]),
            "cut": np.concatenate([tree.threshold for tree in trees]),
            "win": np.concatenate([tree.value[:, 0, 1] for tree in trees]),
        }
    )


def win_chances(nodes: pl.DataFrame, table: NDArray[np.float32]) -> Floats:
    columns = (nodes[name].to_numpy(writable=True) for name in ("left", "right", "feature", "cut", "win"))
    return _vote(np.ascontiguousarray(table), np.flatnonzero(nodes["root"].to_numpy()), *columns)


@kernel()
def _vote(
    table: NDArray[np.float32],
    roots: Int64,
    left: Int64,
    right: Int64,
    feature: Int64,
    cut: Floats,
    win: Floats,
) -> Floats:
    chances = np.zeros(len(table))
    for root in roots:
        for row in range(len(table)):
            node = root
            while left[node] != _LEAF:
                node = root + (left[node] if table[row, feature[node]] <= cut[node] else right[node])
            chances[row] += win[node] / len(roots)
    return chances

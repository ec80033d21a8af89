"""K: how many distinct, predictive groups of declared features a score really uses."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from scoring.stocks.days import ScoredDays
from scoring.stocks.factors import known_mean, rank_ic, ratio
from scoring.stocks.ranks import centred_ranks
from sigmabench import stats
from sigmabench.lazy import pl, special
from sigmabench.stats.inputs import Floats

LEAST_COVERAGE = 0.8
DISCOVERY_RATE = 0.1
NEWEY_WEST_LAGS = 10
ALIKE = 0.7
"""Features that correlate above this belong together."""
LEAST_EXPLAINED = 0.005

_SCHEMA = {
    "feature": str,
    "coverage": float,
    "rank_ic": float,
    "p_value": float,
    "qualified": bool,
    "cluster": str,
    "counted": bool,
}


def feature_table(days: ScoredDays, answers: pl.DataFrame) -> pl.DataFrame:
    """A row for each feature, by name. `cluster` names its representative, and K is the sum of `counted`."""
    names = sorted(set(answers.columns) - {"score"})
    if not names:
        return pl.DataFrame(schema=_SCHEMA)
    coverage, daily_ic, correlations, products = _measure(days, answers.select(*names, "score"))
    mean_ic = known_mean(daily_ic)
    p_values = np.array([newey_west_p_value(column) for column in daily_ic.T])
    qualified = stats.benjamini_hochberg(p_values, rate=DISCOVERY_RATE)
    qualified &= (coverage >= LEAST_COVERAGE) & (mean_ic > 0)

    members = np.flatnonzero(qualified)
    leaders = members[representatives(correlations[np.ix_(members, members)], mean_ic[members])]
    used = _used(np.unique(leaders), products)
    cluster = dict(zip(members, leaders, strict=True))
    columns = (
        names,
        coverage,
        mean_ic,
        p_values,
        qualified,
        [names[cluster[feature]] if feature in cluster else None for feature in range(len(names))],
        [feature in used for feature in range(len(names))],
    )
    return pl.DataFrame(dict(zip(_SCHEMA, columns, strict=True)), schema=_SCHEMA, nan_to_null=True)


def newey_west_p_value(daily: Floats) -> float:
    """One-sided, that the mean is above 0, with Bartlett's weights. Missing days are left out."""
    values = daily[~np.isnan(daily)]
    if (count := len(values)) <= NEWEY_WEST_LAGS + 1:
        return np.nan
    centred = values - values.mean()
    variance = centred @ centred
    for lag in range(1, NEWEY_WEST_LAGS + 1):
        variance += 2 * (1 - lag / (NEWEY_WEST_LAGS + 1)) * (centred[lag:] @ centred[:-lag])
    if variance <= 0:
        return float(values.mean() <= 0)
    return float(special.ndtr(-values.mean() * count / np.sqrt(variance)))


def representatives(correlations: Floats, mean_ic: Floats) -> NDArray[np.intp]:
    """For each feature, the member of its cluster with the highest RankIC. Ties go to the first."""
    if len(mean_ic) < 2:
        return np.arange(len(mean_ic))
    from scipy.cluster import hierarchy
    from scipy.sparse.csgraph import connected_components

    def best_of(clusters: NDArray[np.intp]) -> NDArray[np.intp]:
        return np.where(clusters[:, None] == clusters, mean_ic, -np.inf).argmax(axis=1)

    likeness = np.minimum(np.abs(correlations), 1)
    tree = hierarchy.linkage(1 - likeness[np.triu_indices(len(mean_ic), 1)], "average")
    leaders = best_of(hierarchy.fcluster(tree, 1 - ALIKE, "distance"))
    # Average linkage parts noisy copies, which are less like each other than like their original. So a
    # cluster also joins that of any feature which its representative is like.
    links = likeness[leaders] > ALIKE
    links[np.arange(len(leaders)), leaders] = True
    return best_of(connected_components(links, directed=False)[1])


def _measure(days: ScoredDays, answers: pl.DataFrame) -> tuple[Floats, Floats, Floats, Floats]:
    """Coverage, daily RankIC, mean daily correlations and pooled products of ranks. The score comes last.

    It goes a day at a time, since 300 features of a whole window would take gigabytes as floats.
    """
    width, traded = answers.width, days.traded
    covered, daily_ic = np.zeros(width), np.full((len(days), width), np.nan)
    correlations, pairs, products = np.zeros((3, width, width))
    for day, (start, stop) in enumerate(zip(days.first_rows, days.first_rows[1:], strict=False)):
        asked = days.asked[day]
        values = answers[start:stop].to_numpy().T[:, traded[day, asked]].astype(np.float64, order="C")
        covered += np.count_nonzero(~np.isnan(values), axis=1)
        daily_ic[day] = rank_ic(values, np.broadcast_to(days.labels[day, traded[day]], values.shape))
        ranks = centred_ranks(values)
        today = ranks @ ranks.T
        sizes = np.sqrt(np.outer(today.diagonal(), today.diagonal()))
        products += today
        correlations += np.nan_to_num(ratio(today, sizes))
        pairs += sizes > 0
    coverage = covered / max(traded.sum(), 1)
    return coverage[:-1], daily_ic[:, :-1], correlations / np.maximum(pairs, 1), products


def _used(leaders: NDArray[np.intp], products: Floats) -> set[int]:
    """The representatives with a positive weight in the score, without which R² would fall by enough."""
    if not len(leaders) or products[-1, -1] == 0:
        return set()
    among = products[np.ix_(leaders, leaders)]
    # The ridge is for features that add up to another. None of those explains anything by itself.
    inverse = np.linalg.inv(among + 1e-9 * np.diag(among.diagonal()))
    slopes = inverse @ products[leaders, -1]
    explained = slopes**2 / inverse.diagonal() / products[-1, -1]
    return set(leaders[(slopes > 0) & (explained >= LEAST_EXPLAINED)].tolist())

"""A window's figures, and the score that Quant Arena makes of them (arXiv:2610.30113, section 2.4).

Every figure is a function of the means of a few daily series, so the same code also scores resampled days.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from scoring.stocks.factors import ratio
from scoring.stocks.settings import RankingSettings
from sigmabench.lazy import pl
from sigmabench.stats.inputs import ROUNDING, Floats, number_or_none
from sigmabench.stats.resampling import MIN_BLOCKS, block_length, resampled_blocks

VALIDATION_WEIGHT = 0.3
_RESAMPLES = 999
_SERIES = ("net", "long_short", "rank_ic", "turnover")


class Figures(NamedTuple):
    """NaN where undefined. Each is one number, or one for each resample."""

    arr: Floats
    market_arr: Floats
    excess_arr: Floats
    sharpe: Floats
    long_short: Floats
    long_short_sharpe: Floats
    rank_ic: Floats
    rank_icir: Floats
    """Annualised, as are both Sharpe ratios."""
    turnover: Floats

    def to_dict(self) -> dict[str, float | None]:
        return {name: number_or_none(float(value)) for name, value in self._asdict().items()}


def figures(daily: pl.DataFrame, year: int) -> Figures:
    """`daily` has a row a day with `net`, `market`, `long_short`, `rank_ic` and `turnover`."""
    return _figures(_moments(daily).mean(axis=-1), len(daily), year)


def quality(found: Figures) -> Floats:
    """Q, from 0 to 1. An undefined figure counts as 0."""
    known = Figures(*np.nan_to_num(found))
    factor = (
        _squashed(known.long_short_sharpe, 3)
        + (1 + np.tanh(known.rank_ic / 0.03)) / 2
        + _squashed(known.rank_icir, 2)
        + 1 / (1 + known.turnover)
    )
    return 0.6 * _squashed(known.excess_arr, 0.3) + 0.2 * _squashed(known.sharpe, 1) + 0.05 * factor


def arena_score(found: Figures, clusters: int, settings: RankingSettings) -> Floats:
    """S, from 0 to 100."""
    return quality(found) * (90 + 10 * min(clusters, settings.most_clusters) / settings.most_clusters)


def gap_error(
    dailies: tuple[pl.DataFrame, pl.DataFrame],
    clusters: tuple[int, int],
    settings: RankingSettings,
    year: int,
    rng: np.random.Generator,
) -> float | None:
    """The standard error of one S less another, from resampling blocks of days for both at once."""
    days = len(dailies[0])
    if days < MIN_BLOCKS * (block := block_length(days, None)):
        return None
    batches = resampled_blocks(np.stack([_moments(daily) for daily in dailies]), rng, _RESAMPLES, block)
    means = np.concatenate([batch.mean(axis=-1) for batch in batches], axis=-1)
    first, second = (
        arena_score(_figures(own, days, year), count, settings)
        for own, count in zip(means, clusters, strict=True)
    )
    return float(np.std(first - second, ddof=1))


def _squashed(value: Floats, scale: float) -> Floats:
    return (1 + value / (scale + np.abs(value))) / 2


def _moments(daily: pl.DataFrame) -> Floats:
    """Two rows of log growth, then three for each series: whether it is known, its value and its square."""
    # An account that has lost everything still needs a logarithm.
    rows = [np.log1p(np.maximum(daily[name].to_numpy(), ROUNDING - 1)) for name in ("net", "market")]
    for name in _SERIES:
        values = daily[name].to_numpy()
        rows += [~np.isnan(values), np.nan_to_num(values), np.nan_to_num(values) ** 2]
    return np.stack(rows)


def _figures(means: Floats, days: int, year: int) -> Figures:
    # A few wild days, compounded over a year, must not overflow.
    arr, market_arr = np.expm1(np.minimum(means[:2] * year, 100))
    mean, per_deviation = {}, {}
    for name, (known, total, squares) in zip(_SERIES, np.split(means[2:], len(_SERIES)), strict=True):
        mean[name], mean_square = ratio(total, known), ratio(squares, known)
        variance = mean_square - mean[name] ** 2
        variance = np.where(variance > ROUNDING * mean_square, variance, 0)
        deviation = np.sqrt(ratio(variance * known * days, known * days - 1))
        per_deviation[name] = ratio(mean[name], deviation) * np.sqrt(year)
    return Figures(
        arr=arr,
        market_arr=market_arr,
        excess_arr=arr - market_arr,
        sharpe=per_deviation["net"],
        long_short=mean["long_short"],
        long_short_sharpe=per_deviation["long_short"],
        rank_ic=mean["rank_ic"],
        rank_icir=per_deviation["rank_ic"],
        turnover=mean["turnover"],
    )

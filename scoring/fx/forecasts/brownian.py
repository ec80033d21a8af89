"""The chance that driftless Brownian motion stays between two barriers, with its variance uncertain."""

from functools import cache, lru_cache
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from sigmabench.lazy import special
from sigmabench.stats.inputs import Floats

_LOG_VARIANCES = np.linspace(-12, 6, 901)
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(21)
# The prior standard deviation of a contract's own shift in log variance.
_OWN_SHIFT = 0.1


class Lognormal(TypedDict):
    """ln v is normal around shift + slope × (ln forecast − centre) + ln share, by contract number."""

    centres: list[float]
    shifts: list[float]
    slope: float
    sigma: float


def stays_inside(v: Floats) -> Floats:
    """P(neither barrier), where v is the horizon's variance over the squared barrier."""
    v = np.asarray(v, dtype=np.float64)[..., None]
    odd, signs = np.arange(1, 12, 2), (-1.0) ** np.arange(6)
    sines = 4 / np.pi * (signs / odd * np.exp(-(odd**2) * np.pi**2 * v / 8)).sum(axis=-1)
    # That series converges slowly for small v, where the one from reflections is quick.
    reflections = 1 - 2 * (signs * special.erfc(odd / np.sqrt(2 * v))).sum(axis=-1)
    return np.where(v[..., 0] < 1, reflections, sines)


def averaged(log_v: Floats, sigma: float) -> Floats:
    """`stays_inside`, averaged over a normal ln v. It is interpolated, to within 2e-5."""
    return np.interp(log_v, _LOG_VARIANCES, _averaged_table(sigma))


@cache
def _table() -> Floats:
    return stays_inside(np.exp(_LOG_VARIANCES))


# Most steps of a fit leave sigma as it is.
@lru_cache(maxsize=4)
def _averaged_table(sigma: float) -> Floats:
    shifted = np.interp(_LOG_VARIANCES[:, None] + sigma * _NODES, _LOG_VARIANCES, _table())
    return (shifted * _WEIGHTS).sum(axis=1) / _WEIGHTS.sum()


def neither(model: Lognormal, contracts: NDArray[np.intp], log_v: Floats, log_share: Floats) -> Floats:
    """`log_v` is the forecast for a whole horizon, and `log_share` the part that is left before a cut."""
    centres, shifts = np.array(model["centres"]), np.array(model["shifts"])
    median = shifts[contracts] + model["slope"] * (log_v - centres[contracts]) + log_share
    return averaged(median, model["sigma"]).clip(0, 1)


def fit_lognormal(
    contracts: NDArray[np.intp], log_v: Floats, log_share: Floats, stayed: NDArray[np.bool_], overlap: int
) -> Lognormal:
    """By log loss, all contracts together. About `overlap` rows make one independent observation."""
    from scipy.optimize import minimize

    centres = np.bincount(contracts, log_v) / np.bincount(contracts)

    def model(values: Floats) -> Lognormal:
        slope, sigma, shared, *own = values.tolist()
        shifts = (centres + shared + _OWN_SHIFT * np.array(own)).tolist()
        return Lognormal(centres=centres.tolist(), shifts=shifts, slope=slope, sigma=sigma)

    # Interpolation is several times quicker where each value is near the one before.
    order = np.lexsort((log_v, contracts))
    in_order, back = (contracts[order], log_v[order], log_share[order]), np.argsort(order)

    def loss(values: Floats) -> float:
        chance = neither(model(values), *in_order)[back]
        likelihood = np.log(np.maximum(np.where(stayed, chance, 1 - chance), 1e-6)).sum() / overlap
        return float((values[3:] ** 2).sum() / 2 - likelihood)

    start = np.array([1, 0.3, 0, *np.zeros(len(centres))])
    bounds = [(0, 2), (0.01, 2), (-3, 3)] + [(None, None)] * len(centres)
    return model(minimize(loss, start, bounds=bounds, options={"ftol": 1e-7, "eps": 1e-5}).x)

"""S4's Gaussian switching models: filtering, fitting and drawing, many models at once."""

from typing import NamedTuple, Self

import numpy as np

from sigmabench.lazy import special
from sigmabench.stats.inputs import Floats

# Prices move in ticks, so many returns are exactly 0. Without a floor, one regime would collapse onto them.
SMALLEST_DEVIATION = 0.1


class Mixture(NamedTuple):
    """Predictive densities. The last axis runs over the normal components."""

    weights: Floats
    means: Floats
    deviations: Floats

    def log_density(self, values: Floats) -> Floats:
        scaled = (values[..., None] - self.means) / self.deviations
        with np.errstate(divide="ignore"):
            terms = np.log(self.weights) - np.log(self.deviations) - scaled**2 / 2
        return special.logsumexp(terms, axis=-1) - np.log(2 * np.pi) / 2


class Regimes(NamedTuple):
    """`means` and `deviations` are models by regimes; `transitions[model, now, next]` is a probability.

    Series are steps by models by sequences, with NaN where there is no value.
    """

    means: Floats
    deviations: Floats
    transitions: Floats

    @classmethod
    def guess(cls, models: int, regimes: int) -> Self:
        """Where a fit to standardised returns starts."""
        transitions = 0.9 * np.eye(regimes) + 0.1 / regimes
        parts = (np.zeros(regimes), np.geomspace(0.6, 1.6, regimes), transitions)
        return cls(*(np.repeat(part[None], models, axis=0) for part in parts))

    def stationary(self) -> Floats:
        regimes = self.means.shape[1]
        balance = (np.eye(regimes) - self.transitions + 1).transpose(0, 2, 1)
        return np.linalg.solve(balance, np.ones(regimes)).astype(np.float64)

    def likelihoods(self, series: Floats) -> Floats:
        """Of each value under each regime, up to a factor that the regimes share."""
        deviations = self.deviations[:, None]
        logs = -(((series[..., None] - self.means[:, None]) / deviations) ** 2) / 2 - np.log(deviations)
        # The floor keeps a wild value from underflowing under every regime at once.
        return np.exp(np.maximum(np.where(np.isnan(logs), 0, logs), -300))

    def predict(self, likelihoods: Floats) -> Floats:
        """Hamilton's filter: each step's regime probabilities, given the earlier steps only."""
        ahead = np.empty(likelihoods.shape)
        belief = self.stationary()[:, None]
        ones = np.ones((self.means.shape[1], 1))  # A product sums a short axis far faster than `sum`.
        for step, likelihood in enumerate(likelihoods):
            ahead[step] = belief
            joint = belief * likelihood
            belief = (joint / (joint @ ones)) @ self.transitions
        return ahead

    def refit(self, series: Floats, iterations: int, prior_steps: float) -> "Regimes":
        """Baum–Welch from these models, each of whose regimes counts as `prior_steps` values already seen."""
        seen = ~np.isnan(series)[..., None]
        values = np.where(seen, series[..., None], 0)
        model = self
        for _ in range(iterations):
            likelihoods = model.likelihoods(series)
            ahead = model.predict(likelihoods)
            joint = ahead * likelihoods
            filtered = joint / np.einsum("...k->...", joint)[..., None]
            smoothed, back = filtered.copy(), model.transitions.transpose(0, 2, 1).copy()
            for step in reversed(range(len(series) - 1)):
                smoothed[step] *= (smoothed[step + 1] / ahead[step + 1]) @ back
            arrivals = (smoothed / ahead * seen)[1:]
            switches = model.transitions * np.einsum("tmsi,tmsj->mij", filtered[:-1], arrivals, optimize=True)
            switches += prior_steps * self.transitions
            count, total, squares = (np.einsum("tmsk->mk", smoothed * seen * values**n) for n in range(3))
            count += prior_steps
            means = (total + prior_steps * self.means) / count
            variances = (squares + prior_steps * (self.deviations**2 + self.means**2)) / count - means**2
            deviations = np.sqrt(np.maximum(variances, SMALLEST_DEVIATION**2))
            model = Regimes(means, deviations, switches / switches.sum(axis=2, keepdims=True))
        return model

    def forecasts(self, series: Floats) -> Mixture:
        """One-step densities, steps by models, for one series a model."""
        weights = self.predict(self.likelihoods(series[..., None]))[:, :, 0]
        return Mixture(weights, *(np.broadcast_to(part, weights.shape) for part in self[:2]))

    def perturbed(self, rng: np.random.Generator, *, mean: float, deviation: float, odds: float) -> "Regimes":
        """Means move by `mean` deviations; deviations and the odds of staying, by lognormal factors."""
        shape = self.means.shape
        deviations = self.deviations * rng.lognormal(0, deviation, shape)
        weights = self.transitions * np.exp(np.eye(shape[1]) * rng.normal(0, odds, (*shape, 1)))
        means = self.means + deviations * rng.normal(0, mean, shape)
        return Regimes(means, deviations, weights / weights.sum(axis=2, keepdims=True))

    def simulate(self, rng: np.random.Generator, steps: int) -> Floats:
        """One series a model, steps by models. The states are not kept: nobody may see them."""
        models = np.arange(len(self.means))
        series, chances = np.empty((steps, len(models))), self.stationary()
        for step in range(steps):
            state = (rng.random((len(models), 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)
            series[step] = rng.normal(self.means[models, state], self.deviations[models, state])
            chances = self.transitions[models, state]
        return series

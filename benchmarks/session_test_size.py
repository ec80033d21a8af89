"""How often the session test passes simulated data whose true mean is 0.

python benchmarks/session_test_size.py [--worlds 10000]
"""

import argparse
from collections.abc import Callable

import numpy as np

from sigmabench import stats

LEVEL = 0.10
SESSIONS = (20, 29)
SEED = 2026

# Each case draws, for n sessions, the mean difference of every session and its number of rows.
Case = Callable[[np.random.Generator, int], tuple[np.ndarray, np.ndarray | int]]


def _lognormal(rng: np.random.Generator, n: int) -> np.ndarray:
    return rng.lognormal(size=n) - np.exp(0.5)


def _correlated(rng: np.random.Generator, n: int, rho: float = 0.3) -> np.ndarray:
    lags = np.abs(np.subtract.outer(np.arange(n), np.arange(n)))
    return np.linalg.cholesky(rho**lags) @ rng.normal(size=n)


CASES: dict[str, Case] = {
    "Normal": lambda rng, n: (rng.normal(size=n), 1),
    "Normal, 20 to 200 rows a session": lambda rng, n: (rng.normal(size=n), rng.integers(20, 201, n)),
    "Fat tails (Student, 3 degrees of freedom)": lambda rng, n: (rng.standard_t(3, n), 1),
    "Mild right skew (gamma, +1)": lambda rng, n: (rng.gamma(4, size=n) - 4, 1),
    "Mild left skew (gamma, −1)": lambda rng, n: (4 - rng.gamma(4, size=n), 1),
    "Strong right skew (lognormal, +6.2)": lambda rng, n: (_lognormal(rng, n), 1),
    "Strong left skew (lognormal, −6.2)": lambda rng, n: (-_lognormal(rng, n), 1),
    "Correlated sessions (AR(1), 0.3)": lambda rng, n: (_correlated(rng, n), 1),
}


def false_passes(case: str, n_sessions: int, worlds: int, resamples: int = 9999) -> int:
    rng = np.random.default_rng([SEED, n_sessions, *case.encode()])
    passes = 0
    for _ in range(worlds):
        means, rows = CASES[case](rng, n_sessions)
        sessions = np.repeat(np.arange(n_sessions), rows)
        test = stats.session_test(means[sessions], sessions, rng=rng, resamples=resamples)
        passes += stats.clause("p_value", test.p_value, "<", LEVEL).passed
    return passes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=10_000)
    worlds = parser.parse_args().worlds

    def rate(case: str, n_sessions: int) -> str:
        passes = false_passes(case, n_sessions, worlds)
        low, high = stats.proportion_interval(passes, worlds) or (0, 1)
        return f"{100 * passes / worlds:.1f} % ({100 * low:.1f}–{100 * high:.1f})"

    print(f"| Simulated sessions | {' | '.join(f'{n} sessions' for n in SESSIONS)} |")
    print("|---" * (len(SESSIONS) + 1) + "|")
    for case in CASES:
        print(f"| {case} | {' | '.join(rate(case, n) for n in SESSIONS)} |", flush=True)


if __name__ == "__main__":
    main()

"""E2: prices drift the way that volume has leant for hours, so the two barriers are not equally likely."""

import math
from collections import defaultdict

import numpy as np

from sigmabench.sdk import DataSpec, Strategy

MINUTE = 60 * 10**9
MEMORY_BARS = 50
# The log odds of up against down, for slow flow of its usual size.
LEAN = 0.45


class SlowFlow(Strategy):
    data = DataSpec(trades=["size", "side"])

    def start(self):
        self.unbarred = defaultdict(int)
        self.flow = defaultdict(float)
        self.squares = defaultdict(lambda: 1.0)
        self.bars = defaultdict(int)
        self.neither = {contract: self.by_minute(contract) for contract in self.info.task["barriers"]}

    def by_minute(self, contract):
        """P(neither) for Brownian motion over 20 bars of the usual length and variance, by minutes left.

        The first row holds where the horizon may cross the break, the second where the leg ends there.
        """
        facts = self.info.task
        day = len(facts["pace"][contract]["seasonal"])
        bars, variance = (
            np.cumsum(np.tile(facts[part][contract]["seasonal"], 2)) for part in ("pace", "har")
        )
        ends = np.searchsorted(bars, bars[:day] + facts["bars"])
        v = np.array([variance[ends.clip(max=last)] - variance[:day] for last in (2 * day - 1, day)])
        v = v[..., None] / facts["barriers"][contract] ** 2
        # Train says how far such a v is off on average, and how uncertain it is.
        fitted, number = facts["lognormal"], list(facts["barriers"]).index(contract)
        spread = fitted["sigma"] * np.array([-1.22, 0, 1.22])
        v = v * np.exp(fitted["shifts"][number] - fitted["centres"][number] + spread)
        terms = ((-1) ** k / (2 * k + 1) * np.exp(-((2 * k + 1) ** 2) * np.pi**2 * v / 8) for k in range(30))
        return (4 / np.pi * sum(terms)).mean(axis=-1).clip(0.01, 0.998)[:, ::-1].tolist()

    def on_bar(self, bar, ticks):
        for contract, new in ticks.items():
            if len(new.trades):
                self.unbarred[contract] += int(new.trades.size @ new.trades.side)

        contract, signed = bar.contract, self.unbarred.pop(bar.contract, 0)
        self.flow[contract] += signed - self.flow[contract] / MEMORY_BARS
        self.squares[contract] += signed**2
        self.bars[contract] += 1
        flow = self.flow[contract] / math.sqrt(MEMORY_BARS * self.squares[contract] / self.bars[contract])

        chances = self.neither[contract][bar.break_time == bar.leg_end_time]
        neither = chances[min((bar.break_time - bar.time) // MINUTE, len(chances) - 1)]
        up = (1 + math.tanh(LEAN * flow / 2)) / 2
        return [(1 - neither) * up, (1 - neither) * (1 - up), neither]


STRATEGY = SlowFlow

"""E3: the book and the latest trades say more about the next bar than the last bars' deciles do.

The train frequencies are tilted towards the high or the low bins. The tilt is learnt as the bars come.
"""

from bisect import bisect_left
from collections import defaultdict

import numpy as np

from sigmabench.sdk import DataSpec, Strategy

LEARNING_RATE = 0.1


class Tilt(Strategy):
    data = DataSpec(trades=["size", "side"], quotes=["bid_size", "ask_size"])

    def start(self):
        self.frequencies = {name: np.array(values) for name, values in self.info.task["frequencies"].items()}
        self.heights = np.linspace(-1, 1, len(next(iter(self.frequencies.values()))))
        self.weights, self.squared_steps = np.zeros(3), np.ones(3)
        self.trades = defaultdict(list)
        self.pending = {}

    def on_bar(self, bar, ticks):
        for contract, new in ticks.items():
            if len(new.trades):
                self.trades[contract].append(new.trades)

        parts = self.trades.pop(bar.contract, [])
        volume = sum(float(part.size @ np.abs(part.side)) for part in parts)
        if volume == 0:
            self.pending.pop(bar.contract, None)
            return self.frequencies[bar.contract]
        signed = sum(float(part.size @ part.side) for part in parts)
        self.learn(bar, share=(volume + signed) / (2 * volume))

        book, quotes = 0.0, ticks[bar.contract].quotes
        if len(quotes):
            bids, asks = float(quotes.bid_size[-1]), float(quotes.ask_size[-1])
            book = (bids - asks) / (bids + asks or 1)
        features = np.array([book, signed / volume, parts[-1].side[-1]])
        chances = self.frequencies[bar.contract] * np.exp(self.weights @ features * self.heights)
        chances /= chances.sum()
        self.pending[bar.contract] = (bar.break_time, features, chances @ self.heights)
        return chances

    def learn(self, bar, share):
        """One AdaGrad step on the log loss of the previous forecast, unless a break came between."""
        break_time, features, expected = self.pending.get(bar.contract, (None, None, None))
        if break_time == bar.break_time:
            outcome = bisect_left(self.info.task["edges"][bar.contract], share)
            step = (self.heights[outcome] - expected) * features
            self.squared_steps += step**2
            self.weights += LEARNING_RATE * step / np.sqrt(self.squared_steps)


STRATEGY = Tilt

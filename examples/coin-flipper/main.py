"""An H1 entrant without skill: every 25 bars a coin says whether to be long or short. It reads no ticks."""

import random
from collections import Counter

from sigmabench.sdk import DataSpec, Strategy

HOLD_BARS = 25


class CoinFlipper(Strategy):
    data = DataSpec()

    def start(self):
        self.coin, self.closes, self.positions = random.Random(0), Counter(), {}

    def on_bar(self, bar, ticks):
        if self.closes[bar.contract] % HOLD_BARS == 0:
            self.positions[bar.contract] = self.coin.choice((-1, 1))
        self.closes[bar.contract] += 1
        return self.positions[bar.contract]


STRATEGY = CoinFlipper

"""H2: prices drift the way that volume has leant for hours, which one bar's imbalance barely shows.

The forecast is each contract's slow flow less the mean of all of them. That leaves no bet on the dollar,
whose moves are most of the noise, so a single week can show the edge.
"""

import math
from collections import defaultdict

from sigmabench.sdk import DataSpec, Strategy

MEMORY_BARS = 50


class RelativeFlow(Strategy):
    data = DataSpec(trades=["size", "side"])

    def start(self):
        self.unbarred = defaultdict(int)
        self.flow = defaultdict(float)
        self.squares = defaultdict(lambda: 1.0)
        self.bars = defaultdict(int)
        self.scaled = dict.fromkeys(self.info.task["volatility"], 0.0)

    def on_bar(self, bar, ticks):
        for contract, new in ticks.items():
            if len(new.trades):
                self.unbarred[contract] += int(new.trades.size @ new.trades.side)

        contract, signed = bar.contract, self.unbarred.pop(bar.contract, 0)
        self.flow[contract] += signed - self.flow[contract] / MEMORY_BARS
        self.squares[contract] += signed**2
        self.bars[contract] += 1
        usual = math.sqrt(MEMORY_BARS * self.squares[contract] / self.bars[contract])
        self.scaled[contract] = self.flow[contract] / usual

        relative = self.scaled[contract] - sum(self.scaled.values()) / len(self.scaled)
        return 0.25 * relative * self.info.task["volatility"][contract]


STRATEGY = RelativeFlow

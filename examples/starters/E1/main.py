"""E1 starter: the next hour will be as volatile as the last one."""

import numpy as np

from sigmabench.sdk import DataSpec, Strategy

MINUTE = 60 * 10**9


class LastHour(Strategy):
    data = DataSpec(quotes=["ts", "bid", "ask"])

    def __init__(self):
        self.history = {}

    def on_bar(self, bar, ticks):
        # Every call brings the new quotes of all contracts, whichever one's bar has closed.
        for contract in ticks:
            self.history.setdefault(contract, []).append(ticks[contract].quotes)

        grid = bar.time + np.arange(-60, 1) * MINUTE
        parts = [quotes for quotes in self.history[bar.contract] if len(quotes.ts)]
        while len(parts) > 1 and parts[1].ts[0] <= grid[0]:
            del parts[0]
        self.history[bar.contract] = parts
        if not parts:
            return 0.0
        times = np.concatenate([quotes.ts for quotes in parts])
        mids = np.concatenate([(quotes.bid + quotes.ask) / 2 for quotes in parts])
        prevailing = np.maximum(np.searchsorted(times, grid, side="right") - 1, 0)
        return float(np.sum(np.diff(np.log(mids[prevailing])) ** 2))


STRATEGY = LastHour

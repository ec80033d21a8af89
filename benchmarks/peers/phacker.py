import numpy as np
from phacker.cscv import cscv

from benchmarks.timing import Timing, timed


def overfit(returns: np.ndarray, blocks: int) -> Timing:
    return timed(lambda: float(cscv(returns, blocks)[0]))

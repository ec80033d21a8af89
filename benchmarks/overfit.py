"""Time the overfit probability beside `phacker`, each in its own process, on the same simulated returns.

python -m venv PEER && PEER/bin/pip install phacker==0.1.0
python benchmarks/overfit.py --peer-python PEER/bin/python
"""

import argparse
import importlib
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

PERIODS, STRATEGIES, BLOCKS = 720, 2000, 16
MIN_SPEEDUP, MAX_MEGABYTES = 2.0, 1000


def simulated_returns(strategies: int = STRATEGIES) -> np.ndarray:
    return np.random.default_rng(0).normal(0, 0.01, (PERIODS, strategies))


def ours(returns: np.ndarray) -> float | None:
    from sigmabench import stats

    return stats.overfit_probability(returns, blocks=BLOCKS)


def peer(returns: np.ndarray) -> float:
    from phacker.cscv import cscv

    return float(cscv(returns, BLOCKS)[0])


def _measure(side: str, data: Path) -> dict[str, float | None]:
    """Imports are left out. The first call is timed apart from the median of the next seven."""
    call, returns = {"ours": ours, "peer": peer}[side], np.load(data)
    importlib.import_module({"ours": "sigmabench.stats", "peer": "phacker.cscv"}[side])
    seconds = []
    for _ in range(8):
        start = time.process_time()
        result = call(returns)
        seconds.append(time.process_time() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return {
        "result": result,
        "seconds": statistics.median(seconds[1:]),
        "first": seconds[0],
        "megabytes": peak,
    }


def _in_own_process(python: str, side: str, data: Path) -> dict[str, float]:
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return json.loads(subprocess.check_output([python, __file__, "--measure", side, data], env=one_thread))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--peer-python", help="the Python of an environment that has phacker")
    mode.add_argument("--measure", nargs=2, metavar=("SIDE", "DATA"), help="time one side, in this process")
    parser.add_argument("--strategies", type=int, default=STRATEGIES)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(_measure(arguments.measure[0], Path(arguments.measure[1]))))
        return 0

    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "returns.npy"
        np.save(data, simulated_returns(arguments.strategies))
        us, them = (
            _in_own_process(sys.executable, "ours", data),
            _in_own_process(arguments.peer_python, "peer", data),
        )
    for name, side in ("sigmabench", us), ("phacker", them):
        print(
            f"{name:<10}  probability {side['result']:.6f}  {side['seconds']:.3f} s CPU  "
            f"(first call {side['first']:.3f} s)  peak {side['megabytes']:.0f} MB"
        )
    speedup, agree = them["seconds"] / us["seconds"], abs(us["result"] - them["result"]) < 1e-12
    print(f"{speedup:.1f} times as fast; the results {'agree' if agree else 'DIFFER'}")
    return int(not (agree and speedup >= MIN_SPEEDUP and us["megabytes"] < MAX_MEGABYTES))


if __name__ == "__main__":
    sys.exit(main())

"""The one stopwatch of both sides. Peers import it too, so it needs only the standard library."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

MOST_ROUNDS, ENOUGH_SECONDS = 15, 3


class Timing(NamedTuple):
    cpu: float
    wall: float
    result: Any = None


def once(job: Callable[[], Any], helper_cpu: Callable[[], float] = lambda: 0.0) -> Timing:
    """`helper_cpu` reads the CPU clock of a second process that takes part in the job."""
    helper = helper_cpu()
    wall, cpu = time.perf_counter(), time.process_time()
    result = job()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return Timing(cpu + helper_cpu() - helper, wall, result)


def median_round(play: Callable[[], Timing], warm_up: Callable[[], Any] | None = None) -> Timing:
    """The median by CPU time, after a round that compiles. A slow job names a shorter `warm_up`."""
    (warm_up or play)()
    rounds: list[Timing] = []
    deadline = time.process_time() + ENOUGH_SECONDS
    while len(rounds) < MOST_ROUNDS and time.process_time() < deadline:
        rounds.append(play())
    return sorted(rounds, key=lambda timing: timing.cpu)[(len(rounds) - 1) // 2]


def timed(job: Callable[[], Any], warm_up: Callable[[], Any] | None = None) -> Timing:
    return median_round(lambda: once(job), warm_up)

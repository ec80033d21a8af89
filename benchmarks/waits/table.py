"""A job's times in both installations, as a row of a Markdown table."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isnan
from statistics import median

from benchmarks.timing import Timing

HEADER = """\
| Job | Wall s | 0.1.0 | Ratio | CPU s | 0.1.0 | Ratio | Target | Results |
|---|--:|--:|--:|--:|--:|--:|---|---|"""
ROUNDS = 3


@dataclass(frozen=True)
class Row:
    job: str
    now: Timing
    before: Timing
    target: float
    """For the ratio of the wall times."""

    @property
    def missed(self) -> bool:
        return self.before.wall / self.now.wall < self.target

    @property
    def agree(self) -> bool | None:
        """None where the two have no result in common."""
        return None if self.now.result is None else bool(self.now.result == self.before.result)

    def __str__(self) -> str:
        cells = [self.job]
        for now, before in ((self.now.wall, self.before.wall), (self.now.cpu, self.before.cpu)):
            cells += [""] * 3 if isnan(now) else [f"{now:.3g}", f"{before:.3g}", f"{before / now:.2f}×"]
        cells.append(f"{self.target:g}×{', **missed**' if self.missed else ''}")
        cells.append({None: "", True: "agree", False: "**differ**"}[self.agree])
        return f"| {' | '.join(cells)} |"


def alternating(*jobs: Callable[[], Timing]) -> list[Timing]:
    """Each job's medians, after a round that fills caches. They take turns, to meet the same load."""
    _, *rounds = ([job() for job in jobs] for _ in range(ROUNDS + 1))
    return [
        Timing(median(t.cpu for t in timings), median(t.wall for t in timings), timings[-1].result)
        for timings in zip(*rounds, strict=True)
    ]

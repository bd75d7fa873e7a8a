"""What the benchmarks share. Each bench_*.py has `rows()`, which yields `Row`s."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

DATA = Path(os.environ.get("HELIOCUBE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


@dataclass
class Row:
    """One result. Without a peer it is a plain timing; `check` says how good the answer is."""

    work: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    target: float | None = None
    check: str = ""

    def __str__(self):
        cells = [self.work, f"{self.seconds:.3g}", self.peer, "", "", "", self.check]
        if self.peer_seconds is not None:
            ratio = self.peer_seconds / self.seconds
            cells[3:5] = f"{self.peer_seconds:.3g}", f"{ratio:.3g}x"
            if self.target is not None:
                cells[5] = f"{self.target:.2g}x" + ("" if ratio >= self.target else " (missed)")
        return f"| {' | '.join(cells)} |"


HEADER = "| Work | heliocube (s) | Peer | Peer (s) | Ratio | Target | Check |\n" + "|---" * 7 + "|"


def best(call, repeat=3, warm=True):
    """Return the least time of `repeat` calls, and the result. Warming leaves out compilation."""
    if warm:
        call()
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def in_turns(calls, repeat):
    """Return `best` for each call. They take turns, so a slow spell of the machine hits all."""
    rounds = [[best(call, 1, warm=False) for call in calls] for _ in range(repeat)]
    return [min(results, key=lambda result: result[0]) for results in zip(*rounds, strict=True)]

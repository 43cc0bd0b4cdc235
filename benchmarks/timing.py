"""Time capcast and a peer side by side, in one process."""

import time
from collections.abc import Callable


def best_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The quickest of a few runs, so that compiling and cold caches do not count."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def show_ratio(job: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{job}: capcast {ours:.4g} s, {peer} {theirs:.4g} s, {theirs / ours:.2f} times as fast")

"""Pairing bags of unequal size: exactly for 1,000, and approximately for 100,000."""

import numpy as np

from bagwise.solvers.matching import approximate, best, exact, objective, sorted_matching
from benchmarks.common import Verdicts, timed

N_BAGS, COPIES = 1000, 100
SECONDS, LOSS = 5, 0.001


def matching() -> Verdicts:
    random = np.random.default_rng(0)
    spread = np.exp(random.uniform(np.log(4), np.log(512), N_BAGS)).astype(int)
    for name, (sizes, rates) in {
        "sizes 4 to 512": (spread, random.random(N_BAGS)),
        "shares that rise with size": (spread, np.log(spread) / np.log(1024)),
        "sizes 2 to 4": (random.integers(2, 5, N_BAGS), random.random(N_BAGS)),
    }.items():
        yield from _verdicts(name, random.binomial(sizes, rates) / sizes, sizes)


def _verdicts(name: str, shares: np.ndarray, sizes: np.ndarray) -> Verdicts:
    ends, seconds = timed(lambda: exact(shares, sizes))
    yield f"{name}: exact in {seconds:.2f} s (target: {SECONDS})", seconds <= SECONDS
    optimum = objective(shares, sizes, ends)
    loss, folding = (
        1 - objective(shares, sizes, ends) / optimum
        for ends in (approximate(shares, sizes), sorted_matching(shares))
    )
    report = f"the approximation loses {loss:z.4%}, the fold {folding:.0%}"
    yield f"{name}: {report} (target: {LOSS:.1%})", loss <= LOSS

    # Copies of the same bags, so that copies of the exact matching are there to compare with.
    shares, sizes = np.tile(shares, COPIES), np.tile(sizes, COPIES)
    ends, seconds = timed(lambda: best(shares, sizes))
    loss = 1 - objective(shares, sizes, ends) / (COPIES * optimum)
    report = f"{len(shares):,} bags in {seconds:.2f} s, losing {loss:z.4%}"
    yield f"{name}: {report} (targets: {SECONDS}, {LOSS:.1%})", seconds <= SECONDS and loss <= LOSS

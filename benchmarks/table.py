"""`TableModel`: its time on real districts and on a huge table, and its intervals in simulation."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from bagwise import estimate_table
from benchmarks.common import Verdicts, fetched, in_a_new_process, timed
from studies.datasets.canonical import read_table
from studies.ecological.elections import districts
from studies.jobs.machine import peak_megabytes

YEARS = ("NZ_2002", "NZ_2005", "NZ_2008", "NZ_2011", "NZ_2014", "SCO_2007")
EVERY = 15  # one district in so many is timed, and so is the largest
UNITS, PEOPLE, SIDE = 50_000, 1000, 8
TRIALS = {0: 200, 1: 40}  # by context: at 0 the coverage is near its target, so it needs more
COVERAGE, DEFAULT_COVERAGE = 0.87, 0.80  # of 90% intervals
MINORITIES = {"segregated": (0.5, 3.5), "mixed": (2.4, 17.6)}  # the Beta of the minority's share
FEW, MANY = 150, 2000  # units


def table() -> Verdicts:
    for part in (district, large_table, polarised, constant_rates):
        yield from part()


def district() -> Verdicts:
    """With its intervals, once the compiled code is loaded."""
    votes = read_table(fetched("ei_datasets.csv")).columns
    margins = [own[:2] for _, own in districts(votes, YEARS)]
    largest = max(margins, key=lambda own: own[0].size * own[1].shape[1])
    seconds = [timed(partial(estimate_table, *own), 3)[1] for own in [largest, *margins[::EVERY]]]
    report = f"the median of {len(seconds)} districts takes {np.median(seconds):.2f} s"
    yield f"{report}, and the slowest {max(seconds):.2f} s (target: 0.5)", max(seconds) <= 0.5


def large_table() -> Verdicts:
    seconds, megabytes = in_a_new_process(_large_table, UNITS)
    tenth, _ = in_a_new_process(_large_table, UNITS // 10)
    yield f"{UNITS:,} units of {SIDE} × {SIDE} in {seconds:.1f} s (target: 60)", seconds <= 60
    yield f"{megabytes / 1000:.2f} GB (target: 2)", megabytes <= 2000
    report = f"ten times the units take {seconds / tenth:.1f} times as long (target: 12)"
    yield report, seconds <= 12 * tenth


def polarised() -> Verdicts:
    """A minority that votes 95%, beside 35% for the rest, with no contextual effect."""
    for name, beta in MINORITIES.items():
        errors = {}
        for n_units in (FEW, MANY):
            for context, target in ((0, COVERAGE), (1, DEFAULT_COVERAGE)):
                found = _trials(partial(_polarised_cells, n_units, beta), context)
                errors[n_units, context] = found.eval("abs(rate - truth)").mean()
                yield _coverage(f"{name}, {n_units:,} units, context={context}", found, target)
        few, many = 100 * errors[FEW, 0], 100 * errors[MANY, 0]
        report = f"{name}, context=0: the error falls from {few:.2f} to {many:.2f} points"
        yield f"{report} (target: by half)", many <= few / 2


def constant_rates() -> Verdicts:
    yield _coverage("60 units of 4 × 4", _trials(partial(_cells, 60, 4), 1), COVERAGE)
    yield _coverage("2,000 households, context=0", _trials(_household_cells, 0), COVERAGE)


def _trials(cells: Callable[[int], np.ndarray], context: int) -> pd.DataFrame:
    return pd.concat(_with_truth(cells(seed), context) for seed in range(TRIALS[context]))


def _coverage(case: str, found: pd.DataFrame, target: float) -> tuple[str, bool]:
    covered, width, error = (
        found.eval(x).mean() for x in ("low <= truth <= high", "high - low", "abs(rate - truth)")
    )
    report = f"{covered:.1%} are covered (target: {target:.0%})"
    points = f"width {100 * width:.1f} and error {100 * error:.2f} points"
    return f"{case}: {report}, with {points}", covered >= target


def _large_table(n_units: int) -> tuple[float, float]:
    """The seconds, and the process's peak megabytes."""
    _with_truth(_cells(60, SIDE, seed=0))  # compiles
    cells = _cells(n_units, SIDE, seed=0)
    found, seconds = timed(lambda: _with_truth(cells))
    error = (found["rate"] - found["truth"]).abs().mean()
    print(f"  {cells.sum():,} people: {seconds:.2f} s, rates off by {error:.4f}", flush=True)
    return seconds, peak_megabytes()


def _cells(n_units: int, side: int, seed: int) -> np.ndarray:
    """Counts of shape (units, groups, outcomes). A unit and each of its cells has an effect."""
    random = np.random.default_rng(seed)
    groups = random.multinomial(PEOPLE, random.dirichlet(np.full(side, 2), n_units))
    logits = 2 * np.eye(side) + random.normal(0, 0.7, (side, side))
    logits = logits + random.normal(0, 0.15, (n_units, 1, side))
    odds = np.exp(logits + random.normal(0, 0.15, logits.shape))
    return random.multinomial(groups, odds / odds.sum(axis=2, keepdims=True))


def _polarised_cells(n_units: int, beta: tuple[float, float], seed: int) -> np.ndarray:
    random = np.random.default_rng(seed)
    return _two_by_two(random.integers(300, 901, n_units), beta, random)


def _household_cells(seed: int) -> np.ndarray:
    random = np.random.default_rng(seed)
    return _two_by_two(random.integers(1, 7, MANY), MINORITIES["segregated"], random)


def _two_by_two(
    people: np.ndarray, beta: tuple[float, float], random: np.random.Generator
) -> np.ndarray:
    minority = random.binomial(people, random.beta(*beta, len(people)))
    groups = np.column_stack([minority, people - minority])
    yes = random.binomial(groups, expit(logit([0.95, 0.35]) + random.normal(0, 0.28, groups.shape)))
    return np.dstack([yes, groups - yes])


def _with_truth(cells: np.ndarray, context: float = 1.0) -> pd.DataFrame:
    truth = cells.sum(axis=0) / cells.sum(axis=(0, 2))[:, None]
    rates = estimate_table(cells.sum(axis=2), cells.sum(axis=1), context=context)
    return rates.assign(truth=truth.ravel())

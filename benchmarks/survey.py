"""A pollster's three files at scale, through `bagwise fit` and `rates` with their defaults."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.command_line import MEASURED
from benchmarks.common import Verdicts

CELLS, RESPONDENTS, AREAS = 100_000, 5000, 3000
LEVELS = {"age": 4, "sex": 2, "race": 4, "education": 3}
WITHHELD = 0.2  # of the totals
SECONDS, GIGABYTES = 60, 2
FILES = "census.csv --shares results.csv --survey poll.csv"
FIT = (
    f"fit {FILES} --bag area --weight people --count yes --known vote --survey-weight wt "
    "--out model"
)
RATES = f"rates model {FILES} --by area --by race --out rates.csv"


def survey() -> Verdicts:
    with TemporaryDirectory() as name:
        folder = Path(name)
        _write_files(folder, CELLS // 100, RESPONDENTS // 10, AREAS // 100)
        for command in (FIT, RATES):  # so that nothing is left to compile
            _run(command, folder)
        census = _write_files(folder, CELLS, RESPONDENTS, AREAS)
        seconds, peaks = np.transpose([_run(command, folder) for command in (FIT, RATES)])
        rates = pd.read_csv(folder / "rates.csv").query("outcome == 1")
    sums = census.groupby(["area", "race"])[["yes", "people"]].sum()
    rates = rates.join(sums.eval("yes / people").rename("truth"), on=["area", "race"])
    error = 100 * np.average((rates["rate"] - rates["truth"]).abs(), weights=rates["people"])
    coverage = rates.eval("low - 1e-6 <= truth <= high + 1e-6").mean()
    for command, taken, peak in zip(("fit", "rates"), seconds, peaks, strict=True):
        print(f"  {command}: {taken:.1f} CPU s, {peak:.2f} GB")
    print(f"  {len(rates):,} rates miss by {error:.1f} points; {coverage:.0%} of intervals cover")
    total, peak = seconds.sum(), peaks.max()
    yield f"fit and rates take {total:.0f} CPU s (target: {SECONDS})", total <= SECONDS
    yield f"{peak:.2f} GB (target: {GIGABYTES})", peak <= GIGABYTES


def _run(command: str, folder: Path) -> tuple[float, float]:
    """The processor's seconds and the gigabytes that a command takes on one thread."""
    threads = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")
    words = [sys.executable, "-c", MEASURED, *command.split()]
    seconds, peak = subprocess.check_output(words, cwd=folder, env=os.environ | threads).split()
    return float(seconds), float(peak) / 1e9


def _write_files(folder: Path, n_cells: int, n_respondents: int, n_areas: int) -> pd.DataFrame:
    """The graduates are sampled three times as often. Return the census with its true counts."""
    random, shape = np.random.default_rng(0), (n_areas, *LEVELS.values())
    area, *levels = np.unravel_index(np.sort(random.choice(np.prod(shape), n_cells, False)), shape)
    income = random.normal(size=n_areas).round(2)
    census = pd.DataFrame({"area": [f"A{at}" for at in area], "income": income[area]})
    sizes = random.lognormal(4, 1, n_areas)[area]
    logits = (0.3 * income + random.normal(0, 0.3, n_areas))[area] + random.normal(0, 0.2, n_cells)
    for (name, count), level in zip(LEVELS.items(), levels, strict=True):
        census[name] = [f"{name} {at}" for at in level]
        sizes *= random.lognormal(0, 0.7, (n_areas, count))[area, level]
        logits += random.normal(0, 0.6, count)[level]
    people = 1 + random.poisson(sizes)
    yes = random.binomial(people, expit(logits))

    favour = np.where(levels[-1] == 0, 3, 1)
    asked = random.choice(n_cells, n_respondents, p=people * favour / (people @ favour))
    votes = np.where(random.random(n_respondents) < (yes / people)[asked], "yes", "no")
    poll = census.iloc[asked].assign(vote=votes, wt=1 / favour[asked])
    poll.to_csv(folder / "poll.csv", index=False)
    census.assign(people=people).to_csv(folder / "census.csv", index=False)
    census = census.assign(people=people, yes=yes)
    results = census.groupby("area")["yes"].sum().sample(frac=1 - WITHHELD, random_state=0)
    results.to_csv(folder / "results.csv")
    return census

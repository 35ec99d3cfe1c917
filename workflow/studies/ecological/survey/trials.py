"""The trials of `survey`: every method on each sample of one population."""

import time
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from studies.datasets.canonical import read_table
from studies.ecological.common import FEWEST_PEOPLE, interval_measures
from studies.ecological.survey.methods import METHODS
from studies.ecological.survey.samples import Known, Population, draw, population_of
from studies.jobs.machine import write_record

LARGEST_SHARE = 0.95  # of its area: the total all but gives the rate of a larger group
NEEDS_RESPONDENTS = {"direct"}


def write_trials(
    *,
    table: Path,
    population: str,
    area: str,
    group: str,
    chance: str,
    seeds: Sequence[int],
    responses: Sequence[float],
    methods: Sequence[str],
    sample_size: int,
    record: Path,
) -> None:
    everyone, trials = population_of(read_table(table), area, group, chance), []
    with threadpool_limits(1):
        for response, seed in product(responses, seeds):
            known = draw(everyone, sample_size, response, population, float(response), seed)
            truth = true_rates(everyone, known)
            for method in methods:
                start = time.process_time()
                rates = METHODS[method](known)
                seconds = time.process_time() - start
                keys = {"population": population, "response": response, "seed": seed}
                trials += [
                    {**keys, "method": method, **measures, "cpu_seconds": seconds}
                    for measures in judge(rates, truth, sampled_only=method in NEEDS_RESPONDENTS)
                ]
    write_record(record, trials=trials)


def true_rates(population: Population, known: Known) -> pd.DataFrame:
    """The cells of area × group that are judged, and whether each has a total and a respondent."""
    labels = population.rows.keys.assign(label=population.labels)
    cells = labels.groupby(["area", "group"])["label"].agg(truth="mean", people="size")
    cells["has_total"] = ~np.isnan(known.shares[cells.index.get_level_values("area")])
    cells["sampled"] = cells.index.isin(pd.MultiIndex.from_frame(known.respondents.keys))
    shares = cells["people"] / cells["people"].groupby("area").transform("sum")
    return cells[(cells["people"] >= FEWEST_PEOPLE) & (shares < LARGEST_SHARE)]


def judge(
    rates: pd.DataFrame, truth: pd.DataFrame, *, sampled_only: bool
) -> Iterator[dict[str, Any]]:
    """For the areas with a total and those without: all cells, and those with a respondent."""
    for has_total, own in truth.join(rates).groupby("has_total"):
        for name, cells in {"all": own, "sampled": own[own["sampled"]]}.items():
            if len(cells) and (name == "sampled" or not sampled_only):
                yield {
                    "areas": "with_total" if has_total else "without_total",
                    "cells": name,
                    "n_cells": len(cells),
                    "rate_error": (cells["rate"] - cells["truth"]).abs().mean(skipna=False),
                    **interval_measures(cells),
                }

"""What a pollster has: a population's cells, a weighted sample of it, and most areas' totals."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from studies.datasets.canonical import Table
from studies.errors import StudyError
from studies.seeds import random_of, seed_of

MOST_VALUES, BANDS = 8, 5  # a number with more values is cut into fifths, as in a census table
CHANCE_RATIO = 3  # of being sampled, between the last and first values of a feature
WITHHELD = 0.2  # of the areas' totals


@dataclass(frozen=True)
class Rows:
    """People, or cells of people who are alike."""

    X: pd.DataFrame  # every column is a category
    areas: np.ndarray  # numbered from 0
    groups: np.ndarray  # one of the features, numbered from 0

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(self.X.iloc[rows].reset_index(drop=True), self.areas[rows], self.groups[rows])

    @property
    def keys(self) -> pd.DataFrame:
        return pd.DataFrame({"area": self.areas, "group": self.groups})


@dataclass(frozen=True)
class Population:
    rows: Rows
    labels: np.ndarray
    chances: np.ndarray  # of being sampled, up to a factor


@dataclass(frozen=True)
class Known:
    """All that a method may see."""

    cells: Rows
    people: np.ndarray  # in each cell
    shares: np.ndarray  # for each area; NaN where the total is withheld
    respondents: Rows
    answers: np.ndarray
    weights: np.ndarray  # the design's, which know nothing of who declined to respond
    seed: int


def population_of(data: Table, area: str, group: str, chance: str) -> Population:
    X = data.columns.drop(columns=data.ignored).apply(_categories)
    codes = X.apply(lambda feature: feature.cat.codes).astype(int)
    rows = Rows(X, pd.factorize(data.columns[area])[0], codes[group].to_numpy())
    chances = np.interp(codes[chance], [0, codes[chance].max()], [1, CHANCE_RATIO])
    return Population(rows, data.labels, chances)


def draw(population: Population, size: int, response: float, *names: object) -> Known:
    """People with the outcome respond `response` times as often as the others."""
    random, rows, labels = random_of("survey", *names), population.rows, population.labels
    shares = np.bincount(rows.areas, labels) / np.bincount(rows.areas)
    shares[random.permutation(len(shares))[: round(WITHHELD * len(shares))]] = np.nan
    sampled = _systematic_sample(population.chances * np.where(labels, response, 1), size, random)
    weights = population.chances.sum() / (size * population.chances[sampled])
    cell = rows.X.groupby([rows.areas, *rows.X], observed=True).ngroup()
    _, firsts, people = np.unique(cell, return_index=True, return_counts=True)
    return Known(
        cells=rows.take(firsts),
        people=people,
        shares=shares,
        respondents=rows.take(sampled),
        answers=labels[sampled],
        weights=weights,
        seed=seed_of(*names),
    )


def _systematic_sample(chances: np.ndarray, size: int, random: np.random.Generator) -> np.ndarray:
    """Exactly `size` people, without replacement, each with a probability in proportion."""
    probabilities = size * chances / chances.sum()
    if probabilities.max() > 1:
        raise StudyError(
            f"survey.sample_size: {size:,} is too many to draw from {len(chances):,} people with "
            "unequal chances."
        )
    order = random.permutation(len(chances))
    return order[probabilities[order].cumsum().searchsorted(random.random() + np.arange(size))]


def _categories(feature: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(feature) and feature.nunique() > MOST_VALUES:
        feature = pd.qcut(feature, BANDS, duplicates="drop")
    return feature.astype("category").cat.rename_categories(str)

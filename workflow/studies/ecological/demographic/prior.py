"""The prior of `TableModel`, measured on the tables' true cells."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from bagwise.ecological.priors import PRIORS, LogNormal, Priors
from bagwise.ecological.raking import rake
from bagwise.ecological.regression import RegressionData, fit_regression
from studies.ecological.demographic.tables import tables_in
from studies.summaries.records import write_csv

FITTING_STEPS = 200


def write_measurements(*, tables: Sequence[Path], sources: Sequence[str], prior_csv: Path) -> None:
    with threadpool_limits(1):
        rows = [
            {"source": source, "table": margins.table, **measure(cells)}
            for path, source in zip(tables, sources, strict=True)
            for margins, cells in tables_in(path, source)
        ]
    write_csv(pd.DataFrame(rows), prior_csv)


def measure(cells: np.ndarray) -> dict[str, float]:
    """Of units × groups × outcomes. What is unexplained is as the model finds it in the margins."""
    cells = cells[cells.any(axis=(1, 2))]
    data = RegressionData(cells.sum(axis=2), cells.sum(axis=1), np.empty((len(cells), 0)))
    regression = fit_regression(data, PRIORS, context=1.0)
    unit_deviation = np.sqrt(regression.unit_covariance.diagonal().mean())
    odds, expected = _common_odds_ratios(cells)
    unexplained_deviation = np.sqrt(regression.unexplained_covariance.trace())
    return {
        "context_ratio": contextual_deviation(cells) / unexplained_deviation,
        "association": _association(odds),
        "cell_ratio": _cell_deviation(cells, expected) / unit_deviation,
        "unit_deviation": unit_deviation,
    }


def priors_from(measured: pd.DataFrame) -> Priors:
    """Each source has the same weight, however many tables it has."""
    weights = 1 / measured.groupby("source")["table"].transform("size").to_numpy()

    def log_normal(name: str) -> LogNormal:
        logs = np.log(measured[name].to_numpy())
        mean = np.average(logs, weights=weights)
        return LogNormal(np.exp(mean), np.sqrt(np.average((logs - mean) ** 2, weights=weights)))

    def median(name: str) -> float:
        return float(np.quantile(measured[name], 0.5, weights=weights, method="inverted_cdf"))

    return replace(
        PRIORS,
        context_ratio=log_normal("context_ratio"),
        association=log_normal("association"),
        cell_ratio=median("cell_ratio"),
        unit_deviation=median("unit_deviation"),
    )


def contextual_deviation(cells: np.ndarray) -> float:
    """Of the units' shares: what goes with composition, beyond the differences within units."""
    groups, outcomes = cells.sum(axis=2), cells.sum(axis=1)
    people = groups.sum(axis=1, keepdims=True)
    x, y = groups / people, outcomes / people
    within_squares = np.diag(groups.sum(axis=0)) - groups.T @ x
    within = np.linalg.pinv(within_squares, 1e-10) @ (cells.sum(axis=0) - groups.T @ y)
    root = np.sqrt(people / people.sum())
    departures = root * (x - groups.sum(axis=0) / people.sum())
    between = np.linalg.lstsq(departures, root * y, rcond=1e-10)[0]
    return float(np.linalg.norm(departures @ (between - within)))


def _common_odds_ratios(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log-linear model with no three-way interaction: its odds, and its expected cells."""
    groups, outcomes, totals = cells.sum(axis=2), cells.sum(axis=1), cells.sum(axis=0)
    odds, expected = np.ones(totals.shape), np.ones((len(cells), 1, *totals.shape))
    for _ in range(FITTING_STEPS):
        rake(expected, groups, outcomes, 1e-6)
        step = (totals + 0.5) / (expected.sum(axis=(0, 1)) + 0.5)
        odds *= step
        expected *= step
    return odds, expected[:, 0]


def _association(odds: np.ndarray) -> float:
    logs = np.log(odds)
    centred = logs - logs.mean(axis=0) - logs.mean(axis=1, keepdims=True) + logs.mean()
    return float(np.sqrt(np.square(centred).sum() / np.prod(np.subtract(odds.shape, 1))))


def _cell_deviation(cells: np.ndarray, expected: np.ndarray) -> float:
    """By the method of moments, from the excess of each unit's χ² over its degrees of freedom."""
    groups, outcomes = cells.sum(axis=2), cells.sum(axis=1)
    people = groups.sum(axis=1, keepdims=True)
    chi_square = (np.square(cells - expected) / expected.clip(1e-9)).sum(axis=(1, 2))
    degrees = ((groups > 0).sum(axis=1) - 1) * ((outcomes > 0).sum(axis=1) - 1)
    per_variance = np.einsum("ugk,ug,uk->u", expected, 1 - groups / people, 1 - outcomes / people)
    weights = 1 / people[:, 0]
    return float(np.sqrt(max(0, weights @ (chi_square - degrees) / (weights @ per_variance))))

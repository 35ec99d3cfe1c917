"""What a fitted `CountLikelihood` expects of each cell, under each draw of its function."""

from typing import Any

import numpy as np

from bagwise._support.threads import pieces, shared
from bagwise.bags import midpoints
from bagwise.ecological.score_draws import ScoreDraws
from bagwise.ecological.subgroups import TINY, Cells, Expectations, sums
from bagwise.features.preparation import Rows
from bagwise.functions.censored_counts import censored_counts
from bagwise.functions.design import Function
from bagwise.objectives.counts import Counts, VarianceComponents, contrasts

VALUES_AT_ONCE = 2_000_000  # rows × draws × outcomes
LARGEST_LOGIT = 50.0


def expectations(
    cells: Cells,
    rows: Rows,
    scores: np.ndarray,
    draws: ScoreDraws,
    kernel: Any,
    components: VarianceComponents,
) -> Expectations:
    """The rows' probabilities given the totals are found once, at the mean of the draws.

    Each draw then moves their logits.
    """
    individual, counts = draws.individual, Counts(cells.bags)
    censored = censored_counts(counts, scores, components)
    mean = Function(
        *(part.mean(axis=0) if part.size else part for part in vars(individual).values())
    )
    if individual.weights.size or individual.codes.size:
        scores = scores + mean.scores(kernel, *rows)
    q = counts.unlabelled_posteriors(scores, components)

    labelled = cells.labelled_rows.sum(axis=1)
    weights = np.where(cells.unlabelled[cells.of_row] > 0, cells.unlabelled_rows, labelled + TINY)
    totals = np.bincount(cells.of_row, weights)
    weights = weights / totals[cells.of_row]
    base = sums(cells.of_row, weights[:, None] * q)
    rates = np.repeat(base[:, None], len(individual.intercept), axis=1)
    if individual.weights.size or individual.codes.size:
        rates = _under_each_draw(cells, rows, q, weights, individual, kernel)
    if not cells.bags.has_total.all():
        rates *= np.exp(_contextual_logits(cells, rows, draws.contextual))[cells.bag]

    within = np.bincount(cells.of_row, weights * (q * (1 - q)).sum(axis=1))
    low, high = cells.margin.limits()
    is_modelled = counts.is_censored[:, None]
    modelled = (censored.means - counts.labelled_counts - counts.respondent_counts).clip(low, high)
    return Expectations(
        rates / rates.sum(axis=2, keepdims=True),
        relative_odds=(sums(cells.of_row, labelled[:, None] * q) + TINY) / (base + TINY),
        dispersion=(within + TINY) / ((base * (1 - base)).sum(axis=1) + TINY),
        counts=np.where(is_modelled, modelled, midpoints(low, high, cells.margin.people)),
        count_variances=censored.variances,
        count_loadings=censored.loadings,
    )


def _under_each_draw(
    cells: Cells, rows: Rows, q: np.ndarray, weights: np.ndarray, draws: Function, kernel: Any
) -> np.ndarray:
    """Cells × draws × outcomes: the weighted mean of the rows' probabilities."""
    order, to_logits = np.argsort(cells.of_row, kind="stable"), contrasts(q.shape[1])
    n_draws = len(draws.intercept)

    def for_rows(part: slice) -> tuple[int, np.ndarray]:
        own = order[part]
        shifts = draws.scores(kernel, rows.dense[own], rows.codes[own])
        shifts -= shifts.mean(axis=1, keepdims=True)
        # The outcomes come first, since NumPy is slow along a short last axis.
        odds = np.einsum("ck,rdc->krd", to_logits, shifts, order="C", optimize=len(to_logits) > 1)
        np.exp(odds.clip(-LARGEST_LOGIT, LARGEST_LOGIT, out=odds), out=odds)
        odds *= q[own].T[:, :, None]
        odds *= weights[own, None] / odds.sum(axis=0)
        first = cells.of_row[own[0]]
        return first, np.dstack([sums(cells.of_row[own] - first, line) for line in odds])

    rates = np.zeros((len(cells.bag), n_draws, q.shape[1]))
    parts = pieces(len(order), max(1, VALUES_AT_ONCE // (n_draws * q.shape[1])))
    for first, found in shared(for_rows, parts, len(order), "Drawing the rates"):
        rates[first : first + len(found)] += found
    return rates


def _contextual_logits(cells: Cells, rows: Rows, contextual: Function) -> np.ndarray:
    """Bags × draws × outcomes. They are 0 in a bag with a total, where raking stands for them."""
    bags = cells.bags
    scores = contextual.scores(None, bags.weighted_means(rows.dense), None)
    scores[bags.has_total | (bags.people <= 1)] = 0
    return (scores @ contrasts(bags.n_outcomes)).clip(-LARGEST_LOGIT, LARGEST_LOGIT)

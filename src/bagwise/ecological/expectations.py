"""Each cell's expected outcome rates under each posterior draw of a `CountLikelihood`."""

from typing import Any

import numpy as np

from bagwise._support.threads import pieces, shared
from bagwise.bags import midpoints
from bagwise.ecological.cells import TINY, Cells, sums_by
from bagwise.ecological.score_draws import ScoreDraws
from bagwise.ecological.subgroups import Expectations
from bagwise.features.preparation import Rows
from bagwise.functions.censored_counts import censored_counts
from bagwise.functions.design import Function
from bagwise.objectives.counts import Counts, VarianceComponents, contrasts

CHUNK_SIZE = 2_000_000  # rows × draws × outcomes that are in memory together
MAX_LOGIT = 50.0


def expectations(
    cells: Cells,
    rows: Rows,
    scores: np.ndarray,
    draws: ScoreDraws,
    kernel: Any,
    components: VarianceComponents,
) -> Expectations:
    """Average the rows' outcome probabilities within each cell, for each draw.

    The probabilities are conditioned on the bags' totals only once, at the mean of the draws. Each
    draw then shifts their logits by its difference from that mean.
    """
    counts = Counts(cells.bags)
    censored = censored_counts(counts, scores, components)
    if draws.depend_on_rows:
        scores = scores + _mean_function(draws.individual).scores(kernel, *rows)
    probabilities = counts.unlabelled_posteriors(scores, components)

    labelled = cells.labelled_rows.sum(axis=1)
    weights = _weights_within_cells(cells, labelled)
    mean_rates = sums_by(cells.of_row, weights[:, None] * probabilities)
    if draws.depend_on_rows:
        rates = _rates_by_draw(cells, rows, probabilities, weights, draws.individual, kernel)
    else:
        rates = np.repeat(mean_rates[:, None], len(draws.individual.intercept), axis=1)
    if not cells.bags.has_total.all():
        rates *= np.exp(_contextual_logits(cells, rows, draws.contextual))[cells.bag]

    expected_labels = sums_by(cells.of_row, labelled[:, None] * probabilities)
    return Expectations(
        rates / rates.sum(axis=2, keepdims=True),
        relative_odds=(expected_labels + TINY) / (mean_rates + TINY),
        dispersion=_dispersion(cells, probabilities, weights, mean_rates),
        counts=_unlabelled_counts(cells, counts, censored.means),
        count_variances=censored.variances,
        count_loadings=censored.loadings,
    )


def _mean_function(draws: Function) -> Function:
    parts = (draws.weights, draws.intercept, draws.codes)
    return Function(*(part.mean(axis=0) if part.size else part for part in parts))


def _weights_within_cells(cells: Cells, labelled: np.ndarray) -> np.ndarray:
    """Each row's share of its cell's unlabelled people, or of its labelled ones if it has none."""
    has_unlabelled = cells.unlabelled[cells.of_row] > 0
    weights = np.where(has_unlabelled, cells.unlabelled_rows, labelled + TINY)
    return weights / np.bincount(cells.of_row, weights)[cells.of_row]


def _dispersion(
    cells: Cells, probabilities: np.ndarray, weights: np.ndarray, mean_rates: np.ndarray
) -> np.ndarray:
    """The variance of each cell's counts, relative to that of a multinomial with its mean rates."""
    row_variances = (probabilities * (1 - probabilities)).sum(axis=1)
    multinomial_variances = (mean_rates * (1 - mean_rates)).sum(axis=1)
    variances = np.bincount(cells.of_row, weights * row_variances)
    return (variances + TINY) / (multinomial_variances + TINY)


def _unlabelled_counts(cells: Cells, counts: Counts, censored_means: np.ndarray) -> np.ndarray:
    """Bags × outcomes: the observed counts of unlabelled people, or their expectations.

    The model gives the expectation of a censored count if there are two outcomes. Otherwise it is
    the midpoint of the count's range.
    """
    low, high = cells.margin.limits()
    modelled = (censored_means - counts.labelled_counts - counts.respondent_counts).clip(low, high)
    middles = midpoints(low, high, cells.margin.people)
    return np.where(counts.is_censored[:, None], modelled, middles)


def _rates_by_draw(
    cells: Cells,
    rows: Rows,
    probabilities: np.ndarray,
    weights: np.ndarray,
    draws: Function,
    kernel: Any,
) -> np.ndarray:
    """Cells × draws × outcomes: the weighted mean of the rows' probabilities under each draw."""
    n_draws, n_outcomes = len(draws.intercept), probabilities.shape[1]
    order, to_logits = np.argsort(cells.of_row, kind="stable"), contrasts(n_outcomes)

    def sums_in_chunk(chunk: slice) -> tuple[int, np.ndarray]:
        """The first cell that these rows are in, and their sums for it and the following cells."""
        chosen = order[chunk]
        shifts = draws.scores(kernel, rows.dense[chosen], rows.codes[chosen])
        shifts -= shifts.mean(axis=1, keepdims=True)
        # The outcomes are the first axis, because NumPy is slow along a short last axis.
        odds = np.einsum("ck,rdc->krd", to_logits, shifts, order="C", optimize=len(to_logits) > 1)
        np.exp(odds.clip(-MAX_LOGIT, MAX_LOGIT, out=odds), out=odds)
        odds *= probabilities[chosen].T[:, :, None]
        odds *= weights[chosen, None] / odds.sum(axis=0)
        first_cell = cells.of_row[chosen[0]]
        by_outcome = [sums_by(cells.of_row[chosen] - first_cell, values) for values in odds]
        return first_cell, np.dstack(by_outcome)

    rates = np.zeros((len(cells.bag), n_draws, n_outcomes))
    chunks = pieces(len(order), max(1, CHUNK_SIZE // (n_draws * n_outcomes)))
    for first_cell, sums in shared(sums_in_chunk, chunks, len(order), "Drawing the rates"):
        rates[first_cell : first_cell + len(sums)] += sums
    return rates


def _contextual_logits(cells: Cells, rows: Rows, contextual: Function) -> np.ndarray:
    """Γ z, as bags × draws × outcomes.

    It is set to 0 in a bag with a total, where raking would cancel it, and in a bag of one person.
    """
    bags = cells.bags
    scores = contextual.scores(None, bags.weighted_means(rows.dense), None)
    scores[bags.has_total | (bags.people <= 1)] = 0
    return (scores @ contrasts(bags.n_outcomes)).clip(-MAX_LOGIT, MAX_LOGIT)

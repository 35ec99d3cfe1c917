"""A Gibbs sampler for the groups' rates, whose likelihood is a mixture of normal densities.

The prior is log P_gk = row_g + column_k + N(0, s²), with flat rows and columns and a log-normal s.
The chain moves in the rates themselves, where the directions that the totals leave open are
straight lines. Each move is a slice sampler's (Neal, 2003) along one line.
"""

import numpy as np

from bagwise.solvers.compiled import compiled, in_place

MOST_SHRINKS = 60  # of a slice's bracket, by when it has closed on the present point
ONE_GROUP, TWO_GROUPS = 0.15, 0.7  # the shares of moves of each kind; the rest move all groups


@compiled
def sample_rates(
    start: np.ndarray,
    precisions: np.ndarray,
    linears: np.ndarray,
    constants: np.ndarray,
    sizes: np.ndarray,
    axes: np.ndarray,
    scale_prior: tuple[float, float, float],
    n_sweeps: int,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """After each sweep, the rates and the mixture's component.

    `sizes` are the groups', and `axes` are directions among groups that the likelihood keeps
    nearly apart. `scale_prior` is the median, the log-deviation and the upper limit of s.
    """
    n_groups, n_outcomes = start.shape
    draws, components = np.empty((n_sweeps, start.size)), np.empty(n_sweeps, np.int64)
    rates, scale = start.copy().reshape(start.size), min(scale_prior[0], scale_prior[2])
    logs, centres, gradient = np.log(rates), np.empty(start.size), np.empty(start.size)
    cells, steps = np.empty(2 * n_groups, np.int64), np.empty(2 * n_groups)
    for sweep in range(n_sweeps):
        component = _draw_component(rates, precisions, linears, constants, gradient, random)
        squares = _draw_centres(logs, n_outcomes, scale, centres, random)
        scale = _draw_scale(scale, squares, start.size, scale_prior, random)
        for _ in range(start.size):
            count = _draw_line(sizes, axes, n_outcomes, cells, steps, random)
            line, prior = (cells, steps, count), (centres, scale)
            _slide(rates, logs, gradient, precisions[component], line, prior, random)
        for cell in range(start.size):
            draws[sweep, cell] = rates[cell]
        components[sweep] = component
    return draws, components


@in_place
def _draw_component(
    rates: np.ndarray,
    precisions: np.ndarray,
    linears: np.ndarray,
    constants: np.ndarray,
    gradient: np.ndarray,
    random: np.random.Generator,
) -> int:
    """By the largest of Gumbel variables. Its log-likelihood's `gradient` is written in place."""
    best, chosen = -np.inf, 0
    for component in range(len(constants)):
        value = constants[component] - np.log(random.standard_exponential())
        _write_gradient(rates, precisions[component], linears[component], gradient)
        for cell in range(len(rates)):
            value += rates[cell] * (linears[component, cell] + gradient[cell]) / 2
        if value > best:
            best, chosen = value, component
    _write_gradient(rates, precisions[chosen], linears[chosen], gradient)
    return chosen


@in_place
def _write_gradient(
    rates: np.ndarray, precision: np.ndarray, linear: np.ndarray, gradient: np.ndarray
) -> None:
    for cell in range(len(rates)):
        gradient[cell] = linear[cell]
    for cell in range(len(rates)):
        for other in range(len(rates)):
            gradient[other] -= rates[cell] * precision[cell, other]


@compiled
def _draw_centres(
    logs: np.ndarray,
    n_outcomes: int,
    scale: float,
    centres: np.ndarray,
    random: np.random.Generator,
) -> float:
    """Write row_g + column_k for each cell, and return the sum of squares about them."""
    n_groups = len(logs) // n_outcomes
    rows, columns = np.zeros(n_groups), np.zeros(n_outcomes)
    for cell in range(len(logs)):
        rows[cell // n_outcomes] += logs[cell] / n_outcomes
    for group in range(n_groups):
        rows[group] += scale * random.standard_normal() / np.sqrt(n_outcomes)
    for cell in range(len(logs)):
        columns[cell % n_outcomes] += (logs[cell] - rows[cell // n_outcomes]) / n_groups
    for outcome in range(n_outcomes):
        columns[outcome] += scale * random.standard_normal() / np.sqrt(n_groups)
    squares = 0.0
    for cell in range(len(logs)):
        centres[cell] = rows[cell // n_outcomes] + columns[cell % n_outcomes]
        squares += (logs[cell] - centres[cell]) ** 2
    return squares


@in_place
def _draw_scale(
    scale: float,
    squares: float,
    n_cells: int,
    prior: tuple[float, float, float],
    random: np.random.Generator,
) -> float:
    """Metropolis and Hastings's step, proposing from the posterior under a flat prior on log s."""
    median, log_deviation, largest = prior
    proposed = np.sqrt(squares / (2 * random.standard_gamma(n_cells / 2)))
    cost = (np.log(proposed / median) ** 2 - np.log(scale / median) ** 2) / (2 * log_deviation**2)
    if proposed < largest and cost < random.standard_exponential():
        return proposed
    return scale


@in_place
def _draw_line(
    sizes: np.ndarray,
    axes: np.ndarray,
    n_outcomes: int,
    cells: np.ndarray,
    steps: np.ndarray,
    random: np.random.Generator,
) -> int:
    """Write a direction that moves people between two outcomes, and return its number of cells.

    It moves one group; or two in opposite ways, so that the totals stay; or all along an axis.
    """
    first, second = _two_of(n_outcomes, random)
    one, other = _two_of(len(sizes), random)
    kind = random.random()
    is_axis = kind > ONE_GROUP + TWO_GROUPS
    n_moved = len(sizes) if is_axis else 2 if kind > ONE_GROUP else 1
    for place in range(n_moved):
        if is_axis:
            group, step = place, axes[one, place]
        elif place == 0:
            group, step = one, 1 / sizes[one]
        else:
            group, step = other, -1 / sizes[other]
        cells[2 * place], steps[2 * place] = group * n_outcomes + first, step
        cells[2 * place + 1], steps[2 * place + 1] = group * n_outcomes + second, -step
    return 2 * n_moved


@in_place
def _two_of(count: int, random: np.random.Generator) -> tuple[int, int]:
    first = int(random.random() * count)
    return first, (first + 1 + int(random.random() * (count - 1))) % count


@in_place
def _slide(
    rates: np.ndarray,
    logs: np.ndarray,
    gradient: np.ndarray,
    precision: np.ndarray,
    line: tuple[np.ndarray, np.ndarray, int],
    prior: tuple[np.ndarray, float],
    random: np.random.Generator,
) -> None:
    """Move along the line, to a point within both the likelihood's slice and the prior's."""
    (cells, steps, count), (centres, scale) = line, prior
    low, high = _bracket(rates, gradient, precision, line, random)
    level = -random.standard_exponential()
    for place in range(count):
        level += _log_prior(logs[cells[place]], centres[cells[place]], scale)
    for _ in range(MOST_SHRINKS):
        distance, density = low + (high - low) * random.random(), 0.0
        for place in range(count):
            moved = np.log(rates[cells[place]] + distance * steps[place])
            density += _log_prior(moved, centres[cells[place]], scale)
        if density > level:
            for place in range(count):
                cell, change = cells[place], distance * steps[place]
                rates[cell] += change
                logs[cell] = np.log(rates[cell])
                for other in range(len(rates)):
                    gradient[other] -= change * precision[cell, other]
            return
        low, high = (distance, high) if distance < 0 else (low, distance)


@in_place
def _bracket(
    rates: np.ndarray,
    gradient: np.ndarray,
    precision: np.ndarray,
    line: tuple[np.ndarray, np.ndarray, int],
    random: np.random.Generator,
) -> tuple[float, float]:
    """The distances along the line at which all rates are positive and the likelihood is above a
    random level.
    """
    cells, steps, count = line
    low, high, slope, curvature = -np.inf, np.inf, 0.0, 0.0
    for place in range(count):
        cell, step = cells[place], steps[place]
        if step > 0:
            low = max(low, -rates[cell] / step)
        elif step < 0:
            high = min(high, -rates[cell] / step)
        slope += step * gradient[cell]
        for other in range(count):
            curvature += step * steps[other] * precision[cell, cells[other]]
    if curvature > 0:
        reach = np.sqrt(slope**2 + 2 * curvature * random.standard_exponential())
        low, high = max(low, (slope - reach) / curvature), min(high, (slope + reach) / curvature)
    return low, high


@compiled
def _log_prior(log_rate: float, centre: float, scale: float) -> float:
    """The log-normal density of a rate."""
    return -(((log_rate - centre) / scale) ** 2) / 2 - log_rate

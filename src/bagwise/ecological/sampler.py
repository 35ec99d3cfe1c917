"""A Gibbs sampler for the groups' rates, whose likelihood is a mixture of normal densities.

The prior is log P_gk = row_g + column_k + N(0, s²), where the row and column effects have flat
priors and the scale s has a truncated log-normal one. The chain updates the rates and not their
logits, because the directions that the margins do not identify are straight lines in the rates.
Each update is a step of slice sampling (Neal, 2003) along a random direction.
"""

import numpy as np

from bagwise.solvers.compiled import compiled, in_place

MAX_SHRINKS = 60  # of a slice's interval, which by then has collapsed to the current point
# The probabilities that a direction changes one group, or two. Otherwise it changes all groups.
ONE_GROUP, TWO_GROUPS = 0.15, 0.7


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
    """Return the flattened rates and the mixture component after each sweep.

    The log-density of component c at the rates p is constants[c] + linears[c] · p
    − p · precisions[c] · p / 2. `sizes` are the groups' shares of all people. The rows of `axes`
    are directions over the groups in which the likelihood is nearly uncorrelated. `scale_prior`
    holds the median of s, the standard deviation of log s, and the upper limit of s.
    """
    n_groups, n_outcomes = start.shape
    draws, components = np.empty((n_sweeps, start.size)), np.empty(n_sweeps, np.int64)
    rates, scale = start.copy().reshape(start.size), min(scale_prior[0], scale_prior[2])
    logs, centres, gradient = np.log(rates), np.empty(start.size), np.empty(start.size)
    cells, steps = np.empty(2 * n_groups, np.int64), np.empty(2 * n_groups)
    for sweep in range(n_sweeps):
        component = _draw_component(rates, precisions, linears, constants, gradient, random)
        squares = _draw_main_effects(logs, n_outcomes, scale, centres, random)
        scale = _draw_scale(scale, squares, start.size, scale_prior, random)
        for _ in range(start.size):
            count = _draw_direction(sizes, axes, n_outcomes, cells, steps, random)
            line, prior = (cells, steps, count), (centres, scale)
            _slice_step(rates, logs, gradient, precisions[component], line, prior, random)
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
    """Draw by the Gumbel-max method, and write that component's log-likelihood `gradient`."""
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
def _draw_main_effects(
    logs: np.ndarray,
    n_outcomes: int,
    scale: float,
    centres: np.ndarray,
    random: np.random.Generator,
) -> float:
    """Draw the row effects with the column effects integrated out, and then those given the rows.

    Write their sum for each cell to `centres`, and return the log-rates' residual sum of squares.
    """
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
    """A Metropolis–Hastings step that proposes from the posterior under a flat prior on log s."""
    median, log_deviation, largest = prior
    proposed = np.sqrt(squares / (2 * random.standard_gamma(n_cells / 2)))
    rise_in_squares = np.log(proposed / median) ** 2 - np.log(scale / median) ** 2
    fall_in_log_prior = rise_in_squares / (2 * log_deviation**2)
    if proposed < largest and fall_in_log_prior < random.standard_exponential():
        return proposed
    return scale


@in_place
def _draw_direction(
    sizes: np.ndarray,
    axes: np.ndarray,
    n_outcomes: int,
    cells: np.ndarray,
    steps: np.ndarray,
    random: np.random.Generator,
) -> int:
    """Draw a direction that moves people between two outcomes, and return its number of cells.

    The cells that it changes are written to `cells`, and its components to `steps`. It changes one
    group; or two in opposite directions, so that the overall outcome shares are unchanged; or all
    groups, along one of the `axes`.
    """
    first, second = _draw_pair(n_outcomes, random)
    one, other = _draw_pair(len(sizes), random)
    kind = random.random()
    is_axis = kind > ONE_GROUP + TWO_GROUPS
    n_moved = len(sizes) if is_axis else 2 if kind > ONE_GROUP else 1
    for entry in range(n_moved):
        if is_axis:
            group, step = entry, axes[one, entry]
        elif entry == 0:
            group, step = one, 1 / sizes[one]
        else:
            group, step = other, -1 / sizes[other]
        cells[2 * entry], steps[2 * entry] = group * n_outcomes + first, step
        cells[2 * entry + 1], steps[2 * entry + 1] = group * n_outcomes + second, -step
    return 2 * n_moved


@in_place
def _draw_pair(count: int, random: np.random.Generator) -> tuple[int, int]:
    """Two different indices below `count`."""
    first = int(random.random() * count)
    return first, (first + 1 + int(random.random() * (count - 1))) % count


@in_place
def _slice_step(
    rates: np.ndarray,
    logs: np.ndarray,
    gradient: np.ndarray,
    precision: np.ndarray,
    line: tuple[np.ndarray, np.ndarray, int],
    prior: tuple[np.ndarray, float],
    random: np.random.Generator,
) -> None:
    """Update `rates`, `logs` and `gradient` by one slice-sampling step along the line.

    The likelihood and the prior each have a slice of their own. The likelihood's is known in closed
    form, and is shrunk toward the current point until a proposal also lies in the prior's.
    """
    (cells, steps, count), (centres, scale) = line, prior
    low, high = _likelihood_slice(rates, gradient, precision, line, random)
    level = -random.standard_exponential()
    for entry in range(count):
        level += _log_prior(logs[cells[entry]], centres[cells[entry]], scale)
    for _ in range(MAX_SHRINKS):
        distance, density = low + (high - low) * random.random(), 0.0
        for entry in range(count):
            moved = np.log(rates[cells[entry]] + distance * steps[entry])
            density += _log_prior(moved, centres[cells[entry]], scale)
        if density > level:
            for entry in range(count):
                cell, change = cells[entry], distance * steps[entry]
                rates[cell] += change
                logs[cell] = np.log(rates[cell])
                for other in range(len(rates)):
                    gradient[other] -= change * precision[cell, other]
            return
        low, high = (distance, high) if distance < 0 else (low, distance)


@in_place
def _likelihood_slice(
    rates: np.ndarray,
    gradient: np.ndarray,
    precision: np.ndarray,
    line: tuple[np.ndarray, np.ndarray, int],
    random: np.random.Generator,
) -> tuple[float, float]:
    """The distances along the line at which the likelihood is above a random level.

    They form an interval, because the log-likelihood is quadratic in the distance. It is shortened
    so that all rates stay positive.
    """
    cells, steps, count = line
    low, high, slope, curvature = -np.inf, np.inf, 0.0, 0.0
    for entry in range(count):
        cell, step = cells[entry], steps[entry]
        if step > 0:
            low = max(low, -rates[cell] / step)
        elif step < 0:
            high = min(high, -rates[cell] / step)
        slope += step * gradient[cell]
        for other in range(count):
            curvature += step * steps[other] * precision[cell, cells[other]]
    if curvature > 0:
        radius = np.sqrt(slope**2 + 2 * curvature * random.standard_exponential())
        low, high = max(low, (slope - radius) / curvature), min(high, (slope + radius) / curvature)
    return low, high


@compiled
def _log_prior(log_rate: float, centre: float, scale: float) -> float:
    """The logarithm of the log-normal density of a rate, up to a constant."""
    return -(((log_rate - centre) / scale) ** 2) / 2 - log_rate

"""Find lines that are sums of all other lines, of those that share a key, or of adjacent ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bagwise.io.totals.figures import Margin
from bagwise.io.totals.keys import combined, within

TOLERANCE = 0.002  # relative to a line's largest figure: 3 votes in 1,500
NAMED_TOLERANCE = 0.02  # the tolerance for a line that is named as a total
FEWEST_PARTS = 3  # the least number of parts of a sum that has neither a name nor a key
FEWEST_ALIKE = 3  # this many sums of one pattern are taken to be no coincidence
SHUFFLES = 20
# With more lines, coincidences are likelier, so a single unnamed sum gets a smaller tolerance.
FEW_LINES = 100
LARGEST = 20  # this many of the largest lines are compared with every run of adjacent lines
# The least number of distinct units in which a category must be the sum of others.
FEWEST_SIZES = 5
MOST_LEVELS = 100  # sums of categories are looked for only among at most this many
ENOUGH_UNITS = 1_000  # units used to find which categories are the parts of a sum


@dataclass(frozen=True)
class LineFigures:
    """The figures of some lines, as numbers of people.

    The ranges allow for rounding and for suppressed cells.
    """

    low: np.ndarray
    high: np.ndarray
    # The sum of the columns with fewest suppressed cells, which is used to find runs.
    sizes: np.ndarray
    called: np.ndarray  # whether the line is named as a total
    tolerance: float = TOLERANCE

    @classmethod
    def of(
        cls, margins: Sequence[Margin], weights: np.ndarray, called: np.ndarray
    ) -> "LineFigures":
        """Stack the margins, converting shares to people by multiplying them by `weights`."""
        lows, highs = [], []
        for margin in map(Margin.with_open_ranges, margins):
            each = np.nan_to_num(weights)[:, None] if margin.is_shares else 1
            lows.append((margin.low - margin.rounding).clip(0) * each)
            highs.append((margin.high.clip(0, 1e15) + margin.rounding) * each)
        low, high = np.hstack(lows), np.hstack(highs)
        hidden = np.hstack([margin.hidden for margin in margins])
        best = hidden.sum(axis=0) == hidden.sum(axis=0).min()
        sizes = np.where(hidden, low, (low + high) / 2)[:, best].sum(axis=1) * low.any(axis=1)
        return cls(low, np.minimum(high, 2 * low.max() + 1), sizes, called)

    def __getitem__(self, rows: np.ndarray | slice) -> "LineFigures":
        low, high = self.low[rows], self.high[rows]
        return LineFigures(low, high, self.sizes[rows], self.called[rows], self.tolerance)

    def equals(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Return which lines agree with these sums in every column, and narrowly in one."""
        allowed = np.where(self.called, NAMED_TOLERANCE, self.tolerance)
        slack = (allowed * self.low.max(axis=1))[:, None]
        agree = (low <= self.high + slack) & (high >= self.low - slack)
        is_informative = (high - low) + (self.high - self.low) < self.low / 4
        return agree.all(axis=1) & is_informative.any(axis=1)

    def of_others(self, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each line, the sums of the others in its group."""
        low, high = (sums_by(groups, ends)[groups] - ends for ends in (self.low, self.high))
        return low, high


def sums_by(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.column_stack([np.bincount(groups, column) for column in values.T])


def largest_by(groups: np.ndarray, chosen: np.ndarray, *ranks: np.ndarray) -> np.ndarray:
    """Return a mask of the highest chosen line in each group, sorted by the last rank first."""
    order = np.flatnonzero(chosen)[np.lexsort([rank[chosen] for rank in ranks])][::-1]
    found = np.zeros(len(groups), dtype=bool)
    found[order[np.unique(groups[order], return_index=True)[1]]] = True
    return found


def summing_columns(values: np.ndarray, rounding: float = 0.0) -> np.ndarray:
    """Return which columns are the sum of the same two or more others, in every unit that has them.

    For example, valid votes are the sum of yes and no, without the invalid votes. Least squares
    proposes the parts, and the sum is then verified in each unit.
    """
    found = np.zeros(values.shape[1], dtype=bool)
    for kind in np.argsort(values.sum(axis=0)):
        rows = values[values[:, kind] > 0]
        is_smaller = (rows <= rows[:, [kind]]).all(axis=0) & (rows < rows[:, [kind]]).any(axis=0)
        others, sums = rows[:, is_smaller & ~found], rows[:, kind]
        factors = np.linalg.lstsq(others[:ENOUGH_UNITS], sums[:ENOUGH_UNITS], rcond=None)[0]
        parts = others[:, factors > 0.5]
        slack = (parts.shape[1] + 1) * rounding
        if parts.shape[1] > 1 and np.allclose(parts.sum(axis=1), sums, 1e-9, slack):
            informative = parts[(parts > 4 * slack).sum(axis=1) > 1]
            found[kind] = len(np.unique(informative, axis=0)) >= max(
                FEWEST_SIZES, 1 + others.shape[1]
            )
    return found


# A search takes some lines' figures and positions in the file, and returns which are sums.
Search = Callable[[LineFigures, np.ndarray], np.ndarray]


def sums_among(
    line_figures: LineFigures, scopes: np.ndarray | None, labels: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of the lines that are sums, and of those that are named or labelled like sums.

    If `scopes` is given, a sum and its parts must have the same scope. Each sum that is found is
    set aside, so that sums at higher levels can be found next.
    """
    whole = np.zeros(len(line_figures.sizes), dtype=int) if scopes is None else scopes
    keys = [combined(whole, codes) for codes in labels]
    keys += [combined(*keys[:end]) for end in range(2, len(keys) + 1)]
    runs = [partial(_of_neighbours, whole, step, FEWEST_PARTS) for step in (1, -1)]
    searches: list[Search] = [partial(_of_group, whole, FEWEST_PARTS if scopes is None else 2)]
    searches += [*(partial(_of_group, key, 2) for key in keys), *runs]
    if scopes is None:
        searches += [partial(_of_runs_in_turn, step) for step in (1, -1)]
        searches.append(_of_any_run)
    found, order = np.zeros(len(whole), dtype=bool), np.argsort(whole, kind="stable")
    while True:
        rows = order[~found[order] & (line_figures.sizes[order] > 0)]
        tried = (
            (search, _beyond_chance(search, line_figures, rows, labels)) for search in searches
        )
        search, new = next((pair for pair in tried if pair[1].any()), (None, None))
        if new is None:
            return found, line_figures.called
        found |= new
        line_figures = replace(
            line_figures,
            called=line_figures.called | _labelled_like_sums(found, line_figures, labels),
        )
        if search in runs:  # the file has subtotals on that side, so a short run may have one too
            searches.append(partial(_of_neighbours, whole, search.args[1], 1))
            runs.remove(search)


def _labelled_like_sums(
    found: np.ndarray, line_figures: LineFigures, labels: Sequence[np.ndarray]
) -> np.ndarray:
    """The lines with a label, such as "All precincts", that mostly the found ones have."""
    alike = np.zeros(len(found), dtype=bool)
    for codes in labels:
        n_found, n_all = within(codes, found), within(codes, line_figures.sizes > 0)
        alike |= (n_found >= FEWEST_ALIKE) & (n_found > n_all / 2)
    return alike


def _beyond_chance(
    search: Search, line_figures: LineFigures, rows: np.ndarray, labels: Sequence[np.ndarray]
) -> np.ndarray:
    """Return the sums that a search finds, except those that small numbers could give by chance."""
    found = np.zeros(len(line_figures.sizes), dtype=bool)
    if len(rows) > 1:
        found[rows] = search(line_figures[rows], rows)
    named = found & (line_figures.called | _labelled_like_sums(found, line_figures, labels))
    if named.any() or not found.any():
        return named
    others = rows[~found[rows]]
    if (
        found.sum() >= FEWEST_ALIKE
        and line_figures.sizes[found].sum() > line_figures.sizes[others].sum() / 2
    ):
        return found
    if line_figures.low.any(axis=0).sum() < 2:  # with a single column, coincidences are too likely
        return named
    line_figures = replace(line_figures, tolerance=TOLERANCE * min(1, FEW_LINES / len(rows)))
    found[rows] &= search(line_figures[rows], rows)
    return found & (line_figures.sizes > 2 * _size_by_chance(search, line_figures, others))


def _size_by_chance(search: Search, line_figures: LineFigures, rows: np.ndarray) -> float:
    """Estimate the size of coincidental sums by searching shuffled lines.

    The largest few are ignored, since they may be true sums.
    """
    random, hit = np.random.default_rng(0), np.zeros(len(line_figures.sizes), dtype=bool)
    for _ in range(SHUFFLES):
        mixed = random.permutation(rows)
        hit[mixed[search(line_figures[mixed], rows)]] = True
    return np.sort(line_figures.sizes[hit])[-FEWEST_ALIKE] if hit.sum() >= FEWEST_ALIKE else 0.0


def _of_group(
    key: np.ndarray, fewest: int, line_figures: LineFigures, rows: np.ndarray
) -> np.ndarray:
    groups = key[rows]
    has_enough = within(groups) > np.where(line_figures.called, 1, fewest)
    found = has_enough & line_figures.equals(*line_figures.of_others(groups))
    return largest_by(groups, found, line_figures.sizes, line_figures.called)


class _Runs:
    """Finds the run of adjacent lines, from a given start, whose sum is nearest to a given size."""

    def __init__(self, line_figures: LineFigures) -> None:
        self.edges, self.lows, self.highs = (
            np.insert(values.cumsum(axis=0), 0, 0, axis=0)
            for values in (line_figures.sizes, line_figures.low, line_figures.high)
        )
        self.middles = (self.edges[1:] + self.edges[:-1]) / 2

    def nearest(self, starts: np.ndarray | int, sizes: np.ndarray) -> tuple[np.ndarray, ...]:
        """Where each run ends, and its least and greatest sums."""
        ends = np.searchsorted(self.middles, self.edges[starts] + sizes)
        return ends, self.lows[ends] - self.lows[starts], self.highs[ends] - self.highs[starts]


def _of_neighbours(
    scopes: np.ndarray, step: int, fewest: int, line_figures: LineFigures, rows: np.ndarray
) -> np.ndarray:
    """Find sums that stand directly above their parts, or with a step of −1 directly below."""
    line_figures, scopes, starts = (
        line_figures[::step],
        scopes[rows][::step],
        np.arange(1, len(rows) + 1),
    )
    ends, *sums = _Runs(line_figures).nearest(starts, line_figures.sizes)
    has_enough = ends - starts >= np.where(line_figures.called, 1, fewest)
    return (line_figures.equals(*sums) & has_enough & (scopes[ends - 1] == scopes))[::step]


def _of_runs_in_turn(step: int, line_figures: LineFigures, rows: np.ndarray) -> np.ndarray:
    """Find sums anywhere after their parts, where the parts are consecutive runs from the top."""
    line_figures, places = line_figures[::step], np.arange(len(rows))
    runs, found = _Runs(line_figures), np.zeros(len(rows), dtype=bool)
    start, lengths = 0, []
    while start < len(rows):
        if found[start]:
            start += 1
            continue
        ends, *sums = runs.nearest(start, line_figures.sizes)
        if not (is_sum := line_figures.equals(*sums) & (places >= ends) & ~found).any():
            break
        line = places[is_sum][ends[is_sum].argmin()]
        lengths.append(ends[line] - start)
        found[line], start = True, ends[line]
    is_informative = max(lengths, default=0) >= FEWEST_PARTS or lengths.count(2) >= FEWEST_ALIKE
    return found[::step] & is_informative


def _of_any_run(line_figures: LineFigures, rows: np.ndarray) -> np.ndarray:
    """Find sums of any run.

    There are so many runs that the sum must be exact, unless the line is named as a total.
    """
    runs, starts, found = _Runs(line_figures), np.arange(len(rows)), np.zeros(len(rows), dtype=bool)
    for line in np.lexsort([line_figures.sizes, line_figures.called])[-LARGEST:]:
        own = line_figures[line : line + 1]
        ends, low, high = runs.nearest(starts, own.sizes)
        is_exact = ((low == own.high) & (high == own.low)).all(axis=1)
        is_sum = own.equals(low, high) if line_figures.called[line] else is_exact
        is_apart = (line < starts) | (line >= ends)
        found[line] = (is_sum & is_apart & (ends - starts >= FEWEST_PARTS)).any()
    return found

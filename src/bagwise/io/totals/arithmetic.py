"""Which lines are sums of others: of all, of those that share a key, or of a run of neighbours."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bagwise.io.totals.figures import Margin
from bagwise.io.totals.keys import combined, within

TOLERANCE = 0.002  # of a line's largest figure, by which each may miss: 3 votes in 1,500
NAMED_TOLERANCE = 0.02  # for a line that is called a total
FEWEST_PARTS = 3  # of a sum that has neither a name nor a key
FEWEST_ALIKE = 3  # sums of one kind, for them to be no accident
SHUFFLES = 20
FEW_LINES = 100  # among more, a lone sum with no name must be the closer, as chance has more tries
LARGEST = 20  # lines, which are compared with every run
FEWEST_SIZES = 5  # of units in which one kind of figure is the sum of others
MOST_KINDS = 100  # of figures, among which such sums are looked for
ENOUGH_UNITS = 1_000  # to tell which kinds are a sum's parts


@dataclass(frozen=True)
class Tally:
    """Lines of figures, in people. Their ranges allow for rounding and for hidden cells."""

    low: np.ndarray
    high: np.ndarray
    sizes: np.ndarray  # the sum of the columns that are least hidden, by which runs are found
    called: np.ndarray  # whether it is called a total
    tolerance: float = TOLERANCE

    @classmethod
    def of(cls, margins: Sequence[Margin], weights: np.ndarray, called: np.ndarray) -> "Tally":
        """A share counts `weights` people."""
        lows, highs = [], []
        for margin in map(Margin.opened, margins):
            each = np.nan_to_num(weights)[:, None] if margin.is_shares else 1
            lows.append((margin.low - margin.rounding).clip(0) * each)
            highs.append((margin.high.clip(0, 1e15) + margin.rounding) * each)
        low, high = np.hstack(lows), np.hstack(highs)
        hidden = np.hstack([margin.hidden for margin in margins])
        best = hidden.sum(axis=0) == hidden.sum(axis=0).min()
        sizes = np.where(hidden, low, (low + high) / 2)[:, best].sum(axis=1) * low.any(axis=1)
        return cls(low, np.minimum(high, 2 * low.max() + 1), sizes, called)

    def __getitem__(self, rows: np.ndarray | slice) -> "Tally":
        low, high = self.low[rows], self.high[rows]
        return Tally(low, high, self.sizes[rows], self.called[rows], self.tolerance)

    def equals(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Which lines agree with these sums in every column, and closely in at least one."""
        allowed = np.where(self.called, NAMED_TOLERANCE, self.tolerance)
        slack = (allowed * self.low.max(axis=1))[:, None]
        agree = (low <= self.high + slack) & (high >= self.low - slack)
        is_telling = (high - low) + (self.high - self.low) < self.low / 4
        return agree.all(axis=1) & is_telling.any(axis=1)

    def of_others(self, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each line, the sums of the others in its group."""
        low, high = (sums_by(groups, ends)[groups] - ends for ends in (self.low, self.high))
        return low, high


def sums_by(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.column_stack([np.bincount(groups, column) for column in values.T])


def largest_by(groups: np.ndarray, chosen: np.ndarray, *ranks: np.ndarray) -> np.ndarray:
    """Of the chosen lines of each group, the one that is highest by the last rank, and so on."""
    order = np.flatnonzero(chosen)[np.lexsort([rank[chosen] for rank in ranks])][::-1]
    found = np.zeros(len(groups), dtype=bool)
    found[order[np.unique(groups[order], return_index=True)[1]]] = True
    return found


def summing_kinds(values: np.ndarray, rounding: float = 0.0) -> np.ndarray:
    """Which columns are the sum of the same two or more others, in every unit that has them.

    Valid votes are the sum of the yeses and the noes, wherever the invalid ones stand. Least
    squares proposes the parts, and each unit must then bear them out.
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
            telling = parts[(parts > 4 * slack).sum(axis=1) > 1]
            found[kind] = len(np.unique(telling, axis=0)) >= max(FEWEST_SIZES, 1 + others.shape[1])
    return found


# It takes some lines' figures and their places in the file, and tells which are sums.
Search = Callable[[Tally, np.ndarray], np.ndarray]


def sums_among(
    tally: Tally, scopes: np.ndarray | None, labels: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Which lines are sums; and which are called so, or have a label that mostly sums have.

    A sum and its parts lie in one scope, if there are any. Each sum that is found is set aside, so
    that those of higher levels show.
    """
    whole = np.zeros(len(tally.sizes), dtype=int) if scopes is None else scopes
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
        rows = order[~found[order] & (tally.sizes[order] > 0)]
        tried = ((search, _credible(search, tally, rows, labels)) for search in searches)
        search, new = next((pair for pair in tried if pair[1].any()), (None, None))
        if new is None:
            return found, tally.called
        found |= new
        tally = replace(tally, called=tally.called | _of_such_kinds(found, tally, labels))
        if search in runs:  # the file has subtotals on that side, so a short run may have one too
            searches.append(partial(_of_neighbours, whole, search.args[1], 1))
            runs.remove(search)


def _of_such_kinds(found: np.ndarray, tally: Tally, labels: Sequence[np.ndarray]) -> np.ndarray:
    """The lines with a label, such as "All precincts", that mostly the found ones have."""
    alike = np.zeros(len(found), dtype=bool)
    for codes in labels:
        n_found, n_all = within(codes, found), within(codes, tally.sizes > 0)
        alike |= (n_found >= FEWEST_ALIKE) & (n_found > n_all / 2)
    return alike


def _credible(
    search: Search, tally: Tally, rows: np.ndarray, labels: Sequence[np.ndarray]
) -> np.ndarray:
    """The sums that a search finds, but for those that small numbers would give by chance."""
    found = np.zeros(len(tally.sizes), dtype=bool)
    if len(rows) > 1:
        found[rows] = search(tally[rows], rows)
    named = found & (tally.called | _of_such_kinds(found, tally, labels))
    if named.any() or not found.any():
        return named
    others = rows[~found[rows]]
    if found.sum() >= FEWEST_ALIKE and tally.sizes[found].sum() > tally.sizes[others].sum() / 2:
        return found
    if tally.low.any(axis=0).sum() < 2:  # one number is too easily the sum of others
        return named
    tally = replace(tally, tolerance=TOLERANCE * min(1, FEW_LINES / len(rows)))
    found[rows] &= search(tally[rows], rows)
    return found & (tally.sizes > 2 * _size_by_chance(search, tally, others))


def _size_by_chance(search: Search, tally: Tally, rows: np.ndarray) -> float:
    """How large the sums are that it finds in shuffled lines. The largest few may be true ones."""
    random, hit = np.random.default_rng(0), np.zeros(len(tally.sizes), dtype=bool)
    for _ in range(SHUFFLES):
        mixed = random.permutation(rows)
        hit[mixed[search(tally[mixed], rows)]] = True
    return np.sort(tally.sizes[hit])[-FEWEST_ALIKE] if hit.sum() >= FEWEST_ALIKE else 0.0


def _of_group(key: np.ndarray, fewest: int, tally: Tally, rows: np.ndarray) -> np.ndarray:
    groups = key[rows]
    has_enough = within(groups) > np.where(tally.called, 1, fewest)
    found = has_enough & tally.equals(*tally.of_others(groups))
    return largest_by(groups, found, tally.sizes, tally.called)


class _Runs:
    """The runs of lines from given starts that come nearest to given sizes."""

    def __init__(self, tally: Tally) -> None:
        self.edges, self.lows, self.highs = (
            np.insert(values.cumsum(axis=0), 0, 0, axis=0)
            for values in (tally.sizes, tally.low, tally.high)
        )
        self.middles = (self.edges[1:] + self.edges[:-1]) / 2

    def nearest(self, starts: np.ndarray | int, sizes: np.ndarray) -> tuple[np.ndarray, ...]:
        """Where each run ends, and its least and greatest sums."""
        ends = np.searchsorted(self.middles, self.edges[starts] + sizes)
        return ends, self.lows[ends] - self.lows[starts], self.highs[ends] - self.highs[starts]


def _of_neighbours(
    scopes: np.ndarray, step: int, fewest: int, tally: Tally, rows: np.ndarray
) -> np.ndarray:
    """Sums that stand right above their parts; or with a step of −1, right below."""
    tally, scopes, starts = tally[::step], scopes[rows][::step], np.arange(1, len(rows) + 1)
    ends, *sums = _Runs(tally).nearest(starts, tally.sizes)
    has_enough = ends - starts >= np.where(tally.called, 1, fewest)
    return (tally.equals(*sums) & has_enough & (scopes[ends - 1] == scopes))[::step]


def _of_runs_in_turn(step: int, tally: Tally, rows: np.ndarray) -> np.ndarray:
    """Sums that stand anywhere after their parts, whose runs follow each other from the top."""
    tally, places = tally[::step], np.arange(len(rows))
    runs, found = _Runs(tally), np.zeros(len(rows), dtype=bool)
    start, lengths = 0, []
    while start < len(rows):
        if found[start]:
            start += 1
            continue
        ends, *sums = runs.nearest(start, tally.sizes)
        if not (is_sum := tally.equals(*sums) & (places >= ends) & ~found).any():
            break
        line = places[is_sum][ends[is_sum].argmin()]
        lengths.append(ends[line] - start)
        found[line], start = True, ends[line]
    is_telling = max(lengths, default=0) >= FEWEST_PARTS or lengths.count(2) >= FEWEST_ALIKE
    return found[::step] & is_telling


def _of_any_run(tally: Tally, rows: np.ndarray) -> np.ndarray:
    """There are so many runs that a line must be exactly the sum of one, or be called a total."""
    runs, starts, found = _Runs(tally), np.arange(len(rows)), np.zeros(len(rows), dtype=bool)
    for line in np.lexsort([tally.sizes, tally.called])[-LARGEST:]:
        own = tally[line : line + 1]
        ends, low, high = runs.nearest(starts, own.sizes)
        is_exact = ((low == own.high) & (high == own.low)).all(axis=1)
        is_sum = own.equals(low, high) if tally.called[line] else is_exact
        is_apart = (line < starts) | (line >= ends)
        found[line] = (is_sum & is_apart & (ends - starts >= FEWEST_PARTS)).any()
    return found

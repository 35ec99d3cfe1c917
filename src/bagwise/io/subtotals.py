"""Lines of totals among a table's units, which would count their people twice."""

import math

import numpy as np

from bagwise.io.cells import Cells, matching

FEWEST_PARTS = 3  # of a sum, for it to be no accident
_WORD = r"(?i)(^|[^\pL])(sub-?)?(totals?|totaal|totale|(ins)?gesamt|summe)([^\pL]|$)"


def named_totals(names: list[Cells], n_lines: int) -> np.ndarray:
    """Which lines call themselves totals. Where most lines do, the word means something else."""
    found = np.zeros(n_lines, dtype=bool)
    for cells in names:
        if (own := matching(cells.texts, _WORD)[cells.codes]).mean() <= 0.5:
            found |= own
    return found


def summing_lines(counts: np.ndarray) -> np.ndarray:
    """Which lines add up all the others, or each a run of its neighbours that leaves none over."""
    keys = counts @ np.sqrt(np.arange(counts.shape[1]) + np.pi)  # adds up only if all columns do
    found, lines = np.zeros(len(keys), dtype=bool), np.flatnonzero(keys)
    if len(lines) <= FEWEST_PARTS:
        return found
    top = keys.argmax()
    others = lines[lines != top]
    subtotals = _subtotals(keys, others)
    if math.isclose(keys[top], keys[others].sum() - keys[subtotals].sum()):
        found[[top, *subtotals]] = True
    else:
        found[_subtotals(keys, lines)] = True
    return found


def _subtotals(keys: np.ndarray, lines: np.ndarray) -> list[int]:
    """They stand below their parts, or else above them."""
    for order in (lines, lines[::-1]):
        ends, running, length, longest = [], 0.0, 0, 0
        for line, key in zip(order.tolist(), keys[order].tolist(), strict=True):
            if math.isclose(key, running):
                ends.append(line)
                running, length, longest = 0.0, 0, max(length, longest)
            else:
                running, length = running + key, length + 1
        if not length and longest >= FEWEST_PARTS:
            return ends
    return []

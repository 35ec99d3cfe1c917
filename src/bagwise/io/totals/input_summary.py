"""The input summary: sentences for the user to check against the published totals."""

from collections.abc import Sequence

import numpy as np

from bagwise.io.errors import quoted


def left_out(what: str, people: float, why: str) -> str:
    whose = f" with {people:,.0f} people" if people > 0 else ""
    return f"Left out {what}{whose}: {why}"


def sums_of(
    role: str, names: Sequence[str], low: np.ndarray, high: np.ndarray, sizes: np.ndarray
) -> str:
    """State the sum of each column, or its range if some cells are suppressed."""
    high = np.minimum(high, np.maximum(low, sizes[:, None]))
    least, most = (map("{:,.0f}".format, ends.sum(axis=0)) for ends in (low, high))
    sums = (
        f"{quoted(name)} {start}" if start == end else f"{quoted(name)} {start} to {end}"
        for name, start, end in zip(names, least, most, strict=True)
    )
    return f"People by {role}, as read: {'; '.join(sums)}."

"""What was read, for the user to check against the published totals."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from bagwise.io.errors import quoted


@dataclass
class Receipt:
    changes: list[str] = field(default_factory=list)  # what was left out, added or scaled

    def add(self, sentence: str) -> None:
        self.changes.append(sentence)

    def leave_out(self, what: str, people: float, why: str) -> None:
        whose = f" with {people:,.0f} people" if people > 0 else ""
        self.add(f"Left out {what}{whose}: {why}")


def sums_of(title: str, names: Sequence[str], low: np.ndarray, high: np.ndarray) -> str:
    """Each column's people, or the range of them if some are hidden."""
    least, most = (map("{:,.0f}".format, ends.sum(axis=0)) for ends in (low, high))
    sums = (
        f"{quoted(name)} {start}" if start == end else f"{quoted(name)} {start} to {end}"
        for name, start, end in zip(names, least, most, strict=True)
    )
    return f"{title}: {'; '.join(sums)}."

"""The one path from a file of published totals to each unit's figures.

An option decides, or else arithmetic. Figures that contradict each other are refused. Where
arithmetic cannot decide, the usual reading stands, with a warning that names the other.
"""

import numpy as np

from bagwise.io.totals.figures import Figures
from bagwise.io.totals.frame import long_frame, pivoted, read_columns
from bagwise.io.totals.lines import Lines
from bagwise.io.totals.parts import added_up
from bagwise.io.totals.subtotals import (
    without_summaries,
    without_summing_outcomes,
    without_summing_units,
)
from bagwise.io.totals.twice import refuse_repeated_units


def read_totals(lines: Lines, people: np.ndarray | None = None) -> Figures:
    """A row for each unit. `people` are those of each bag, if a file of rows tells them.

    A bag with rows is surely a unit. Any other line may be a total of units.
    """
    if people is None:
        lines = without_summaries(lines)
    columns = read_columns(lines)
    figures = pivoted(lines, long_frame(lines, columns), columns)
    figures = without_summing_outcomes(figures, people)
    figures = added_up(figures, people)
    if people is None:
        refuse_repeated_units(figures)
        figures = without_summing_units(figures)
    return figures

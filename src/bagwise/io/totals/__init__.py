"""The one path from a file of published totals to each unit's figures.

An option decides, or else arithmetic. Figures that contradict each other are refused. Where
arithmetic cannot decide, the usual reading stands, with a warning that names the other.
"""

from bagwise.io.totals.figures import Figures
from bagwise.io.totals.frame import read_figures
from bagwise.io.totals.lines import Lines
from bagwise.io.totals.parts import added_up
from bagwise.io.totals.subtotals import (
    without_summaries,
    without_summing_outcomes,
    without_summing_units,
)
from bagwise.io.totals.twice import check_repeated_units


def read_totals(lines: Lines) -> Figures:
    """A row for each unit. A bag with rows is surely one, but any other may be a total of units."""
    if not lines.rows:
        lines = without_summaries(lines)
    figures = added_up(without_summing_outcomes(read_figures(lines)))
    if lines.rows:
        return figures
    check_repeated_units(figures)
    return without_summing_units(figures)

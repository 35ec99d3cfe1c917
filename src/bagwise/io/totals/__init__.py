"""Turn a file of published totals into the figures of each unit.

An ambiguity is resolved by an option if one is given, and otherwise by checking which
interpretation adds up. Figures that contradict each other are refused. If the ambiguity remains,
the more common interpretation is used, with a warning that names the other.
"""

from bagwise.io.totals.duplicates import check_repeated_units
from bagwise.io.totals.figures import Figures
from bagwise.io.totals.frame import read_figures
from bagwise.io.totals.lines import Lines
from bagwise.io.totals.parts import added_up
from bagwise.io.totals.subtotals import (
    without_summaries,
    without_summing_outcomes,
    without_summing_units,
)


def read_totals(lines: Lines) -> Figures:
    """Return the figures, with a row for each unit.

    A bag that has rows of people is certainly a unit. Without such rows, a line may be a subtotal.
    """
    if not lines.rows:
        lines = without_summaries(lines)
    figures = added_up(without_summing_outcomes(read_figures(lines)))
    if lines.rows:
        return figures
    check_repeated_units(figures)
    return without_summing_units(figures)

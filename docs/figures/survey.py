"""The figures of the study `survey`, for areas with a total. Errors are in percentage points."""

from docs.figures._reference import read

trials = read("survey/trials")
_with_total = trials.query("areas == 'with_total'")
# Each has a column for `all` cells, and one for those that were `sampled`.
error = 100 * _with_total.pivot_table("rate_error", "method", "cells")
coverage = _with_total.pivot_table("coverage", "method", "cells")

"""The figures of the study `real_groups`. Errors are in percentage points."""

from docs.figures._reference import read

_trials = read("real_groups/trials")
grouping_error = 100 * _trials.pivot_table("rate_error", "grouping", "method")
error = grouping_error.mean()
grouping_coverage = _trials.pivot_table("coverage", "grouping", "method")
coverage = grouping_coverage["count"].agg(["mean", "min"])

"""The figures of the study `demographic`. Means are over a source's tables, then over sources."""

from docs.figures._reference import read

_trials = read("demographic/trials")
n_tables = _trials["table"].nunique()
source_error = _trials.pivot_table("error_index", "source", "method")
error = source_error.mean()
source_coverage = _trials.pivot_table("coverage", "source", "method")["bagwise"]
coverage = source_coverage.agg(["mean", "min", "max", "idxmin"])

# The tables that were also fitted with the region as a covariate.
table_error = _trials.pivot_table("error_index", "table", "method").dropna(subset="regions")
covariate_error = table_error.mean()
n_with_regions = len(table_error)
n_improved = table_error.eval("regions < bagwise").sum()

"""The figures of the study `mil`. Witness rates are indexed in percent."""

from docs.figures._reference import read

_trials = read("mil/witness_trials")
witness_trials = _trials.assign(
    percent=(100 * _trials["rate"]).round().astype(int),
    bias=_trials["witness_rate"] - _trials["rate"],
    absolute_error=(_trials["witness_rate"] - _trials["rate"]).abs(),
)
witness_error = witness_trials.pivot_table("absolute_error", "percent", "method")
share_above_bound = read("mil/theorem1")["share_above"].max()

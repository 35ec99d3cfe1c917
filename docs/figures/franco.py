"""The figures of the study `franco`."""

from docs.figures._reference import read

comparison = read("franco/comparison").pivot(index="design", columns="method")
n_groupings = len(comparison)
n_led = (comparison["accuracy", "count"] > comparison["accuracy", "best published"]).sum()

_trials = read("franco/trials")
_kind = _trials["design"].str.split("-").str[1]
auc = _trials.groupby(["method", _kind])["auc"].mean()

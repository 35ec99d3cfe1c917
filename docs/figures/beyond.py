"""The figures of the study `beyond`."""

from docs.figures._reference import read

_trials = read("beyond/trials")
cells = _trials.pivot_table("auc", ["dataset", "range", "bag_size"], "method")
auc = cells.mean()
over_lmmcm = auc - auc["lmmcm"]
lmmcm_over = -over_lmmcm
invcal_gain = auc["invcal_tuned"] - auc["invcal"]

"""The figures of the study `images`."""

from docs.figures._reference import provenance, read

trials = read("images/trials")
accuracy = trials.pivot_table("accuracy", "bag_size", "method")

_lead = trials.pivot_table("accuracy", ["bag_size", "seed"], "method").eval("count - dllp").dropna()
n_runs, n_runs_led = len(_lead), (_lead > 0).sum()

_without_labels = trials.query("method != 'supervised'")
_chosen_rate = _without_labels.groupby(["method", "bag_size"])["learning_rate"].first()
_largest_rate = max(provenance("images")["config"]["images"]["learning_rates"])
n_cells, n_largest_rate = len(_chosen_rate), (_chosen_rate == _largest_rate).sum()

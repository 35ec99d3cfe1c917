"""The figures of the study `images`."""

from docs.figures._reference import provenance, read

trials = read("images/trials")
accuracy = trials.pivot_table("accuracy", "bag_size", "method")

_lead = trials.pivot_table("accuracy", ["bag_size", "seed"], "method").eval("count - dllp").dropna()
n_runs, n_runs_led = len(_lead), (_lead > 0).sum()

_chosen = trials.query("method != 'supervised'").pivot_table(
    "learning_rate", ["method", "bag_size"]
)
n_cells = len(_chosen)
n_largest_rate = (
    _chosen["learning_rate"] == max(provenance("images")["config"]["images"]["learning_rates"])
).sum()

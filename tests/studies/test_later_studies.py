"""The studies past Table S1, through the real workflow on generated data."""

import pandas as pd
import pytest
from workspace import Workspace

CELL = {"datasets": ["synthetic"], "ranges": ["low"], "bag_sizes": [32], "seeds": [0, 1]}
CONFIG = {
    "table_s1_long": {**CELL, "methods": ["invcal", "lmmcm"], "seeds": list(range(6))},
    "beyond": {**CELL, "methods": ["count", "supervised"]},
    "fixed_total": {**CELL, "methods": ["count"], "rows": {"synthetic": 384}},
    "natural": {
        "dataset": "synthetic",
        "groupings": ["random_256"],
        "seeds": [0],
        "methods": ["count", "soft_label"],
        "rank": 20,
        "simulations": 3,
    },
}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("studies"), CONFIG)
    workspace.run(*CONFIG, "--cores", "1")  # or two jobs would compile the same code
    return workspace


def test_the_ceiling_leads_on_the_same_bags(workspace):
    (row,) = pd.read_csv(workspace.folder / "results/beyond/differences.csv").itertuples()
    assert (row.method, row.other) == ("count", "supervised")
    assert -0.1 < row.difference < 0


def test_the_long_table_summarises_all_its_seeds(workspace):
    auc = workspace.trials("table_s1_long").groupby("method")["auc"]
    cells = pd.read_csv(workspace.folder / "results/table_s1_long/cells.csv", index_col="method")
    assert auc.size().tolist() == [6, 6]
    assert cells["mean"].to_dict() == pytest.approx(auc.mean().to_dict(), abs=1e-5)


def test_studies_share_a_trial(workspace):
    """384 rows in bags of 32 are the 12 bags of `beyond`, so even the time is the same."""
    pd.testing.assert_frame_equal(workspace.trials("fixed_total"), workspace.trials("beyond")[:2])


def test_counts_give_better_probabilities_than_soft_labels(workspace):
    trials = workspace.trials("natural").set_index("method")
    assert ",".join(trials) == "grouping,seed,auc,log_loss,cpu_seconds"
    assert trials.loc["count", "log_loss"] < trials.loc["soft_label", "log_loss"]
    assert len(pd.read_csv(workspace.folder / "results/natural/simulation.csv")) == 3

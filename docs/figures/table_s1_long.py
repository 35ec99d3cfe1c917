"""The study `table_s1_long`: the published cells and conclusions, against 30 seeds."""

from docs.figures._reference import read

cells = read("table_s1_long/cells").set_index(["dataset", "range", "bag_size", "method"])
is_inside = cells["published"].between(cells["five_seed_low"], cells["five_seed_high"])
n_inside = is_inside.sum()
exception = cells[~is_inside].iloc[0]
exception_of_five_seeds = cells.loc["magic", "high", 128, "lmmcm"]

auc = cells.groupby("method")["mean"].mean()
conclusions = read("table_s1_long/conclusions")
n_comparisons = len(conclusions)
verdicts = conclusions["verdict"].value_counts()

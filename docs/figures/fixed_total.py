"""The figures of the study `fixed_total`."""

from docs.figures._reference import read

cells = read("fixed_total/trials").pivot_table("auc", ["dataset", "range", "bag_size"], "method")
auc = cells.mean()
n_cells = len(cells)
n_led = (cells.idxmax(axis=1) == "count").sum()

"""The agreement of the study `table_s1` with the published table."""

from docs.figures._reference import read

cells = read("table_s1/comparison")
n_cells = len(cells)
n_agreeing = (cells["z"].abs() <= 3).sum()
furthest = cells.loc[cells["z"].abs().idxmax()]
largest_mean_gap = cells.groupby("method")["difference"].mean().abs().max()

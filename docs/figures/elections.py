"""The figures of the study `elections`, and of the R packages that were run on its districts."""

import pandas as pd

from docs.figures._reference import ROOT, read

_trials = read("elections/trials")
_peers = pd.read_csv(ROOT / "workflow/published/election_peers.csv")
_errors = pd.concat([_trials, _peers]).pivot_table("error_index", "election", "method")
_ours = _trials.query("method == 'count'").set_index("election")

n_districts = len(_ours)
coverage = _ours["coverage"].mean()
error = _errors.mean()
_with_lphom = _errors.dropna()
n_with_lphom = len(_with_lphom)
error_with_lphom = _with_lphom.mean()

_name = _ours.index.to_series().str.extract(r"_(?P<year>\d+)_(?P<number>\d+)").astype(int)
_is_development = _name.eval("year in (2002, 2008) or (year == 2007 and number % 2 == 1)")
_part = _is_development.map({True: "development", False: "rest"})
n_in = _part.value_counts()
error_in = _errors.groupby(_part).mean()
coverage_in = _ours.groupby(_part)["coverage"].mean()

"""The figures of the study `natural`."""

from docs.figures._reference import read

trials = read("natural/trials")
auc = trials.groupby("method")["auc"].mean()

_simulated = read("natural/simulation")
n_simulated = len(_simulated)
rejected = _simulated["rejected"].mean()
coverage = _simulated.dropna().eval("low <= true_auc <= high").mean()

"""The study `beyond`: our estimator and fairer baselines in the trials of Table S1."""

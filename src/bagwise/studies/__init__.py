"""The studies that the workflow runs: data sets, trials, tables and figures."""

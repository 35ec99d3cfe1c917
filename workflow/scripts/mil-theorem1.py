"""Theorem 1's bound beside simulated sums of ratios."""

from studies.jobs.script import job

with job(snakemake) as (_, outputs):
    from studies.mil.theorems import write_bound

    write_bound(table=outputs.table, plot=outputs.plot)

"""Theorem 2's transform, for two losses."""

from studies.jobs.script import job

with job(snakemake) as (_, outputs):
    from studies.mil.theorems import write_transform

    write_transform(plot=outputs.plot)

"""The quality estimate on simulated data that meet its assumption."""

from studies.jobs.script import job

with job(snakemake) as (_, outputs):
    from studies.natural.estimates import write_simulation

    write_simulation(runs=snakemake.params.runs, record=outputs.record)

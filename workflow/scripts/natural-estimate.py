"""The label-free quality estimate on one grouping."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.natural.estimates import write_estimate

    write_estimate(table=inputs.table, cell=snakemake.params.cell, record=outputs.record)

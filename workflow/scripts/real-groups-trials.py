"""Every method and seed on one grouping."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.ecological.real_groups import write_trials

    write_trials(table=inputs.table, record=outputs.record, **snakemake.params.settings)

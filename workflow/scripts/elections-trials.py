"""Every method on every district."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.ecological.elections import write_trials

    write_trials(table=inputs.table, record=outputs.record, **snakemake.params.settings)

"""Every method on each sample of one population."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.ecological.survey.trials import write_trials

    write_trials(table=inputs.table, record=outputs.record, **snakemake.params.settings)

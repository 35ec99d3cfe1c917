"""Every repeat of one method's nested cross-validation on one data set."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.mil.classic import write_trials

    write_trials(table=inputs.table, record=outputs.record, **snakemake.params.settings)

"""Every run of one method at one witness rate."""

from studies.jobs.script import job

with job(snakemake) as (_, outputs):
    from studies.mil.synthetic import write_trials

    write_trials(record=outputs.record, **snakemake.params.settings)

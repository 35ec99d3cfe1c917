"""One loss at one bag size: every learning rate and seed, scored after each epoch."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.images.trials import write_trials

    write_trials(images=inputs.images, record=outputs.record, **snakemake.params.settings)

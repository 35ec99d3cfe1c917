"""Accuracy by bag size."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.images.summaries import write_accuracy_plot

    write_accuracy_plot(trials_csv=inputs.trials_csv, plot=outputs.plot)

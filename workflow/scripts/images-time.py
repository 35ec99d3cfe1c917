"""Accuracy by processor time."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.images.summaries import write_time_plot

    write_time_plot(epochs_csv=inputs.epochs_csv, plot=outputs.plot)

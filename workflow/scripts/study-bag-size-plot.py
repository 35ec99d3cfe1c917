"""The metric by bag size, if some designs differ only in that."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.configured.bag_sizes import write_plot

    write_plot(trials_csv=inputs.trials_csv, plot=outputs.plot, **snakemake.params.settings)

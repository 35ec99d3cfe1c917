"""Each method's mean ROC curve, for one data set and range."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.table_s1.roc import write_plot

    write_plot(trials=inputs.trials, labels=snakemake.params.labels, plot=outputs.plot)

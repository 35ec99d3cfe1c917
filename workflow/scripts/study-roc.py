"""Each method's mean ROC curve, for one data set."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.configured.results import write_roc

    write_roc(trials=inputs.trials, names=snakemake.params.names, plot=outputs.plot)

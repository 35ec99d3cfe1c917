"""Paired differences between methods, for each data set."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.configured.results import write_differences

    write_differences(
        trials_csv=inputs.trials_csv,
        pairs=snakemake.params.pairs,
        metric=snakemake.params.metric,
        differences_csv=outputs.differences_csv,
    )

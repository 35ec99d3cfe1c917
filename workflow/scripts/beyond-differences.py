"""Paired differences between methods."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.beyond.differences import write_differences

    write_differences(
        trials_csv=inputs.trials_csv,
        labels=snakemake.params.labels,
        pairs=snakemake.params.pairs,
        differences_csv=outputs.differences_csv,
        differences_md=outputs.differences_md,
        plot=outputs.plot,
    )

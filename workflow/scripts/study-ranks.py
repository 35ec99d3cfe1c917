"""Mean ranks, their tests and the critical-difference plot."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.configured.ranks import write_ranks

    write_ranks(
        trials_csv=inputs.trials_csv,
        labels=snakemake.params.labels,
        ceilings=snakemake.params.ceilings,
        metric=snakemake.params.metric,
        ranks_csv=outputs.ranks_csv,
        ranks_md=outputs.ranks_md,
        plot=outputs.plot,
    )

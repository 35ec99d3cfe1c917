"""Our Table S1 beside the published one."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.table_s1.comparison import write_comparison

    write_comparison(
        table=inputs.table,
        published=inputs.published,
        labels=snakemake.params.labels,
        comparison_csv=outputs.comparison_csv,
        comparison_md=outputs.comparison_md,
        plot=outputs.plot,
    )

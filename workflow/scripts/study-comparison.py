"""The study beside the figures in its `published` file."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.configured.published import write_comparison

    write_comparison(
        trials_csv=inputs.trials_csv,
        published=inputs.published,
        labels=snakemake.params.labels,
        comparison_csv=outputs.comparison_csv,
        comparison_md=outputs.comparison_md,
    )

"""The error index, beside that of other packages."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.ecological.summaries import write_elections

    write_elections(
        record=inputs.record,
        published=inputs.published,
        labels=snakemake.params.labels,
        trials_csv=outputs.trials_csv,
        table_md=outputs.table_md,
        estimates_png=outputs.estimates_png,
        errors_png=outputs.errors_png,
    )

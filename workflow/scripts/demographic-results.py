"""The errors and the intervals' measures, beside those of other packages."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.ecological.demographic.summary import write_results

    write_results(
        records=inputs.records,
        prior_csv=inputs.prior_csv,
        published=inputs.published,
        labels=snakemake.params.labels,
        trials_csv=outputs.trials_csv,
        table_md=outputs.table_md,
        estimates_png=outputs.estimates_png,
    )

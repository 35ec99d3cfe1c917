"""The errors of the rates and the intervals' measures, in areas with a total and without."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.ecological.survey.summary import write_results

    write_results(
        records=inputs.records,
        labels=snakemake.params.labels,
        trials_csv=outputs.trials_csv,
        table_md=outputs.table_md,
        errors_png=outputs.errors_png,
    )

"""The errors of the rates, and how often their intervals cover."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.ecological.summaries import write_real_groups

    write_real_groups(
        records=inputs.records,
        labels=snakemake.params.labels,
        trials_csv=outputs.trials_csv,
        table_md=outputs.table_md,
        estimates_png=outputs.estimates_png,
    )

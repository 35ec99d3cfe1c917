"""Every repeat's accuracy and AUC, and their table."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.mil.summaries import write_tables

    write_tables(
        records=inputs.records,
        labels=snakemake.params.labels,
        datasets=snakemake.params.datasets,
        trials_csv=outputs.trials_csv,
        table_csv=outputs.table_csv,
        table_md=outputs.table_md,
    )

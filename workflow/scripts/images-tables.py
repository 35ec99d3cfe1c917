"""Every epoch, the epochs that held-out bags chose, and the tables."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.images.summaries import write_tables

    write_tables(
        records=inputs.records,
        epochs_csv=outputs.epochs_csv,
        trials_csv=outputs.trials_csv,
        equal_time_csv=outputs.equal_time_csv,
        table_md=outputs.table_md,
    )

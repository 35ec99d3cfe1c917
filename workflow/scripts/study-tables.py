"""Every trial's metrics, the table of the chosen one, and that of the time."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.configured.results import write_tables

    write_tables(
        trials=inputs.trials,
        trials_csv=outputs.trials_csv,
        table_csv=outputs.table_csv,
        table_md=outputs.table_md,
        table_tex=outputs.table_tex,
        time_md=outputs.time_md,
        time_tex=outputs.time_tex,
        **snakemake.params.settings,
    )

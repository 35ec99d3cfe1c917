"""Every trial's AUC, and the table in the paper's layout."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.table_s1.tables import write_tables

    write_tables(
        trials=inputs.trials,
        labels=snakemake.params.labels,
        ceilings=snakemake.params.ceilings,
        trials_csv=outputs.trials_csv,
        table_csv=outputs.table_csv,
        table_md=outputs.table_md,
        table_tex=outputs.table_tex,
    )

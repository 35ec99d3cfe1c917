"""Errors and the estimated witness rate, against the true rate."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.mil.summaries import write_witness

    write_witness(
        records=inputs.records,
        labels=snakemake.params.labels,
        trials_csv=outputs.trials_csv,
        table_md=outputs.table_md,
        plot=outputs.plot,
    )

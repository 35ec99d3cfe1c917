"""The kernel beside the network, and the constants of their classes."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.theory.classes import write_classes

    write_classes(
        table=inputs.table,
        records=inputs.records,
        record=outputs.record,
        **snakemake.params.settings,
    )

"""A data set's canonical table, and where it came from."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.datasets.fetch import write_table

    write_table(
        file=inputs.file or None,
        dataset=snakemake.params.dataset,
        table=outputs.table,
        record=outputs.description,
    )

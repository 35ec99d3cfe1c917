"""The error of the large-bag approximation of the count likelihood."""

from studies.jobs.script import job

with job(snakemake) as (_, outputs):
    from studies.beyond.approximation import write_errors

    write_errors(table_csv=outputs.table_csv, table_md=outputs.table_md)

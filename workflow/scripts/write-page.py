"""A table, or the provenance, in a form that the report can show."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.summaries.pages import write_page

    write_page(source=inputs.source, page=outputs.page)

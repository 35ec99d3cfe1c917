"""Every claim, and whether it holds."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.theory.summary import write_claims

    write_claims(records=inputs.records, as_csv=outputs.as_csv, as_markdown=outputs.as_markdown)

"""The contextual effect and the model's other scales, measured on each table's true cells."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.ecological.demographic.prior import write_measurements

    write_measurements(
        tables=inputs.tables, sources=snakemake.params.sources, prior_csv=outputs.prior_csv
    )

"""The quality estimate beside the truth."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.natural.summaries import write_quality

    write_quality(
        estimates=inputs.estimates,
        runs=inputs.runs,
        quality_csv=outputs.quality_csv,
        simulation_csv=outputs.simulation_csv,
        quality_md=outputs.quality_md,
    )

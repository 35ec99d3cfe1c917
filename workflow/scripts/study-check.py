"""Draw every trial of a study. Snakemake plans the fits only once this has passed."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.configured.check import write_check

    write_check(
        tables=inputs.tables,
        bag_ids=inputs.bag_ids,
        record=outputs.record,
        **snakemake.params.settings,
    )

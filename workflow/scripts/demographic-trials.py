"""Every method on every table of one source."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.ecological.demographic.trials import write_trials

    write_trials(
        table=inputs.table,
        prior_csv=inputs.prior_csv,
        record=outputs.record,
        **snakemake.params.settings,
    )

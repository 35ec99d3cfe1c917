"""Tune and fit one method in one cell, for one seed or several, and score the test rows."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.trials.run import write_trials

    write_trials(
        table=inputs.table,
        bag_ids=inputs.bag_ids or None,
        method=snakemake.wildcards.method,
        cell=snakemake.params.cell,
        seeds=snakemake.params.seeds,
        recipe=snakemake.params.recipe,
        record=outputs.record,
        scores=outputs.scores,
    )

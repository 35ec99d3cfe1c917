"""AUC, log loss and calibration."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.natural.summaries import write_results

    write_results(
        records=inputs.records,
        labels=snakemake.params.labels,
        trials_csv=outputs.trials_csv,
        table_csv=outputs.table_csv,
        table_md=outputs.table_md,
        scores_png=outputs.scores_png,
        calibration_png=outputs.calibration_png,
    )

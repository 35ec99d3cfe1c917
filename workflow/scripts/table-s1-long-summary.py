"""Each cell's interval beside the published mean, and paired tests of the paper's conclusions."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.table_s1.many_seeds import write_summary

    write_summary(
        trials_csv=inputs.trials_csv,
        published=inputs.published,
        labels=snakemake.params.labels,
        cells_csv=outputs.cells_csv,
        cells_md=outputs.cells_md,
        conclusions_csv=outputs.conclusions_csv,
        conclusions_md=outputs.conclusions_md,
        plot=outputs.plot,
    )

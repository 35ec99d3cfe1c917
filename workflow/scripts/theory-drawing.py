"""One part's table and figure."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.theory.drawings import write_drawing

    write_drawing(
        record=inputs.record,
        part=snakemake.wildcards.part,
        table_csv=outputs.table_csv,
        plot=outputs.plot,
    )

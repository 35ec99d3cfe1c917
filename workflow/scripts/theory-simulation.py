"""One part of the supplement, simulated: its table and its claims."""

from studies.jobs.script import job

with job(snakemake) as (_, outputs):
    from studies.theory.parts import write_part

    write_part(
        part=snakemake.wildcards.part, repeats=snakemake.params.repeats, record=outputs.record
    )

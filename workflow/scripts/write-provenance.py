"""Commit, versions, data and machine. It comes last, and so marks a study as finished."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.summaries.provenance import write_provenance

    write_provenance(
        records=inputs.records,
        results=inputs.results,
        config=snakemake.params.config,
        versions=snakemake.params.versions,
        own_methods=snakemake.params.own_methods,
        provenance=outputs.provenance,
    )

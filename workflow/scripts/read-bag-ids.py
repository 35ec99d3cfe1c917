"""A design's `bag_file`, read."""

from studies.jobs.script import job

with job(snakemake) as (inputs, outputs):
    from studies.datasets.users import write_bag_ids

    write_bag_ids(file=inputs.file, ids=outputs.ids)

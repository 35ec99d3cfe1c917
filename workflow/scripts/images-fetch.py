"""Fashion-MNIST, and where it came from."""

from studies.jobs.script import job

with job(snakemake) as (_, outputs):
    from studies.images.data import write_images

    write_images(images=outputs.images, record=outputs.record)

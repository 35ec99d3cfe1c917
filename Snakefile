"""Regenerate Table S1 of Scott and Zhang (2020): `snakemake --cores N`. config.yaml has the settings."""

from snakemake.utils import min_version

min_version("9.0")


configfile: "config.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/trials.smk"
include: "workflow/rules/summaries.smk"


rule table_s1:
    """Table S1, with ROC plots and the comparison with the published table."""
    default_target: True
    input:
        "results/table_s1/provenance.json",
        study_files("table_s1"),

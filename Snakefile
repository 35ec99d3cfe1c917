"""Regenerate Table S1 of Scott and Zhang (2020): `snakemake --cores N`. config.yaml has the settings."""

from snakemake.utils import min_version

min_version("9.0")


configfile: "config.yaml"


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/trials.smk"
include: "workflow/rules/summaries.smk"
include: "workflow/rules/beyond.smk"
include: "workflow/rules/natural.smk"
include: "workflow/rules/theory.smk"
include: "workflow/rules/mil.smk"


rule table_s1:
    """Table S1, with ROC plots and the comparison with the published table."""
    default_target: True
    input:
        target("table_s1"),


rule fixed_total:
    """The main paper's design: a fixed number of rows, in more or fewer bags."""
    input:
        target("fixed_total"),


rule beyond:
    """Our estimator and fairer baselines, in the trials of Table S1."""
    input:
        target("beyond"),


rule natural:
    """Groups as they really occur, and the label-free quality estimate."""
    input:
        target("natural"),


rule theory:
    """The claims of the paper's supplement, each checked by simulation."""
    input:
        target("theory"),


rule mil:
    """SVR-SVM and two baselines on the classic multiple-instance data, and on synthetic bags."""
    input:
        target("mil"),


rule everything:
    """Every study in config.yaml."""
    input:
        [target(study) for study in STUDIES],


rule finished:
    """The studies that have been run, for `snakemake finished --report FILE.html`."""
    input:
        finished_studies,

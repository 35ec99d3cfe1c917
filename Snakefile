"""Regenerate Table S1 of Scott and Zhang (2020): `snakemake --cores N`. config.yaml has the settings.

These are the table's rules, in the order that they run; docs/workflow.md draws them. Each calls the
function of workflow/studies that its `params` name, with its named files as arguments.
"""

from snakemake.utils import min_version

min_version("9.27")


configfile: "config.yaml"


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/templates.smk"
include: "workflow/rules/run.smk"


rule table_s1:
    """Table S1, with ROC plots and the comparison with the published table."""
    default_target: True
    input:
        target("table_s1"),


use rule step as fetch with:
    """A data set's canonical table, and where it came from."""
    localrule: True
    input:
        file=lambda w: ancient(DATASETS[w.dataset].get("file", [])),  # a user's own
    output:
        table="results/data/{dataset}.csv",
        record="results/data/{dataset}.json",
    log:
        "logs/data/{dataset}.log",
    params:
        **call("datasets.fetch.write_table", dataset_settings),
        content=lambda w: content(DATASETS[w.dataset].get("file")),
    priority: 10**6  # a missing source shows at once
    conda:
        str(WORKFLOW.parent / "envs/fetch.yaml")


use rule step as trials with:
    """Tune and fit one method in one cell, for one seed or several, and score the test rows."""
    input:
        "results/data/{dataset}.json",  # it says which columns are features
        table="results/data/{dataset}.csv",
        bag_ids=bag_ids_of,  # if the design has a bag_file
    output:
        record=f"results/{TRIALS}.json",
        scores=f"results/{TRIALS}.npz",
    log:
        f"logs/{TRIALS}.log",
    params:
        **call("trials.run.write_trials", trial_settings),
    resources:
        **request(lambda w: job_of(w).megabytes, lambda w: job_of(w).minutes),
    priority: planned(lambda w: job_of(w).minutes)  # the longest first, so that no core ends alone


use rule step as tables with:
    """Every trial's AUC, and the table in the paper's layout."""
    localrule: True
    input:
        trials=lambda w: STUDIES[w.study].trials(),
    output:
        trials_csv="results/{study}/trials.csv",
        table_csv="results/{study}/table.csv",
        table_md="results/{study}/table.md",
        table_tex="results/{study}/table.tex",
    log:
        "logs/{study}/tables.log",
    params:
        **call("table_s1.tables.write_tables", lambda w: labels_of(w.study, ceilings=STUDIES[w.study].ceilings)),
    wildcard_constraints:
        study=GRID_STUDIES,


use rule step as roc_plot with:
    """Each method's mean ROC curve, for one data set and range."""
    localrule: True
    input:
        trials=lambda w: STUDIES[w.study].trials(dataset=w.dataset, range=w.range),
    output:
        plot=shown("results/{study}/roc_{dataset}_{range}.png", "roc", "ROC: {dataset}, {range}"),
    log:
        "logs/{study}/roc_{dataset}_{range}.log",
    params:
        **call("table_s1.roc.write_plot", lambda w: labels_of(w.study)),
    wildcard_constraints:
        study=GRID_STUDIES,


use rule step as comparison with:
    """Our Table S1 beside the published one."""
    localrule: True
    input:
        table="results/table_s1/table.csv",
        published=WORKFLOW / "published/table_s1.csv",
    output:
        comparison_csv="results/table_s1/comparison.csv",
        comparison_md="results/table_s1/comparison.md",
        plot=shown("results/table_s1/comparison.png", "comparison", "comparison.png", "table_s1"),
    log:
        "logs/table_s1/comparison.log",
    params:
        **call("table_s1.comparison.write_comparison", lambda _: labels_of("table_s1")),


use rule step as provenance with:
    """Commit, versions, data and machine. It comes last, and so marks a study as finished."""
    localrule: True
    input:
        records=lambda w: checked(w.study).records(),
        results=lambda w: results_of(w.study),
    output:
        provenance="results/{study}/provenance.json",
    log:
        "logs/{study}/provenance.log",
    params:
        **call("summaries.provenance.write_provenance", provenance_settings),


use rule step as page with:
    """A table, or the provenance, in a form that the report can show."""
    localrule: True
    input:
        source="results/{study}/{name}",
    output:
        page=shown("results/pages/{study}/{name}.html", "page", "{name}"),
    log:
        "logs/{study}/{name}.page.log",
    params:
        **call("summaries.pages.write_page"),


RESULTS["table_s1"] = [rules.tables, rules.roc_plot, rules.comparison]


# The other studies.
include: "workflow/rules/beyond.smk"
include: "workflow/rules/natural.smk"
include: "workflow/rules/theory.smk"
include: "workflow/rules/mil.smk"
include: "workflow/rules/ecological.smk"


# A user's own study with one of these names wins.
for name in ("demographic", "survey", "images"):
    if name in BUILT_IN:

        include: f"workflow/rules/{name}.smk"


rule everything:
    """Every study in config.yaml. Without PyTorch, `images` is left out."""
    input:
        [target(study, optional=True) for study in STUDIES],


rule finished:
    """The studies that have been run, for `snakemake finished --report FILE.html`."""
    input:
        finished_studies,


# Last, so that it can refuse a study with the name of any rule.
include: "workflow/rules/configured.smk"

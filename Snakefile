# Regenerate Table S1 of Scott and Zhang (2020): `snakemake --cores N`. config.yaml has the settings.
#
# These are the table's rules, in the order that they run; docs/guides/pipeline.md draws them. A rule's
# wildcards come from config.yaml:
#
#     {dataset}  adult or magic
#     {range}    low or high: a bag's expected share of positives is drawn from [0, ½] or [½, 1]
#     {design}   the range, the bags × their size, and the folds, as in low/16x128/5-fold
#     {method}   an entry under `methods:`, such as lmmcm
#     {seeds}    up to five seeds, as in 0-1-2-3-4
#     {study}    table_s1, or another of GRID_STUDIES: those that are laid out like Table S1
#     {name}     a .md or .json result, such as table.md
#
# The helpers are in workflow/rules/common.smk. `STUDIES[name]` is a study's block of config.yaml, as
# an object that lists its files. The param `code` is a hash of the script and of all that it imports,
# so that an edit to any of them reruns the job.

from snakemake.utils import min_version

min_version("9.27")


configfile: "config.yaml"


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/run.smk"


rule table_s1:
    """Table S1, with ROC plots and the comparison with the published table."""
    default_target: True
    input:
        # The outputs of the rules in RESULTS["table_s1"] below, their provenance, and their pages.
        study_files("table_s1"),


rule fetch:
    """Read or download a data set from the first of config.yaml's `sources` that has it."""
    input:
        file=lambda w: ancient(DATASETS[w.dataset].get("file", [])),  # if it is a user's own file
    output:
        table="results/data/{dataset}.csv",
        description="results/data/{dataset}.json",  # its source, and which columns are features
    log:
        "logs/data/{dataset}.log",
    benchmark:
        "logs/data/{dataset}.benchmark.tsv"
    priority: 10**6  # a missing source shows at once
    localrule: True
    conda:
        "envs/fetch.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        # No `code`: a fingerprint pins each built-in table, and a new one would redo every fit.
        dataset=dataset_entry,
        # A user's file is read again when its hash changes, whatever its date.
        content=lambda w: file_digest(DATASETS[w.dataset].get("file")),
    script:
        "workflow/scripts/fetch-dataset.py"


rule trials:
    """Tune and fit one method in one cell, for one seed or several, and score the test rows."""
    input:
        description="results/data/{dataset}.json",
        table="results/data/{dataset}.csv",
        bag_ids=bag_ids_of,  # if the design has a bag_file
    output:
        # The chosen settings and the cost; and the test rows' scores and labels.
        record="results/trials/{dataset}/{design}/{method}/seeds-{seeds}.json",
        scores="results/trials/{dataset}/{design}/{method}/seeds-{seeds}.npz",
    log:
        "logs/trials/{dataset}/{design}/{method}/seeds-{seeds}.log",
    benchmark:
        "logs/trials/{dataset}/{design}/{method}/seeds-{seeds}.benchmark.tsv"
    priority: longest_first
    conda:
        "envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=megabytes(lambda w: trial_job(w).megabytes),
        runtime=minutes(lambda w: trial_job(w).minutes),
    params:
        cell=lambda w: asdict(trial_job(w).cell),  # the data set and the design
        seeds=lambda w: trial_job(w).seeds,
        recipe=lambda w: trial_job(w).recipe,  # the method's entry in config.yaml
        code=trial_code_digest,
    script:
        "workflow/scripts/run-trials.py"


rule tables:
    """Every trial's AUC, and the table in the paper's layout."""
    input:
        trials=lambda w: STUDIES[w.study].trials(),
        test_scores=lambda w: scores_of(STUDIES[w.study].trials()),
    output:
        trials_csv="results/{study}/trials.csv",
        table_csv="results/{study}/table.csv",
        table_md="results/{study}/table.md",
        table_tex="results/{study}/table.tex",
    log:
        "logs/{study}/tables.log",
    benchmark:
        "logs/{study}/tables.benchmark.tsv"
    wildcard_constraints:
        study=GRID_STUDIES,
    localrule: True
    conda:
        "envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        labels=lambda w: STUDIES[w.study].labels,
        ceilings=lambda w: STUDIES[w.study].ceilings,  # methods that see labels are never in bold
        code=code_digest("write-tables.py"),
    script:
        "workflow/scripts/write-tables.py"


rule roc_plot:
    """Each method's mean ROC curve, for one data set and range."""
    input:
        trials=lambda w: STUDIES[w.study].trials(dataset=w.dataset, range=w.range),
        test_scores=lambda w: scores_of(STUDIES[w.study].trials(dataset=w.dataset, range=w.range)),
    output:
        plot=report(
            "results/{study}/roc_{dataset}_{range}.png",
            caption="workflow/report/roc.rst",
            category="{study}",
            labels={"Result": "ROC: {dataset}, {range}"},
        ),
    log:
        "logs/{study}/roc_{dataset}_{range}.log",
    benchmark:
        "logs/{study}/roc_{dataset}_{range}.benchmark.tsv"
    wildcard_constraints:
        study=GRID_STUDIES,
    localrule: True
    conda:
        "envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        labels=lambda w: STUDIES[w.study].labels,
        code=code_digest("plot-roc.py"),
    script:
        "workflow/scripts/plot-roc.py"


rule comparison:
    """Our Table S1 beside the published one."""
    input:
        table="results/table_s1/table.csv",
        published=WORKFLOW / "published/table_s1.csv",
    output:
        comparison_csv="results/table_s1/comparison.csv",
        comparison_md="results/table_s1/comparison.md",
        plot=report(
            "results/table_s1/comparison.png",
            caption="workflow/report/comparison.rst",
            category="table_s1",
            labels={"Result": "comparison.png"},
        ),
    log:
        "logs/table_s1/comparison.log",
    benchmark:
        "logs/table_s1/comparison.benchmark.tsv"
    localrule: True
    conda:
        "envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        labels=lambda _: STUDIES["table_s1"].labels,
        code=code_digest("compare-with-paper.py"),
    script:
        "workflow/scripts/compare-with-paper.py"


rule provenance:
    """Commit, versions, data and machine. It follows every table and plot, so it marks the end."""
    input:
        records=lambda w: study_after_check(w.study).records(),  # the .json of `fetch` and `trials`
        results=lambda w: results_of(w.study),  # the outputs of the rules in RESULTS
    output:
        provenance="results/{study}/provenance.json",
    log:
        "logs/{study}/provenance.log",
    benchmark:
        "logs/{study}/provenance.benchmark.tsv"
    localrule: True
    conda:
        "envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        config=lambda w: STUDIES[w.study].settings(),
        versions=VERSIONS,
        own_methods=users_method_digests,
        code=code_digest("write-provenance.py"),
    script:
        "workflow/scripts/write-provenance.py"


rule page:
    """A table, or the provenance, in a form that the report can show."""
    input:
        source="results/{study}/{name}",
    output:
        page=report(
            "results/pages/{study}/{name}.html",
            caption="workflow/report/page.rst",
            category="{study}",
            labels={"Result": "{name}"},
        ),
    log:
        "logs/{study}/{name}.page.log",
    benchmark:
        "logs/{study}/{name}.page.benchmark.tsv"
    localrule: True
    conda:
        "envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        code=code_digest("write-page.py"),
    script:
        "workflow/scripts/write-page.py"


# The rules whose outputs are the study's results. Each other study has such a line in its own file.
RESULTS["table_s1"] = [rules.tables, rules.roc_plot, rules.comparison]


# The other studies.
include: "workflow/rules/beyond.smk"
include: "workflow/rules/natural.smk"
include: "workflow/rules/theory.smk"
include: "workflow/rules/mil.smk"
include: "workflow/rules/ecological.smk"


# A user's own study with one of these names wins.
for name in ("table_s1_long", "demographic", "survey", "images"):
    if name in BUILT_IN:

        include: f"workflow/rules/{name}.smk"


rule everything:
    """Every study in config.yaml. Without PyTorch, `images` is left out."""
    input:
        [study_files(study, optional=True) for study in STUDIES],


rule finished:
    """The studies that have been run, for `snakemake finished --report FILE.html`."""
    input:
        finished_studies,


# Last, so that it can refuse a study with the name of any rule.
include: "workflow/rules/configured.smk"

"""The studies under `studies:` in the configuration. Each is a target of its name."""


use rule step as bag_ids with:
    """A design's `bag_file`, read."""
    localrule: True
    input:
        file=lambda w: ancient(config["designs"][w.design]["bag_file"]),
    output:
        ids=BAG_IDS,
    log:
        "logs/data/bags/{design}.log",
    params:
        **call("datasets.users.write_bag_ids"),
        content=lambda w: content(config["designs"][w.design]["bag_file"]),


checkpoint check:
    """Draw every trial of a study. Snakemake plans the fits only once this has passed."""
    localrule: True
    input:
        unpack(lambda w: STUDIES[w.study].check_inputs()),
    output:
        record="results/checks/{study}.json",
    log:
        "logs/{study}/check.log",
    params:
        **FILES,
        **call("configured.check.write_check", lambda w: STUDIES[w.study].check_settings()),
    conda:
        ENVIRONMENT
    shell:
        COMMAND


use rule step as study_tables with:
    """Every trial's metrics, and the table of the chosen one."""
    localrule: True
    input:
        trials=lambda w: checked(w.study).trials(),
    output:
        trials_csv="results/{study}/trials.csv",
        table_csv="results/{study}/table.csv",
        table_md="results/{study}/table.md",
        table_tex="results/{study}/table.tex",
    log:
        "logs/{study}/tables.log",
    params:
        **call("configured.results.write_tables", lambda w: STUDIES[w.study].summary_settings()),
    wildcard_constraints:
        study=CONFIGURED_STUDIES,


use rule step as study_roc with:
    """Each method's mean ROC curve, for one data set."""
    localrule: True
    input:
        trials=lambda w: checked(w.study).trials(dataset=w.dataset),
    output:
        plot=shown("results/{study}/roc_{dataset}.png", "roc", "ROC: {dataset}"),
    log:
        "logs/{study}/roc_{dataset}.log",
    params:
        **call("configured.results.write_roc", lambda w: labels_of(w.study)),
    wildcard_constraints:
        study=CONFIGURED_STUDIES,


use rule step as study_ranks with:
    """Mean ranks, their tests and the critical-difference plot."""
    localrule: True
    input:
        trials_csv="results/{study}/trials.csv",
    output:
        ranks_csv="results/{study}/ranks.csv",
        ranks_md="results/{study}/ranks.md",
        plot=shown("results/{study}/ranks.png", "ranks", "ranks.png"),
    log:
        "logs/{study}/ranks.log",
    params:
        **call("configured.ranks.write_ranks", lambda w: STUDIES[w.study].summary_settings()),


use rule step as study_differences with:
    """Paired differences between methods, for each data set."""
    localrule: True
    input:
        trials_csv="results/{study}/trials.csv",
    output:
        differences_csv="results/{study}/differences.csv",
    log:
        "logs/{study}/differences.log",
    params:
        **call(
            "configured.results.write_differences",
            lambda w: {"pairs": STUDIES[w.study].pairs, "metric": STUDIES[w.study].block["metric"]},
        ),
    wildcard_constraints:
        study=CONFIGURED_STUDIES,


use rule step as study_comparison with:
    """The study beside the figures in its `published` file."""
    localrule: True
    input:
        trials_csv="results/{study}/trials.csv",
        published=lambda w: STUDIES[w.study].block["published"],
    output:
        comparison_csv="results/{study}/comparison.csv",
        comparison_md="results/{study}/comparison.md",
    log:
        "logs/{study}/comparison.log",
    params:
        **call("configured.published.write_comparison", lambda w: labels_of(w.study)),
        content=lambda w: content(STUDIES[w.study].block["published"]),
    wildcard_constraints:
        study=CONFIGURED_STUDIES,


for study_name, block in config.get("studies", {}).items():
    if workflow.is_rule(study_name):
        raise WorkflowError(f"studies.{study_name}: the name is taken by a rule. Choose another.")
    RESULTS[study_name] = [rules.study_tables, rules.study_roc, rules.study_ranks, rules.study_differences]
    RESULTS[study_name] += [rules.study_comparison] * ("published" in block)

    rule:
        name:
            study_name
        input:
            target(study_name),

"""The studies under `studies:` in the configuration, and `classes`. Each is a target of its name."""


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
    """Every trial's metrics, the table of the chosen one, and that of the time."""
    localrule: True
    input:
        trials=lambda w: checked(w.study).trials(),
    output:
        trials_csv="results/{study}/trials.csv",
        table_csv="results/{study}/table.csv",
        table_md="results/{study}/table.md",
        table_tex="results/{study}/table.tex",
        time_md="results/{study}/time.md",
        time_tex="results/{study}/time.tex",
    log:
        "logs/{study}/tables.log",
    params:
        **call("configured.results.write_tables", lambda w: STUDIES[w.study].table_settings()),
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
        **call("configured.results.write_roc", lambda w: {"names": STUDIES[w.study].names}),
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
        **call("configured.ranks.write_ranks", lambda w: STUDIES[w.study].rank_settings()),


use rule step as study_bag_size_plot with:
    """The metric by bag size, if some designs differ only in that."""
    localrule: True
    input:
        trials_csv="results/{study}/trials.csv",
    output:
        plot=shown("results/{study}/bag_size.png", "bag_size", "bag_size.png"),
    log:
        "logs/{study}/bag_size.log",
    params:
        **call("configured.bag_sizes.write_plot", lambda w: STUDIES[w.study].bag_size_settings()),
    wildcard_constraints:
        study=CONFIGURED_STUDIES,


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


for study_name in CONFIGURED:
    RESULTS[study_name] = [rules.study_tables, rules.study_roc, rules.study_ranks, rules.study_differences]
    if STUDIES[study_name].series:
        RESULTS[study_name].append(rules.study_bag_size_plot)
    if "published" in STUDIES[study_name].block:
        RESULTS[study_name].append(rules.study_comparison)


if "classes" in BUILT_IN:

    rule classes:
        """Accuracy by bag size on data sets with many classes."""
        input:
            target("classes"),


for study_name in config.get("studies", {}):
    if workflow.is_rule(study_name):
        raise WorkflowError(f"studies.{study_name}: the name is taken by a rule. Choose another.")

    rule:
        name:
            study_name
        input:
            target(study_name),

rule fixed_total:
    """The main paper's design: a fixed number of rows, in more or fewer bags."""
    input:
        target("fixed_total"),


rule beyond:
    """Our estimator and fairer baselines, in the trials of Table S1."""
    input:
        target("beyond"),


use rule step as beyond_differences with:
    """Paired differences between methods."""
    localrule: True
    input:
        trials_csv="results/beyond/trials.csv",
    output:
        differences_csv="results/beyond/differences.csv",
        differences_md="results/beyond/differences.md",
        plot=shown("results/beyond/differences.png", "differences", "differences.png", "beyond"),
    log:
        "logs/beyond/differences.log",
    params:
        **call("beyond.differences.write_differences", lambda _: labels_of("beyond", pairs=STUDIES["beyond"].pairs)),


use rule step as beyond_approximation with:
    """The error of the large-bag approximation of the count likelihood."""
    localrule: True
    output:
        table_csv="results/beyond/approximation.csv",
        table_md="results/beyond/approximation.md",
    log:
        "logs/beyond/approximation.log",
    params:
        **call("beyond.approximation.write_errors"),


RESULTS["fixed_total"] = [rules.tables, rules.roc_plot]
RESULTS["beyond"] = [rules.tables, rules.roc_plot, rules.beyond_differences, rules.beyond_approximation]

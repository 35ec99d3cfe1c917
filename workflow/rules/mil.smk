from studies.mil.study import CLASSIC, DATA, SYNTHETIC


rule mil:
    """SVR-SVM and two baselines on the classic multiple-instance data, and on synthetic bags."""
    input:
        target("mil"),


use rule fetch as mil_fetch with:
    """A multiple-instance data set. Fox's or Tiger's table is empty if no source has it."""
    output:
        table=f"{DATA}.csv",
        record=f"{DATA}.json",


use rule step as mil_classic with:
    """Every repeat of one method's nested cross-validation on one data set."""
    input:
        table=f"{DATA}.csv",
    output:
        record=f"results/{CLASSIC}.json",
    log:
        f"logs/{CLASSIC}.log",
    params:
        **call("mil.classic.write_trials", lambda w: STUDIES["mil"].classic_settings(w.dataset, w.method)),
    wildcard_constraints:
        dataset="[a-z0-9]+",
    resources:
        **request(megabytes=1200, minutes=30),


use rule step as mil_synthetic with:
    """Every run of one method at one witness rate."""
    output:
        record=f"results/{SYNTHETIC}.json",
    log:
        f"logs/{SYNTHETIC}.log",
    params:
        **call("mil.synthetic.write_trials", lambda w: STUDIES["mil"].synthetic_settings(w.witnesses, w.method)),
    resources:
        **request(megabytes=LEAST_MEGABYTES, minutes=15),


use rule step as mil_tables with:
    """Every repeat's accuracy and AUC, and their table."""
    localrule: True
    input:
        records=lambda _: STUDIES["mil"].classic_trials(),
    output:
        trials_csv="results/mil/trials.csv",
        table_csv="results/mil/table.csv",
        table_md="results/mil/table.md",
    log:
        "logs/mil/tables.log",
    params:
        **call("mil.summaries.write_tables", lambda _: labels_of("mil", datasets=config["mil"]["datasets"])),


use rule step as mil_witness with:
    """Errors and the estimated witness rate, against the true rate."""
    localrule: True
    input:
        records=lambda _: STUDIES["mil"].synthetic_trials(),
    output:
        trials_csv="results/mil/witness_trials.csv",
        table_md="results/mil/witness.md",
        plot=shown("results/mil/witness.png", "mil_witness", "witness.png", "mil"),
    log:
        "logs/mil/witness.log",
    params:
        **call("mil.summaries.write_witness", lambda _: labels_of("mil")),


use rule step as mil_theorem1 with:
    """Theorem 1's bound beside simulated sums of ratios."""
    localrule: True
    output:
        table="results/mil/theorem1.csv",
        plot=shown("results/mil/theorem1.png", "mil_theorem1", "theorem1.png", "mil"),
    log:
        "logs/mil/theorem1.log",
    params:
        **call("mil.theorems.write_bound"),


use rule step as mil_theorem2 with:
    """Theorem 2's transform, for two losses."""
    localrule: True
    output:
        plot=shown("results/mil/theorem2.png", "mil_theorem2", "theorem2.png", "mil"),
    log:
        "logs/mil/theorem2.log",
    params:
        **call("mil.theorems.write_transform"),


RESULTS["mil"] = [rules.mil_tables, rules.mil_witness, rules.mil_theorem1, rules.mil_theorem2]

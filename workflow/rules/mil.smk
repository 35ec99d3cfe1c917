rule mil:
    """SVR-SVM and two baselines on the classic multiple-instance data, and on synthetic bags."""
    input:
        study_files("mil"),


rule mil_fetch:
    """A multiple-instance data set. Fox's or Tiger's table is empty if no source has it."""
    output:
        table="results/data/mil/{dataset}.csv",
        description="results/data/mil/{dataset}.json",
    log:
        "logs/data/mil/{dataset}.log",
    benchmark:
        "logs/data/mil/{dataset}.benchmark.tsv"
    priority: 10**6  # a missing source shows at once
    localrule: True
    conda:
        "../../envs/fetch.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        dataset=dataset_entry,
    script:
        "../scripts/mil-fetch.py"


rule mil_classic:
    """Every repeat of one method's nested cross-validation on one data set."""
    input:
        table="results/data/mil/{dataset}.csv",
    output:
        record="results/mil_trials/{dataset}/{method}.json",
    log:
        "logs/mil_trials/{dataset}/{method}.log",
    benchmark:
        "logs/mil_trials/{dataset}/{method}.benchmark.tsv"
    wildcard_constraints:
        dataset="[a-z0-9]+",
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=megabytes(1200),
        runtime=minutes(30),
    params:
        settings=lambda w: STUDIES["mil"].classic_settings(w.dataset, w.method),
        code=code_digest("mil-classic.py"),
    script:
        "../scripts/mil-classic.py"


rule mil_synthetic:
    """Every run of one method at one witness rate."""
    output:
        record="results/mil_trials/witnesses-{witnesses}/{method}.json",
    log:
        "logs/mil_trials/witnesses-{witnesses}/{method}.log",
    benchmark:
        "logs/mil_trials/witnesses-{witnesses}/{method}.benchmark.tsv"
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=megabytes(900),
        runtime=minutes(15),
    params:
        settings=lambda w: STUDIES["mil"].synthetic_settings(w.witnesses, w.method),
        code=code_digest("mil-synthetic.py"),
    script:
        "../scripts/mil-synthetic.py"


rule mil_tables:
    """Every repeat's accuracy and AUC, and their table."""
    input:
        records=lambda _: STUDIES["mil"].classic_trials(),
    output:
        trials_csv="results/mil/trials.csv",
        table_csv="results/mil/table.csv",
        table_md="results/mil/table.md",
    log:
        "logs/mil/tables.log",
    benchmark:
        "logs/mil/tables.benchmark.tsv"
    localrule: True
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        labels=lambda _: STUDIES["mil"].labels,
        datasets=lambda _: config["mil"]["datasets"],
        code=code_digest("mil-tables.py"),
    script:
        "../scripts/mil-tables.py"


rule mil_witness:
    """Errors and the estimated witness rate, against the true rate."""
    input:
        records=lambda _: STUDIES["mil"].synthetic_trials(),
    output:
        trials_csv="results/mil/witness_trials.csv",
        table_md="results/mil/witness.md",
        plot=report(
            "results/mil/witness.png",
            caption="../report/mil_witness.rst",
            category="mil",
            labels={"Result": "witness.png"},
        ),
    log:
        "logs/mil/witness.log",
    benchmark:
        "logs/mil/witness.benchmark.tsv"
    localrule: True
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        labels=lambda _: STUDIES["mil"].labels,
        code=code_digest("mil-witness.py"),
    script:
        "../scripts/mil-witness.py"


rule mil_theorem1:
    """Theorem 1's bound beside simulated sums of ratios."""
    output:
        table="results/mil/theorem1.csv",
        plot=report(
            "results/mil/theorem1.png",
            caption="../report/mil_theorem1.rst",
            category="mil",
            labels={"Result": "theorem1.png"},
        ),
    log:
        "logs/mil/theorem1.log",
    benchmark:
        "logs/mil/theorem1.benchmark.tsv"
    localrule: True
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        code=code_digest("mil-theorem1.py"),
    script:
        "../scripts/mil-theorem1.py"


rule mil_theorem2:
    """Theorem 2's transform, for two losses."""
    output:
        plot=report(
            "results/mil/theorem2.png",
            caption="../report/mil_theorem2.rst",
            category="mil",
            labels={"Result": "theorem2.png"},
        ),
    log:
        "logs/mil/theorem2.log",
    benchmark:
        "logs/mil/theorem2.benchmark.tsv"
    localrule: True
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        code=code_digest("mil-theorem2.py"),
    script:
        "../scripts/mil-theorem2.py"


RESULTS["mil"] = [rules.mil_tables, rules.mil_witness, rules.mil_theorem1, rules.mil_theorem2]

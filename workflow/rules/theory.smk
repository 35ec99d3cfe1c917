from studies.theory.study import PARTS


rule theory:
    """The claims of the paper's supplement, each checked by simulation."""
    input:
        study_files("theory"),


rule theory_simulation:
    """One part of the supplement, simulated: its table and its claims."""
    output:
        record="results/theory/records/{part}.json",
    log:
        "logs/theory/{part}.log",
    benchmark:
        "logs/theory/{part}.benchmark.tsv"
    wildcard_constraints:
        part="|".join(part for part in PARTS if part != "classes"),
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=megabytes(900),
        runtime=minutes(lambda _: 5 + config["theory"]["repeats"] // 10),
    params:
        repeats=lambda _: config["theory"]["repeats"],
        code=code_digest("theory-simulation.py"),
    script:
        "../scripts/theory-simulation.py"


rule theory_classes:
    """The kernel beside the network, and the constants of their classes."""
    input:
        table=lambda _: f"results/data/{config['theory']['datasets'][0]}.csv",
        records=lambda _: STUDIES["theory"].trials(),
        test_scores=lambda _: scores_of(STUDIES["theory"].trials()),
    output:
        record="results/theory/records/classes.json",
    log:
        "logs/theory/classes.log",
    benchmark:
        "logs/theory/classes.benchmark.tsv"
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=megabytes(lambda _: next(STUDIES["theory"].jobs()).megabytes),
        runtime=minutes(15),
    params:
        settings=lambda _: STUDIES["theory"].class_settings(),
        code=code_digest("theory-classes.py"),
    script:
        "../scripts/theory-classes.py"


rule theory_drawing:
    """One part's table and figure."""
    input:
        record="results/theory/records/{part}.json",
    output:
        table_csv="results/theory/{part}.csv",
        plot=report(
            "results/theory/{part}.png",
            caption="../report/theory.rst",
            category="theory",
            labels={"Result": "{part}.png"},
        ),
    log:
        "logs/theory/{part}.drawing.log",
    benchmark:
        "logs/theory/{part}.drawing.benchmark.tsv"
    wildcard_constraints:
        part="|".join(PARTS),
    localrule: True
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        code=code_digest("theory-drawing.py"),
    script:
        "../scripts/theory-drawing.py"


rule theory_claims:
    """Every claim, and whether it holds."""
    input:
        records=lambda _: STUDIES["theory"].part_records(),
    output:
        as_csv="results/theory/claims.csv",
        as_markdown="results/theory/claims.md",
    log:
        "logs/theory/claims.log",
    benchmark:
        "logs/theory/claims.benchmark.tsv"
    localrule: True
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        code=code_digest("theory-claims.py"),
    script:
        "../scripts/theory-claims.py"


RESULTS["theory"] = [rules.theory_claims, rules.theory_drawing, rules.tables, rules.roc_plot]

rule natural:
    """Groups as they really occur, and the label-free quality estimate."""
    input:
        study_files("natural"),


rule natural_estimate:
    """The label-free quality estimate on one grouping."""
    input:
        table=lambda _: f"results/data/{config['natural']['dataset']}.csv",
    output:
        record="results/jobs/natural/estimates/{grouping}.json",
    log:
        "logs/natural/estimates/{grouping}.log",
    benchmark:
        "logs/natural/estimates/{grouping}.benchmark.tsv"
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=megabytes(1200),
        runtime=minutes(15),
    params:
        cell=lambda w: asdict(STUDIES["natural"].cell(w.grouping)),
        code=code_digest("natural-estimate.py"),
    script:
        "../scripts/natural-estimate.py"


rule natural_simulation:
    """The quality estimate on simulated data that meet its assumption."""
    output:
        record="results/jobs/natural/simulation.json",
    log:
        "logs/natural/simulation.log",
    benchmark:
        "logs/natural/simulation.benchmark.tsv"
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=megabytes(900),
        runtime=minutes(30),
    params:
        runs=lambda _: config["natural"]["simulations"],
        code=code_digest("natural-simulation.py"),
    script:
        "../scripts/natural-simulation.py"


rule natural_results:
    """AUC, log loss and calibration."""
    input:
        records=lambda _: STUDIES["natural"].trials(),
        test_scores=lambda _: scores_of(STUDIES["natural"].trials()),
    output:
        trials_csv="results/natural/trials.csv",
        table_csv="results/natural/table.csv",
        table_md="results/natural/table.md",
        scores_png=report(
            "results/natural/scores.png",
            caption="../report/natural_scores.rst",
            category="natural",
            labels={"Result": "scores.png"},
        ),
        calibration_png=report(
            "results/natural/calibration.png",
            caption="../report/natural_calibration.rst",
            category="natural",
            labels={"Result": "calibration.png"},
        ),
    log:
        "logs/natural/results.log",
    benchmark:
        "logs/natural/results.benchmark.tsv"
    localrule: True
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        labels=lambda _: STUDIES["natural"].labels,
        code=code_digest("natural-results.py"),
    script:
        "../scripts/natural-results.py"


rule natural_quality:
    """The quality estimate beside the truth."""
    input:
        estimates=lambda _: STUDIES["natural"].estimates(),
        runs="results/jobs/natural/simulation.json",
    output:
        quality_csv="results/natural/quality.csv",
        simulation_csv="results/natural/simulation.csv",
        quality_md="results/natural/quality.md",
    log:
        "logs/natural/quality.log",
    benchmark:
        "logs/natural/quality.benchmark.tsv"
    localrule: True
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        code=code_digest("natural-quality.py"),
    script:
        "../scripts/natural-quality.py"


RESULTS["natural"] = [rules.natural_results, rules.natural_quality]

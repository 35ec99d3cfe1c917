rule natural_trial:
    """Tune, fit and test one method on one grouping."""
    input:
        data=lambda _: f"results/data/{config['natural']['dataset']}.csv",
        code=lambda w: STUDIES["natural"].trial_code(w.method),
    output:
        "results/jobs/natural/trials/{grouping}/{method}/{seed}.json",
    log:
        "logs/natural/trials/{grouping}/{method}/{seed}.log",
    params:
        settings=lambda w: STUDIES["natural"].trial_settings(w.grouping, w.method, w.seed),
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=lambda _, attempt: attempt * 1200,
        runtime=lambda _, attempt: attempt * 15,
    shell:
        step("natural.trial.write_trial")


rule natural_estimate:
    """The label-free quality estimate on one grouping."""
    input:
        data=lambda _: f"results/data/{config['natural']['dataset']}.csv",
        code=code_of("natural.estimates"),
    output:
        "results/jobs/natural/estimates/{grouping}.json",
    log:
        "logs/natural/estimates/{grouping}.log",
    params:
        settings=lambda w: json.dumps({"grouping": STUDIES["natural"].grouping(w.grouping, 0)}),
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=lambda _, attempt: attempt * 1200,
        runtime=lambda _, attempt: attempt * 15,
    shell:
        step("natural.estimates.write_estimate")


rule natural_simulation:
    """The quality estimate on simulated data that meet its assumption."""
    input:
        data=[],
        code=code_of("natural.estimates"),
    output:
        "results/jobs/natural/simulation.json",
    log:
        "logs/natural/simulation.log",
    params:
        settings=lambda _: json.dumps({"runs": config["natural"]["simulations"]}),
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=lambda _, attempt: attempt * 700,
        runtime=lambda _, attempt: attempt * 30,
    shell:
        step("natural.estimates.write_simulation")


rule natural_results:
    """AUC, log loss and calibration."""
    localrule: True
    input:
        data=lambda _: STUDIES["natural"].trials(),
        code=code_of("natural.summaries"),
    output:
        "results/natural/trials.csv",
        "results/natural/table.csv",
        "results/natural/table.md",
        shown("results/natural/scores.png", "natural_scores", "scores.png", "natural"),
        shown("results/natural/calibration.png", "natural_calibration", "calibration.png", "natural"),
    log:
        "logs/natural/results.log",
    params:
        settings=lambda _: labels_of("natural"),
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    shell:
        step("natural.summaries.write_results")


rule natural_quality:
    """The quality estimate beside the truth."""
    localrule: True
    input:
        data=lambda _: [*STUDIES["natural"].estimates(), "results/jobs/natural/simulation.json"],
        code=code_of("natural.summaries"),
    output:
        "results/natural/quality.csv",
        "results/natural/simulation.csv",
        "results/natural/quality.md",
    log:
        "logs/natural/quality.log",
    params:
        settings=lambda _: "{}",
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    shell:
        step("natural.summaries.write_quality")

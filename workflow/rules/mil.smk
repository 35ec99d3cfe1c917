from bagwise.studies.mil import plan as mil_plan

if "mil" in STUDIES and workflow.is_main_process:
    STUDIES["mil"].forget_missing()


rule mil_fetch:
    """A multiple-instance data set's canonical table. Fox's or Tiger's is empty if no source has it."""
    localrule: True
    input:
        data=[],
    output:
        f"{mil_plan.DATA}.csv",
        f"{mil_plan.DATA}.json",
    log:
        "logs/data/mil/{dataset}.log",
    params:
        settings=lambda wildcards: json.dumps({"dataset": wildcards.dataset}),
    conda:
        "../../envs/fetch.yaml"
    threads: 1
    resources:
        mem_mb=600,
        runtime=15,
    shell:
        step("mil.data.write_table")


rule mil_classic:
    """Every repeat of one method's nested cross-validation on one data set."""
    input:
        data=f"{mil_plan.DATA}.csv",
        code=lambda w: STUDIES["mil"].code("classic", w.method),
    output:
        f"results/{mil_plan.CLASSIC}.json",
    log:
        f"logs/{mil_plan.CLASSIC}.log",
    params:
        settings=lambda w: STUDIES["mil"].classic_settings(w.dataset, w.method),
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=lambda wildcards, attempt: attempt * 1200,
        runtime=lambda wildcards, attempt: attempt * 30,
    shell:
        step("mil.classic.write_trials")


rule mil_synthetic:
    """Every run of one method at one witness rate."""
    input:
        data=[],
        code=lambda w: STUDIES["mil"].code("synthetic", w.method),
    output:
        f"results/{mil_plan.SYNTHETIC}.json",
    log:
        f"logs/{mil_plan.SYNTHETIC}.log",
    params:
        settings=lambda w: STUDIES["mil"].synthetic_settings(w.witnesses, w.method),
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=lambda wildcards, attempt: attempt * 700,
        runtime=lambda wildcards, attempt: attempt * 15,
    shell:
        step("mil.synthetic.write_trials")


rule mil_tables:
    """Every repeat's accuracy and AUC, and their table."""
    localrule: True
    input:
        data=lambda _: STUDIES["mil"].classic_trials(),
        code=code_of("mil.summaries"),
    output:
        "results/mil/trials.csv",
        "results/mil/table.csv",
        "results/mil/table.md",
    log:
        "logs/mil/tables.log",
    params:
        settings=lambda _: STUDIES["mil"].table_settings(),
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    shell:
        step("mil.summaries.write_tables")


rule mil_witness:
    """Errors and the estimated witness rate, against the true rate."""
    localrule: True
    input:
        data=lambda _: STUDIES["mil"].synthetic_trials(),
        code=code_of("mil.summaries"),
    output:
        "results/mil/witness_trials.csv",
        "results/mil/witness.md",
        shown("results/mil/witness.png", "mil_witness", "witness.png", "mil"),
    log:
        "logs/mil/witness.log",
    params:
        settings=lambda _: labels_of("mil"),
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    shell:
        step("mil.summaries.write_witness")


rule mil_theorem1:
    """Theorem 1's bound beside simulated sums of ratios."""
    localrule: True
    input:
        data=[],
        code=code_of("mil.theorems"),
    output:
        "results/mil/theorem1.csv",
        shown("results/mil/theorem1.png", "mil_theorem1", "theorem1.png", "mil"),
    log:
        "logs/mil/theorem1.log",
    params:
        settings=lambda _: "{}",
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    shell:
        step("mil.theorems.write_bound")


rule mil_theorem2:
    """Theorem 2's transform, for two losses."""
    localrule: True
    input:
        data=[],
        code=code_of("mil.theorems"),
    output:
        shown("results/mil/theorem2.png", "mil_theorem2", "theorem2.png", "mil"),
    log:
        "logs/mil/theorem2.log",
    params:
        settings=lambda _: "{}",
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    shell:
        step("mil.theorems.write_transform")

from bagwise.studies.theory.plan import PARTS, RECORD


rule theory_simulation:
    """One part of the supplement, simulated: its table and its claims."""
    input:
        data=[],
        code=lambda wildcards: code_of(f"theory.{wildcards.part}"),
    output:
        RECORD,
    log:
        "logs/theory/{part}.log",
    wildcard_constraints:
        part="|".join(part for part in PARTS if part != "classes"),
    params:
        settings=lambda w: json.dumps({"part": w.part, "repeats": config["theory"]["repeats"]}),
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=700,
        runtime=lambda _: 5 + config["theory"]["repeats"] // 10,
    shell:
        step("theory.claims.write_part")


rule theory_classes:
    """The kernel beside the network, and the constants of their classes."""
    input:
        data=lambda _: STUDIES["theory"].class_inputs(),
        code=code_of("theory.classes"),
    output:
        RECORD.format(part="classes"),
    log:
        "logs/theory/classes.log",
    params:
        settings=lambda _: json.dumps({"methods": STUDIES["theory"].methods}),
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=lambda _, attempt: attempt * STUDIES["theory"].class_megabytes(),
        runtime=15,
    shell:
        step("theory.classes.write_classes")


rule theory_drawing:
    """One part's table and figure."""
    localrule: True
    input:
        data=RECORD,
        code=code_of("theory.drawings"),
    output:
        "results/theory/{part}.csv",
        shown("results/theory/{part}.png", "theory", "{part}.png", "theory"),
    log:
        "logs/theory/{part}.drawing.log",
    wildcard_constraints:
        part="|".join(PARTS),
    params:
        settings=lambda wildcards: json.dumps({"part": wildcards.part}),
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    shell:
        step("theory.drawings.write_drawing")


rule theory_claims:
    """Every claim, and whether it holds."""
    localrule: True
    input:
        data=lambda _: STUDIES["theory"].part_records(),
        code=code_of("theory.summary"),
    output:
        "results/theory/claims.csv",
        "results/theory/claims.md",
    log:
        "logs/theory/claims.log",
    params:
        settings=lambda _: "{}",
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    shell:
        step("theory.summary.write_claims")

from studies.theory.study import PARTS, RECORD


rule theory:
    """The claims of the paper's supplement, each checked by simulation."""
    input:
        target("theory"),


use rule step as theory_simulation with:
    """One part of the supplement, simulated: its table and its claims."""
    output:
        record=RECORD,
    log:
        "logs/theory/{part}.log",
    params:
        **call("theory.{part}.write_part", lambda _: {"repeats": config["theory"]["repeats"]}),
    wildcard_constraints:
        part="|".join(part for part in PARTS if part != "classes"),
    resources:
        **request(LEAST_MEGABYTES, lambda _: 5 + config["theory"]["repeats"] // 10),


use rule step as theory_classes with:
    """The kernel beside the network, and the constants of their classes."""
    input:
        table=lambda _: f"results/data/{config['theory']['datasets'][0]}.csv",
        records=lambda _: STUDIES["theory"].trials(),
    output:
        record=RECORD.format(part="classes"),
    log:
        "logs/theory/classes.log",
    params:
        **call("theory.classes.write_classes", lambda _: STUDIES["theory"].class_settings()),
    resources:
        **request(lambda _: next(STUDIES["theory"].jobs()).megabytes, 15),


use rule step as theory_drawing with:
    """One part's table and figure."""
    localrule: True
    input:
        record=RECORD,
    output:
        table_csv="results/theory/{part}.csv",
        plot=shown("results/theory/{part}.png", "theory", "{part}.png", "theory"),
    log:
        "logs/theory/{part}.drawing.log",
    params:
        **call("theory.drawings.write_drawing", lambda w: {"part": w.part}),
    wildcard_constraints:
        part="|".join(PARTS),


use rule step as theory_claims with:
    """Every claim, and whether it holds."""
    localrule: True
    input:
        records=lambda _: STUDIES["theory"].part_records(),
    output:
        as_csv="results/theory/claims.csv",
        as_markdown="results/theory/claims.md",
    log:
        "logs/theory/claims.log",
    params:
        **call("theory.summary.write_claims"),


RESULTS["theory"] = [rules.theory_claims, rules.theory_drawing, rules.tables, rules.roc_plot]

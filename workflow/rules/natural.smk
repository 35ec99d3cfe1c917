from studies.natural.study import ESTIMATE, SIMULATION


rule natural:
    """Groups as they really occur, and the label-free quality estimate."""
    input:
        target("natural"),


use rule step as natural_estimate with:
    """The label-free quality estimate on one grouping."""
    input:
        table=lambda _: f"results/data/{config['natural']['dataset']}.csv",
    output:
        record=ESTIMATE,
    log:
        "logs/natural/estimates/{grouping}.log",
    params:
        **call("natural.estimates.write_estimate", lambda w: {"cell": asdict(STUDIES["natural"].cell(w.grouping))}),
    resources:
        **request(megabytes=1200, minutes=15),


use rule step as natural_simulation with:
    """The quality estimate on simulated data that meet its assumption."""
    output:
        record=SIMULATION,
    log:
        "logs/natural/simulation.log",
    params:
        **call("natural.estimates.write_simulation", lambda _: {"runs": config["natural"]["simulations"]}),
    resources:
        **request(megabytes=LEAST_MEGABYTES, minutes=30),


use rule step as natural_results with:
    """AUC, log loss and calibration."""
    localrule: True
    input:
        records=lambda _: STUDIES["natural"].trials(),
    output:
        trials_csv="results/natural/trials.csv",
        table_csv="results/natural/table.csv",
        table_md="results/natural/table.md",
        scores_png=shown("results/natural/scores.png", "natural_scores", "scores.png", "natural"),
        calibration_png=shown("results/natural/calibration.png", "natural_calibration", "calibration.png", "natural"),
    log:
        "logs/natural/results.log",
    params:
        **call("natural.summaries.write_results", lambda _: labels_of("natural")),


use rule step as natural_quality with:
    """The quality estimate beside the truth."""
    localrule: True
    input:
        estimates=lambda _: STUDIES["natural"].estimates(),
        runs=SIMULATION,
    output:
        quality_csv="results/natural/quality.csv",
        simulation_csv="results/natural/simulation.csv",
        quality_md="results/natural/quality.md",
    log:
        "logs/natural/quality.log",
    params:
        **call("natural.summaries.write_quality"),


RESULTS["natural"] = [rules.natural_results, rules.natural_quality]

from studies.images import study as images_study


rule images:
    """A convolutional network on Fashion-MNIST, trained from bags with each loss."""
    input:
        target("images"),


use rule step as images_fetch with:
    """Fashion-MNIST, and where it came from."""
    localrule: True
    output:
        images=f"{images_study.DATA}.npz",
        record=f"{images_study.DATA}.json",
    log:
        "logs/images/fetch.log",
    params:
        **call("images.data.write_images"),
    priority: 10**6  # a missing source shows at once
    conda:
        str(WORKFLOW.parent / "envs/fetch.yaml")


use rule step as images_trials with:
    """One loss at one bag size: every learning rate and seed, scored after each epoch."""
    input:
        images=f"{images_study.DATA}.npz",
    output:
        record=f"results/{images_study.TRIALS}.json",
    log:
        f"logs/{images_study.TRIALS}.log",
    params:
        **call("images.trials.write_trials", lambda w: STUDIES["images"].job(w.method, w.size)),
    resources:
        **request(megabytes=2000, minutes=lambda w: STUDIES["images"].minutes(w.size)),
    conda:
        str(WORKFLOW.parent / "envs/images.yaml")


use rule step as images_tables with:
    """Every epoch, the epochs that held-out bags chose, and the tables."""
    localrule: True
    input:
        records=lambda _: STUDIES["images"].trials(),
    output:
        epochs_csv="results/images/epochs.csv",
        trials_csv="results/images/trials.csv",
        equal_time_csv="results/images/equal_time.csv",
        table_md="results/images/table.md",
    log:
        "logs/images/tables.log",
    params:
        **call("images.summaries.write_tables"),


use rule step as images_accuracy with:
    """Accuracy by bag size."""
    localrule: True
    input:
        trials_csv="results/images/trials.csv",
    output:
        plot=shown("results/images/accuracy.png", "images_accuracy", "accuracy.png", "images"),
    log:
        "logs/images/accuracy.log",
    params:
        **call("images.summaries.write_accuracy_plot"),


use rule step as images_time with:
    """Accuracy by processor time."""
    localrule: True
    input:
        epochs_csv="results/images/epochs.csv",
    output:
        plot=shown("results/images/time.png", "images_time", "time.png", "images"),
    log:
        "logs/images/time.log",
    params:
        **call("images.summaries.write_time_plot"),


RESULTS["images"] = [rules.images_tables, rules.images_accuracy, rules.images_time]

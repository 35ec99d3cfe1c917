rule images:
    """A convolutional network on Fashion-MNIST, trained from bags with each loss."""
    input:
        study_files("images"),


rule images_fetch:
    """Fashion-MNIST, and where it came from."""
    output:
        images="results/data/images/fashion_mnist.npz",
        record="results/data/images/fashion_mnist.json",
    log:
        "logs/images/fetch.log",
    benchmark:
        "logs/images/fetch.benchmark.tsv"
    priority: 10**6  # a missing source shows at once
    localrule: True
    conda:
        "../../envs/fetch.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        code=code_digest("images-fetch.py"),
    script:
        "../scripts/images-fetch.py"


rule images_trials:
    """One loss at one bag size: every learning rate and seed, scored after each epoch."""
    input:
        images="results/data/images/fashion_mnist.npz",
    output:
        record="results/images/trials/{method}-{size}.json",
    log:
        "logs/images/trials/{method}-{size}.log",
    benchmark:
        "logs/images/trials/{method}-{size}.benchmark.tsv"
    conda:
        "../../envs/images.yaml"
    threads: 1
    resources:
        mem_mb=megabytes(2000),
        runtime=minutes(lambda w: STUDIES["images"].minutes(w.size)),
    params:
        settings=lambda w: STUDIES["images"].job(w.method, w.size),
        code=code_digest("images-trials.py"),
    script:
        "../scripts/images-trials.py"


rule images_tables:
    """Every epoch, the epochs that held-out bags chose, and the tables."""
    input:
        records=lambda _: STUDIES["images"].trials(),
    output:
        epochs_csv="results/images/epochs.csv",
        trials_csv="results/images/trials.csv",
        equal_time_csv="results/images/equal_time.csv",
        table_md="results/images/table.md",
    log:
        "logs/images/tables.log",
    benchmark:
        "logs/images/tables.benchmark.tsv"
    localrule: True
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        code=code_digest("images-tables.py"),
    script:
        "../scripts/images-tables.py"


rule images_accuracy:
    """Accuracy by bag size."""
    input:
        trials_csv="results/images/trials.csv",
    output:
        plot=report(
            "results/images/accuracy.png",
            caption="../report/images_accuracy.rst",
            category="images",
            labels={"Result": "accuracy.png"},
        ),
    log:
        "logs/images/accuracy.log",
    benchmark:
        "logs/images/accuracy.benchmark.tsv"
    localrule: True
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        code=code_digest("images-accuracy.py"),
    script:
        "../scripts/images-accuracy.py"


rule images_time:
    """Accuracy by processor time."""
    input:
        epochs_csv="results/images/epochs.csv",
    output:
        plot=report(
            "results/images/time.png",
            caption="../report/images_time.rst",
            category="images",
            labels={"Result": "time.png"},
        ),
    log:
        "logs/images/time.log",
    benchmark:
        "logs/images/time.benchmark.tsv"
    localrule: True
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        code=code_digest("images-time.py"),
    script:
        "../scripts/images-time.py"


RESULTS["images"] = [rules.images_tables, rules.images_accuracy, rules.images_time]

rule trials:
    """Tune, fit and test one method in one cell, for one seed or several."""
    input:
        data="results/data/{dataset}.csv",
        code=lambda wildcards: trial_job(wildcards).code(),
    output:
        f"results/{TRIALS}.json",
    log:
        f"logs/{TRIALS}.log",
    params:
        settings=lambda wildcards: trial_job(wildcards).settings(),
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=lambda wildcards, attempt: attempt * trial_job(wildcards).megabytes(),
        runtime=lambda wildcards, attempt: attempt * trial_job(wildcards).minutes(),
    shell:
        step("trial.write_trials")

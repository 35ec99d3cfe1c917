rule fetch:
    """A data set's canonical table. It is checked by fingerprint, so no change of code reruns it."""
    localrule: True
    input:
        data=[],
    output:
        "results/data/{dataset}.csv",
        "results/data/{dataset}.json",
    log:
        "logs/data/{dataset}.log",
    params:
        settings=lambda wildcards: json.dumps({"dataset": wildcards.dataset}),
    conda:
        "../../envs/fetch.yaml"
    threads: 1
    resources:
        mem_mb=600,
        runtime=15,
    shell:
        step("sources.write_table")

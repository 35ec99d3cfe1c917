rule beyond_differences:
    """Paired differences between methods."""
    localrule: True
    input:
        data="results/beyond/trials.csv",
        code=code_of("beyond.differences"),
    output:
        "results/beyond/differences.csv",
        "results/beyond/differences.md",
        shown("results/beyond/differences.png", "differences", "differences.png", "beyond"),
    log:
        "logs/beyond/differences.log",
    params:
        settings=lambda _: labels_of("beyond", pairs=config["beyond"]["differences"]),
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    shell:
        step("beyond.differences.write_differences")


rule beyond_approximation:
    """The error of the large-bag approximation of the count likelihood."""
    localrule: True
    input:
        data=[],
        code=code_of("beyond.approximation"),
    output:
        "results/beyond/approximation.csv",
        "results/beyond/approximation.md",
    log:
        "logs/beyond/approximation.log",
    params:
        settings=lambda _: "{}",
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    shell:
        step("beyond.approximation.write_errors")

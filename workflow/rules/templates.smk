ENVIRONMENT = str(WORKFLOW.parent / "envs/environment.yaml")
FILES = {"inputs": lambda _, input: named(input), "outputs": lambda _, output: named(output)}
COMMAND = (
    "python -P -m studies {params.function} {params.settings:q}"
    " -i {params.inputs:q} -o {params.outputs:q} > {log:q} 2>&1"
)


rule step:
    """What all rules share. Each calls one function of workflow/studies, on its named files."""
    log:
        "logs/step.log",
    params:
        **FILES,
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **request(megabytes=500, minutes=5),
    shell:
        COMMAND

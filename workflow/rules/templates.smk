rule step:
    """What all rules share. Each calls one function of workflow/studies, on its named files."""
    log:
        "logs/step.log",
    params:
        inputs=lambda wildcards, input: named(input),
        outputs=lambda wildcards, output: named(output),
    conda:
        str(WORKFLOW.parent / "envs/environment.yaml")
    threads: 1
    resources:
        **request(megabytes=500, minutes=5),
    shell:
        "python -P -m studies {params.function} {params.settings:q}"
        " -i {params.inputs:q} -o {params.outputs:q} > {log:q} 2>&1"

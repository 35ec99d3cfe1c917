# The project's Snakefile, which then prints each rule as Snakemake has parsed it.

import json


include: "../../Snakefile"


def described(rule):
    code = rule.params.get("code")
    return {
        "in_snakefile": Path(str(rule.snakefile)).name == "Snakefile",
        "script": Path(rule.script).name,
        "environment": Path(str(rule.conda_env)).stem,
        "log": list(map(str, rule.log)),
        "benchmark": rule.benchmark,
        "resources": list(rule.resources.keys()),
        "input": list(rule.input.keys()),
        "output": {name: str(file) for name, file in rule.output.items()},
        "params": list(rule.params.keys()),
        "code": code(None) if code and rule.name != "trials" else None,
    }


print(json.dumps({rule.name: described(rule) for rule in workflow.rules if rule.output}))
raise SystemExit

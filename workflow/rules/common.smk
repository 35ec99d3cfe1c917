"""The checked configuration, and the helpers that rules use to name their inputs."""

import json
import shlex
from importlib.metadata import version
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

from bagwise.studies import launch
from bagwise.studies.config import checked_config
from bagwise.studies.dependencies import source_files
from bagwise.studies.errors import StudyError
from bagwise.studies.plan import TRIALS, GridStudy, TrialJob
from bagwise.studies.registry import STUDY_TYPES, studies_in

WORKFLOW = Path(workflow.basedir) / "workflow"

try:
    config = checked_config(config, WORKFLOW / "schemas/config.schema.yaml")
except StudyError as error:
    raise WorkflowError(str(error)) from None

launch.export_environment(config)
if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
    # Snakemake clears PYTHONPATH as it enters the environment. The prefix comes after that.
    shell.prefix(f"set -euo pipefail; export PYTHONPATH={shlex.quote(str(launch.package_folder()))}; ")

STUDIES = studies_in(config)
GRID_STUDIES = "|".join(name for name, kind in STUDY_TYPES.items() if issubclass(kind, GridStudy))

# A killed run resumes with the same command, with no --unlock.
if workflow.is_main_process:
    launch.clear_stale_lock()


wildcard_constraints:
    study="|".join(STUDY_TYPES),
    dataset="[a-z0-9]+",
    range="low|high",
    method=r"\w+",


def step(name):
    """The command that calls a function of bagwise.studies on a rule's `data` and `settings`."""
    return (
        f"python -m bagwise.studies {name} "
        "{params.settings:q} -i {input.data:q} -o {output:q} > {log:q} 2>&1"
    )


def code_of(module):
    return source_files(f"bagwise.studies.{module}")


def trial_job(wildcards):
    return TrialJob.named(dict(wildcards.items()), config)


def study_files(study):
    return [f"results/{study}/{name}" for name in STUDIES[study].files()]


def target(study):
    """All that a study makes: its tables and figures, their provenance, and the report's pages."""

    def inputs(_):
        if study not in STUDIES:
            raise WorkflowError(f"config.yaml has no block `{study}`. Copy it from a new config.yaml.")
        names = [*STUDIES[study].files(), "provenance.json"]
        pages = [f"results/pages/{study}/{n}.html" for n in names if n.endswith((".md", ".json"))]
        return [f"results/{study}/{name}" for name in names] + pages

    return inputs


def finished_studies(wildcards):
    finished = [name for name in STUDIES if Path(f"results/{name}/provenance.json").exists()]
    if not finished:
        raise WorkflowError("No study has finished. Run `make` first.")
    return [path for name in finished for path in target(name)(wildcards)]


def shown(path, caption, name, study="{study}"):
    """Put a figure or a page in the report. `caption` names a file in workflow/report/."""
    return report(path, caption=f"../report/{caption}.rst", category=study, labels={"Result": name})


def labels_of(study, **more):
    return json.dumps({"labels": STUDIES[study].labels, **more})


def provenance_of(wildcards):
    study = STUDIES[wildcards.study]
    return json.dumps(
        {
            "config": study.settings(),
            "versions": {name: version(name) for name in ("bagwise", "snakemake")},
            "files": study.files(),
        }
    )

"""The checked configuration, and the helpers that rules use to name their inputs."""

import json
from importlib.metadata import version
from pathlib import Path

from bagwise.studies import launch
from bagwise.studies.config import checked_config
from bagwise.studies.dependencies import source_files
from bagwise.studies.errors import StudyError
from bagwise.studies.plan import GRID_STUDIES, TRIALS, GridStudy, TrialJob

WORKFLOW = Path(workflow.basedir) / "workflow"

try:
    config = checked_config(config, WORKFLOW / "schemas/config.schema.yaml")
except StudyError as error:
    raise WorkflowError(str(error)) from None

launch.export_environment(config)
STUDIES = {name: GridStudy(name, config) for name in GRID_STUDIES if name in config}

# A killed run resumes with the same command: no --unlock, and no --rerun-incomplete.
if workflow.execution_settings:
    workflow.execution_settings.lock = False
    workflow.output_settings.show_failed_logs = True
if workflow.dag_settings:
    workflow.dag_settings.force_incomplete = True


onstart:
    try:
        launch.lock_folder()
    except StudyError as error:
        raise WorkflowError(str(error)) from None


wildcard_constraints:
    study="|".join(GRID_STUDIES),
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


def labels_of(study):
    return json.dumps({"labels": STUDIES[study].labels})


def provenance_of(wildcards):
    study = STUDIES[wildcards.study]
    return json.dumps(
        {
            "config": {study.name: study.block, "methods": study.methods},
            "versions": {name: version(name) for name in ("bagwise", "snakemake")},
            "files": study.files(),
        }
    )

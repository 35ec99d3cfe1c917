"""The checked configuration, and the helpers that rules use to name their files and settings."""

import hashlib
import json
import shlex
import sys
from dataclasses import asdict
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

if not find_spec("bagwise"):
    raise WorkflowError(
        "This Snakemake's Python lacks bagwise. Run `make`, which sets up an environment of its own. "
        f"Or, in a clone of bagwise, run `{sys.executable} -m pip install '.[workflow]'`."
    )

WORKFLOW = Path(workflow.basedir) / "workflow"
sys.path[:0] = [str(WORKFLOW), str(Path.cwd())]  # ours, and a user's own methods

from studies.config import checked_config
from studies.datasets.catalogue import datasets_in
from studies.configured.study import BAG_IDS, ConfiguredStudy
from studies.errors import StudyError
from studies.jobs import launch
from studies.jobs.launch import LEAST_MEGABYTES, SNAKEMAKE_MEGABYTES
from studies.names import is_users
from studies.registry import STUDY_TYPES, studies_in
from studies.study import MethodStudy
from studies.table_s1.study import GridStudy
from studies.trials.plan import TRIALS, TrialStudy

try:
    config = checked_config(config, thorough=workflow.is_main_process)
except StudyError as error:
    raise WorkflowError(str(error)) from None

launch.export_environment(config)
if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
    # Snakemake clears PYTHONPATH as it enters the environment. The prefix comes after that.
    folders = shlex.quote(f"{WORKFLOW}:{launch.package_folder()}")
    shell.prefix(f"set -euo pipefail; export PYTHONPATH={folders}; ")

ON_CLUSTER = workflow.nodes is not None
STUDIES = studies_in(config)
GRID_STUDIES = "|".join(name for name, study in STUDIES.items() if isinstance(study, GridStudy))
CONFIGURED = [name for name, study in STUDIES.items() if isinstance(study, ConfiguredStudy)]
CONFIGURED_STUDIES = "|".join(CONFIGURED) or "(?!)"
# A user's study may be older than a built-in one of its name. That one's rules are then left out.
BUILT_IN = [name for name in STUDY_TYPES if not is_users(name, config)]
DATASETS = datasets_in(config)
JOBS = {job.wildcards: job for s in STUDIES.values() if isinstance(s, TrialStudy) for job in s.jobs()}
RESULTS = {}  # for each study, the rules whose outputs it shows
ASKED_FOR = []  # the studies among the targets


wildcard_constraints:
    study="|".join(STUDIES),
    dataset=r"\w[\w-]*",
    range="low|high",
    method=r"\w+",


def call(function, settings=lambda wildcards: {}):
    """A rule's `params`: the function of workflow/studies that it calls, its settings and its code."""

    def code(wildcards):
        # Only the main process decides what to rerun. A fetch is held by its fingerprint instead.
        if not workflow.is_main_process or function.startswith("datasets."):
            return None
        from studies.jobs.code import digest

        estimator = settings(wildcards).get("recipe", {}).get("estimator")
        return digest(function.format(**wildcards), estimator)

    return {"function": function, "settings": lambda w: json.dumps(settings(w)), "code": code}


def content(file):
    """A user's file counts by this digest, since a copy that is moved in may have an older date."""
    if workflow.is_main_process and file and Path(file).is_file():
        with open(file, "rb") as opened:
            return hashlib.file_digest(opened, "sha256").hexdigest()


def named(files):
    """A rule's inputs or outputs, as the arguments of `python -m studies`."""
    return [
        f"{name}{'' if isinstance(paths, str) else '[]'}={path}"
        for name, paths in files.items()
        for path in ([paths] if isinstance(paths, str) else paths)
    ]


def request(megabytes, minutes):
    """A cluster job's `resources`, as numbers or functions of the wildcards. A retry asks for more."""

    memory = planned(megabytes)
    return {
        "mem_mb": lambda wildcards, attempt: attempt * (memory(wildcards) + ON_CLUSTER * SNAKEMAKE_MEGABYTES),
        "runtime": lambda wildcards, attempt: attempt * planned(minutes)(wildcards),
    }


def planned(amount):
    """A number, or a function of the wildcards. A cluster job does not work it out again."""
    return lambda wildcards: (amount(wildcards) if workflow.is_main_process else 1) if callable(amount) else amount


def shown(path, caption, name, study="{study}"):
    """Put a figure or a page in the report. `caption` names a file in workflow/report/."""
    caption = str(WORKFLOW / f"report/{caption}.rst")
    return report(path, caption=caption, category=study, labels={"Result": name})


def job_of(wildcards):
    return JOBS[wildcards.dataset, wildcards.design, wildcards.method, wildcards.seeds]


def bag_ids_of(wildcards):
    cell = job_of(wildcards).cell
    return BAG_IDS.format(design=cell.name) if "bag_file" in cell.design else []


def checked(study):
    """The study. If it is a configured one, Snakemake asks again once its check has passed."""
    if study in CONFIGURED:
        checkpoints.check.get(study=study)
    return STUDIES[study]


def trial_settings(wildcards):
    job = job_of(wildcards)
    return {"cell": asdict(job.cell), "seeds": job.seeds, "method": job.method, "recipe": job.recipe}


def dataset_settings(wildcards):
    """An optional data set is fetched again once its file is in the folder."""
    dataset = DATASETS[wildcards.dataset]
    if dataset.get("optional"):
        files = [Path(config["data_dir"], name) for name in dataset["copies"]["folder"]["files"]]
        dataset = {**dataset, "in_folder": all(file.expanduser().exists() for file in files)}
    return {"dataset": dataset}


def labels_of(study, **more):
    return {"labels": STUDIES[study].labels, **more}


def results_of(study):
    """The outputs of the study's rules, for each value of their wildcards."""
    if study not in STUDIES and study in config:
        raise WorkflowError(f"An entry under `datasets` has the name of one that `{study}` needs. Rename yours.")
    if study not in STUDIES:
        raise WorkflowError(f"config.yaml has no block `{study}`. Copy it from a new config.yaml.")
    patterns = [pattern for rule in RESULTS[study] for pattern in rule.output]
    paths = expand(patterns, study=study, **STUDIES[study].wildcards())
    return list(dict.fromkeys(map(str, paths)))


def target(study, optional=False):
    """All that a study makes: its tables and figures, their provenance, and the report's pages."""

    def inputs(_):
        if obstacle := getattr(STUDIES.get(study), "obstacle", None):
            if not optional:
                raise WorkflowError(obstacle)
            logger.warning(f"{obstacle} The other studies go on without it.")
            return []
        ASKED_FOR.append(study)
        for name in getattr(STUDIES.get(study), "unpaired", []):
            logger.warning(f"{study}: {name!r} is in no pair of `differences`. One is added for it.")
        files = [*results_of(study), f"results/{study}/provenance.json"]
        texts = [Path(file).name for file in files if file.endswith((".md", ".json"))]
        return files + [f"results/pages/{study}/{name}.html" for name in texts]

    return inputs


def finished_studies(wildcards):
    finished = [name for name in STUDIES if Path(f"results/{name}/provenance.json").exists()]
    if not finished:
        raise WorkflowError("No study has finished. Run `make` first.")
    return [path for name in finished for path in target(name, optional=True)(wildcards)]


def provenance_settings(wildcards):
    versions = {name: version(name) for name in ("bagwise", "snakemake")}
    study = STUDIES[wildcards.study]
    return {"config": study.settings(), "versions": versions, "own_methods": own_methods(study)}


def own_methods(study):
    """The digests of the modules of each method that is not ours."""
    methods = study.methods if isinstance(study, MethodStudy) and workflow.is_main_process else {}
    own = {name: m["estimator"] for name, m in methods.items() if not m["estimator"].startswith("bagwise.")}
    if own:
        from studies.jobs.code import users_digests
    return {name: users_digests(estimator) for name, estimator in own.items()}

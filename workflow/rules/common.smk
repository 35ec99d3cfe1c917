# The checked configuration, and the helpers that rules use to name their files and settings.

import hashlib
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

WORKFLOW = Path(str(workflow.current_basedir)).parent
sys.path[:0] = [str(WORKFLOW), str(Path.cwd())]  # ours, and a user's own methods

from studies.config import checked_config
from studies.datasets.catalogue import datasets_in
from studies.configured.study import BAG_IDS, ConfiguredStudy
from studies.errors import StudyError
from studies.jobs import launch, scheduling
from studies.jobs.launch import SNAKEMAKE_MEGABYTES
from studies.names import is_users
from studies.registry import STUDY_TYPES, studies_in
from studies.study import MethodStudy
from studies.table_s1.study import GridStudy
from studies.trials.plan import TrialStudy

try:
    config = checked_config(config, thorough=workflow.is_main_process)
except StudyError as error:
    raise WorkflowError(str(error)) from None

launch.export_environment(config)
if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
    # Snakemake clears PYTHONPATH as it enters the environment. The prefix comes after that.
    folders = shlex.quote(f"{WORKFLOW}:{launch.package_folder()}")
    shell.prefix(f"set -euo pipefail; export PYTHONPATH={folders}; ")

# An object for each block of config.yaml that is a study. It lists the study's files and settings.
STUDIES = studies_in(config)
# The studies whose cells are data sets × ranges × bag sizes, as a regular expression.
GRID_STUDIES = "|".join(name for name, study in STUDIES.items() if isinstance(study, GridStudy))
CONFIGURED = [name for name, study in STUDIES.items() if isinstance(study, ConfiguredStudy)]
CONFIGURED_STUDIES = "|".join(CONFIGURED) or "(?!)"
# A user's study may be older than a built-in one of its name. That one's rules are then left out.
BUILT_IN = [name for name in STUDY_TYPES if not is_users(name, config)]
DATASETS = datasets_in(config)  # the entries of studies/datasets/catalogue.yaml, and a user's own
TRIAL_JOBS = {
    job.wildcards: job for s in STUDIES.values() if isinstance(s, TrialStudy) for job in s.jobs()
}
RESULTS = {}  # for each study, the rules whose outputs it shows
ASKED_FOR = set()  # the studies among the targets
VERSIONS = {name: version(name) for name in ("bagwise", "snakemake")}


wildcard_constraints:
    study="|".join(STUDIES),
    dataset=r"\w[\w-]*",
    range="low|high",
    method=r"\w+",


def code_digest(script):
    """A hash of a script and of all our code that it imports. As a param, it makes an edit rerun the job."""
    return lambda wildcards: _digest(script)


def trial_code_digest(wildcards):
    """The same for the rule `trials`. It covers the one estimator that the job fits."""
    return _digest("run-trials.py", trial_job(wildcards).recipe["estimator"])


def _digest(script, estimator=None):
    if workflow.is_main_process:  # a cluster job decides nothing about reruns
        from studies.jobs.code import digest

        return digest(script, estimator)


def file_digest(file):
    """A hash of a user's file. Its date would not do, since a copy that is moved in may be older."""
    if workflow.is_main_process and file and Path(file).is_file():
        with open(file, "rb") as opened:
            return hashlib.file_digest(opened, "sha256").hexdigest()


def megabytes(needed):
    """A job's `mem_mb`. A retry asks for more, and a cluster job holds Snakemake's processes too."""

    def request(wildcards, attempt):
        extra = SNAKEMAKE_MEGABYTES if scheduling.is_on_cluster(workflow) else 0
        return attempt * (_amount(needed, wildcards) + extra)

    return request


def minutes(needed):
    """A job's `runtime`. A retry asks for more."""
    return lambda wildcards, attempt: attempt * _amount(needed, wildcards)


def longest_first(wildcards):
    """The `priority` of a job of `trials`, so that no core is left with a long one at the end."""
    return _amount(lambda w: trial_job(w).minutes, wildcards)


def _amount(needed, wildcards):
    """A number, or a function of the wildcards. A cluster job does not work it out again."""
    if not callable(needed):
        return needed
    return needed(wildcards) if workflow.is_main_process else 1


def trial_job(wildcards):
    """The cell, the seeds and the method's entry in config.yaml that these wildcards stand for."""
    key = (wildcards.dataset, wildcards.design, wildcards.method, wildcards.seeds)
    if key not in TRIAL_JOBS:
        raise WorkflowError(f"No study in the configuration has the trials {'/'.join(key)}.")
    return TRIAL_JOBS[key]


def scores_of(records):
    """The other output of the same jobs of `trials`."""
    return [str(Path(record).with_suffix(".npz")) for record in records]


def bag_ids_of(wildcards):
    """The file of each row's bag, if the design has a `bag_file`."""
    cell = trial_job(wildcards).cell
    return BAG_IDS.format(design=cell.name) if "bag_file" in cell.design else []


def study_after_check(study):
    """The study. If it is a configured one, Snakemake asks again once its check has passed."""
    if study in CONFIGURED:
        checkpoints.check.get(study=study)
    return STUDIES[study]


def dataset_entry(wildcards):
    """Its sources and its fingerprint. An optional data set is fetched again once its file is in the folder."""
    dataset = DATASETS[wildcards.dataset]
    if dataset.get("optional"):
        files = [Path(config["data_dir"], name) for name in dataset["copies"]["folder"]["files"]]
        dataset = {**dataset, "in_folder": all(file.expanduser().exists() for file in files)}
    return dataset


def results_of(study):
    """The outputs of the study's rules, for each value of their wildcards."""
    if study not in STUDIES and study in config:
        raise WorkflowError(
            f"An entry under `datasets` has the name of one that `{study}` needs. Rename yours."
        )
    if study not in STUDIES:
        raise WorkflowError(f"config.yaml has no block `{study}`. Copy it from a new config.yaml.")
    patterns = [pattern for rule in RESULTS[study] for pattern in rule.output]
    paths = expand(patterns, study=study, **STUDIES[study].wildcards())
    return list(dict.fromkeys(map(str, paths)))


def study_files(study, optional=False):
    """All that a study makes: its tables and figures, their provenance, and the report's pages."""

    def inputs(_):
        if obstacle := getattr(STUDIES.get(study), "obstacle", None):
            if not optional:
                raise WorkflowError(obstacle)
            logger.warning(f"{obstacle} The other studies go on without it.")
            return []
        files = [*results_of(study), f"results/{study}/provenance.json"]
        if study not in ASKED_FOR:
            ASKED_FOR.add(study)
            scheduling.limit_memory(workflow)  # only now is it known that the run is local
            announce(STUDIES[study])
        texts = [Path(file).name for file in files if file.endswith((".md", ".json"))]
        return files + [f"results/pages/{study}/{name}.html" for name in texts]

    return inputs


def announce(study):
    """Log the study and its missing trials. From them, `--logger bagwise` estimates the time left."""
    jobs = study.jobs() if isinstance(study, TrialStudy) else []
    trials = {
        job.record: (job.method, job.minutes) for job in jobs if not Path(job.record).exists()
    }
    logger.info(f"Study: {study.name}", extra={"study": study.name, "trials": trials})
    for name in getattr(study, "unpaired", []):
        logger.warning(
            f"{study.name}: {name!r} is in no pair of `differences`. One is added for it."
        )


def finished_studies(wildcards):
    finished = [name for name in STUDIES if Path(f"results/{name}/provenance.json").exists()]
    if not finished:
        raise WorkflowError("No study has finished. Run `make` first.")
    return [path for name in finished for path in study_files(name, optional=True)(wildcards)]


def users_method_digests(wildcards):
    """The digests of the modules of each method that is not ours."""
    study = STUDIES[wildcards.study]
    methods = study.methods if isinstance(study, MethodStudy) and workflow.is_main_process else {}
    own = {
        name: m["estimator"]
        for name, m in methods.items()
        if not m["estimator"].startswith("bagwise.")
    }
    if own:
        from studies.jobs.code import users_digests
    return {name: users_digests(estimator) for name, estimator in own.items()}

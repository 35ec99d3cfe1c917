"""Two savings in a local run, for which Snakemake has no documented interface.

If a later Snakemake lacks a name that is used here, the run goes on without that saving.
"""

from contextlib import suppress
from typing import Any

from bagwise._support.memory import available_bytes


def is_on_cluster(workflow: Any) -> bool:
    """Snakemake knows it once it plans the jobs. In doubt, a job asks for a cluster's memory."""
    return getattr(workflow, "non_local_exec", True)


def limit_memory(workflow: Any) -> None:
    """Start no more jobs than fit in the free memory, unless the user has set a limit."""
    with suppress(AttributeError):
        has_limit = {"mem", "mem_mb"} & set(workflow.global_resources.keys())
        if not has_limit and not workflow.non_local_exec_or_dryrun:
            workflow.register_resource("mem_mb", available_bytes() // 10**6)


def drop_rate_limit(workflow: Any) -> None:
    """The limit on submissions is for clusters.

    It sets a timer for every job that ever finished, and each timer has the settings of all waiting
    jobs worked out again.
    """
    with suppress(AttributeError):
        if not is_on_cluster(workflow):
            workflow.scheduler.job_rate_limiter = None

"""The run as a whole: its lock, its memory and what it shows."""

import os

from bagwise._support.memory import available_bytes
from studies.jobs import locks

DISPLAY = None

if workflow.is_main_process:
    for host in locks.clear_stale_lock():
        logger.warning(f"A run on {host} holds a lock here. If it is dead, use `snakemake --unlock`.")
    if not ON_CLUSTER and not {"mem", "mem_mb"} & set(workflow.global_resources.keys()):
        workflow.register_resource("mem_mb", available_bytes() // 10**6)
    if os.environ.get("BAGWISE_PROGRESS") == "1":
        from studies.jobs.progress import Display

        DISPLAY = Display(workflow, ASKED_FOR)


onstart:
    locks.mark_run()
    # The limit on submissions is for clusters. It sets a timer for every job that ever finished,
    # and each timer has the settings of all waiting jobs worked out again.
    if not ON_CLUSTER:
        workflow.scheduler.job_rate_limiter = None
    if DISPLAY:
        DISPLAY.start()


onsuccess:
    if DISPLAY:
        DISPLAY.stop(succeeded=True)


onerror:
    if DISPLAY:
        DISPLAY.stop(succeeded=False)

# The run as a whole: its lock and its scheduling.

from studies.jobs import locks

if workflow.is_main_process:
    for host in locks.clear_stale_lock():
        logger.warning(
            f"A run on {host} holds a lock here. If it is dead, use `snakemake --unlock`."
        )


onstart:
    locks.mark_run()
    scheduling.drop_rate_limit(workflow)

"""`snakemake --logger bagwise`: a progress bar and then the results, in place of the job log.

Snakemake finds a logger plugin by its package's name. Its own log file still gets everything.
"""

import logging
import time
from typing import Any

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

from snakemake_logger_plugin_bagwise.closing import closing_text
from snakemake_logger_plugin_bagwise.progress import Progress

__all__ = ["LogHandler"]

SECONDS_BETWEEN_LINES = 30  # where there is no terminal to draw a bar on


class LogHandler(LogHandlerBase):
    """While jobs run, it shows only warnings and errors. Before that it shows every record."""

    writes_to_stream = True
    writes_to_file = False
    has_filter = False
    has_formatter = False
    needs_rulegraph = False

    def __post_init__(self) -> None:
        from rich import console, progress  # every run of Snakemake imports this module

        self.console = console.Console(stderr=not self.common_settings.stdout)
        columns = ("{task.description}", progress.BarColumn(), progress.TimeElapsedColumn())
        self.bar = progress.Progress(*columns, console=self.console, refresh_per_second=1)
        self.task = self.bar.add_task("")
        self.progress = Progress()
        self.studies: list[str] = []
        self.running = self.finished = self.failed = False
        self.last_line = time.time()

    def emit(self, record: logging.LogRecord) -> None:
        self.failed |= record.levelno >= logging.ERROR
        if not self.common_settings.dryrun:
            self._follow(record)
        if not self.running or record.levelno >= logging.WARNING or self._is_log_path(record):
            self.console.out(self.format(record), highlight=False)

    def close(self) -> None:
        self.bar.live.stop()
        if self.finished and not self.failed:
            print(closing_text(self.studies), flush=True)
        self.finished = False  # Python closes every handler again as it exits
        super().close()

    def _follow(self, record: Any) -> None:
        event = getattr(record, "event", None)
        if hasattr(record, "study"):  # from `study_files` in workflow/rules/common.smk
            self.studies.append(record.study)
            self.progress.expect(record.trials)
        elif event == LogEvent.RUN_INFO and not self.running:
            self.running = True
            self.progress.total = record.stats["total"]
        elif event == LogEvent.JOB_INFO:
            kind = (record.rule_name, record.wildcards.get("method"))
            minutes = record.resources.get("runtime", 0)
            self.progress.start(record.jobid, kind, record.output, minutes, record.created)
            self._show()
        elif event == LogEvent.JOB_FINISHED:
            self.progress.end(record.job_id, record.created)
        elif event == LogEvent.PROGRESS:
            self.progress.done, self.progress.total = record.done, record.total
            self.finished = record.done == record.total
            self._show()
        elif record.getMessage().startswith("Nothing to be done"):
            self.running = self.finished = True

    def _is_log_path(self, record: logging.LogRecord) -> bool:
        """After a failure, Snakemake says where its complete log is."""
        return self.failed and record.getMessage().startswith("Complete log")

    def _show(self) -> None:
        now = time.time()
        text = self.progress.text(now)
        self.bar.update(self.task, description=text, completed=self.progress.fraction, total=1)
        if self.console.is_interactive:
            self.bar.start()
            self.bar.refresh()
        elif now - self.last_line > SECONDS_BETWEEN_LINES:
            self.last_line = now
            self.console.out(text, highlight=False)

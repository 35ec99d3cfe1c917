"""What `make` shows in place of Snakemake's account of each job: progress, and then the results."""

import atexit
import logging
import sys
import time
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TimeElapsedColumn

from studies.jobs.launch import LEAST_MINUTES

SECONDS_BETWEEN_LINES = 30  # where there is no terminal to draw a bar on


@dataclass
class Work:
    """A job. Those of one kind take time in proportion to their size."""

    kind: Hashable
    size: float
    start: float | None = None
    end: float | None = None


def seconds_left(jobs: Sequence[Work], now: float, at_once: int) -> float | None:
    """By the pace of each kind's finished jobs, or of all. None until one has finished."""
    seconds, sizes = defaultdict[Hashable, float](float), defaultdict[Hashable, float](float)
    for job in jobs:
        if job.start is not None and job.end is not None:
            for kind in (job.kind, None):
                seconds[kind] += job.end - job.start
                sizes[kind] += job.size
    if not sizes:
        return None
    pace = {kind: seconds[kind] / size for kind, size in sizes.items()}
    waiting = [(job, 0 if job.start is None else now - job.start) for job in jobs if not job.end]
    for job, spent in waiting:  # a kind is at least as slow as its running jobs show
        pace[job.kind] = max(pace.get(job.kind, pace[None]), spent / job.size)
    left = [pace[job.kind] * job.size - spent for job, spent in waiting]
    return max([sum(left) / at_once, *left])


class Display(logging.Filter):
    """It filters Snakemake's log on the screen. Warnings and errors pass; the file gets all."""

    def __init__(self, workflow: Any, studies: Sequence[str]) -> None:
        """`studies` are those asked for, which are known once the jobs are planned."""
        self.workflow, self.studies = workflow, studies
        self.jobs: dict[Any, Work] = {}
        self.at_once, self.last_line, self.hiding = 1, time.monotonic(), False
        columns = ("{task.description}", BarColumn(), TimeElapsedColumn())
        self.bar = Progress(*columns, console=Console(stderr=True), refresh_per_second=1)
        self.task = self.bar.add_task("")
        handlers = logging.getLogger("snakemake.logging").handlers
        self.screens = [h for h in handlers if h.name == "DefaultStreamHandler"]
        for screen in self.screens:
            screen.addFilter(self)

    def start(self) -> None:
        self.hiding = True
        if self.bar.console.is_interactive:
            self.bar.start()
            atexit.register(self.bar.live.stop)  # it gives the cursor back, even after a crash
        self._follow_stderr()

    def stop(self, *, succeeded: bool) -> None:
        self.bar.live.stop()
        self._follow_stderr()
        self.hiding = succeeded  # after a failure, Snakemake says where its log is
        if succeeded:
            print(closing_text(self.studies), flush=True)

    def filter(self, record: logging.LogRecord) -> bool:
        if str(record.msg).startswith("Nothing to be done") and not self.workflow.dryrun:
            print(closing_text(self.studies), flush=True)
        if self.hiding and getattr(record, "event", None) in ("job_started", "progress"):
            self._update(time.monotonic())
        return not self.hiding or record.levelno >= logging.WARNING

    def _follow_stderr(self) -> None:
        """While the bar is drawn, rich puts what is written there above it."""
        for screen in self.screens:
            screen.stream = sys.stderr  # type: ignore[attr-defined]

    def _update(self, now: float) -> None:
        running, unfinished = self.workflow.scheduler.running, set(self.workflow.dag.needrun_jobs())
        for job in unfinished - self.jobs.keys():  # a checkpoint adds some
            size = max(job.resources.get("runtime", 0) - LEAST_MINUTES, 0.5)
            self.jobs[job] = Work((job.rule.name, job.wildcards.get("method")), size)
        for job, work in list(self.jobs.items()):
            if job in running:
                work.start = work.start or now
            elif job not in unfinished and work.start:
                work.end = work.end or now
            elif job not in unfinished:  # a checkpoint had it planned anew
                del self.jobs[job]
        self.at_once = max(self.at_once, len(running))
        jobs = list(self.jobs.values())
        done = [job for job in jobs if job.end]
        text = f"{len(done)} of {len(jobs)} jobs done"
        # The downloads come first, and say nothing of the fits' pace.
        fits = [work for job, work in self.jobs.items() if not job.rule.name.endswith("fetch")]
        if len(done) < len(jobs) and (left := seconds_left(fits, now, self.at_once)) is not None:
            text += f", about {left / 60:.0f} min left" if left > 45 else ", under a minute left"
        completed, total = (sum(job.size for job in some) for some in (done, jobs))
        self.bar.update(self.task, description=text, completed=completed, total=total)
        if not self.bar.live.is_started and now - self.last_line > SECONDS_BETWEEN_LINES:
            self.last_line = now
            print(text, file=sys.stderr)


def closing_text(studies: Sequence[str]) -> str:
    """A single study's table, and where each study's files are."""
    parts = []
    for study in dict.fromkeys(studies):
        folder = Path("results", study)
        if len(set(studies)) == 1 and (folder / "table.md").exists():
            parts.append((folder / "table.md").read_text(encoding="utf-8"))
        if study == "table_s1":
            comparison = (folder / "comparison.md").read_text(encoding="utf-8")
            parts += comparison.removeprefix("# ").split("\n\n")[:3]  # not the list of all cells
        plots = ", ".join(sorted(path.name for path in folder.glob("*.png")))
        parts.append(f"The tables and plots are in {folder.resolve()}: {plots}")
    return "".join(f"\n{part.strip()}\n" for part in parts)

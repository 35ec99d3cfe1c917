"""How much of a run is done, and how long the rest will take."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

SPARE_MINUTES = 5  # of each job's `runtime`; the rest grows with its work
LEAST_SIZE = 0.5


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


class Progress:
    """Snakemake describes a job as it starts, and the workflow announces the trials beforehand."""

    def __init__(self) -> None:
        self.done = self.total = 0
        self.at_once = 1
        self.started: dict[int, Work] = {}  # by job id
        self.expected: dict[str, Work] = {}  # by output file

    def expect(self, trials: Mapping[str, tuple[str, int]]) -> None:
        """`trials` has the method and the `runtime` of the job that will write each file."""
        for file, (method, minutes) in trials.items():
            self.expected[file] = Work(("trials", method), _size(minutes))

    def start(
        self, job: int, kind: Hashable, files: Sequence[str], minutes: int, now: float
    ) -> None:
        for file in files:
            self.expected.pop(file, None)
        self.started[job] = Work(kind, _size(minutes), start=now)
        self.at_once = max(self.at_once, sum(not work.end for work in self.started.values()))

    def end(self, job: int, now: float) -> None:
        if job in self.started:
            self.started[job].end = now

    @property
    def jobs(self) -> list[Work]:
        """A job of which nothing is known yet counts as a short one."""
        known = [*self.started.values(), *self.expected.values()]
        return known + [Work("unknown", LEAST_SIZE)] * (self.total - len(known))

    @property
    def fraction(self) -> float:
        return sum(work.size for work in self.jobs if work.end) / sum(
            work.size for work in self.jobs
        )

    def text(self, now: float) -> str:
        """The time left waits for a trial to end, since other jobs say nothing of their pace."""
        text = f"{self.done} of {self.total} jobs done"
        timed = [work for work in self.jobs if not work.end or _is_trial(work)]
        left = seconds_left(timed, now, self.at_once)
        if left is None or self.done == self.total:
            return text
        return text + (
            f", about {left / 60:.0f} min left" if left > 45 else ", under a minute left"
        )


def _is_trial(work: Work) -> bool:
    return isinstance(work.kind, tuple) and work.kind[0] == "trials"


def _size(minutes: int) -> float:
    return max(minutes - SPARE_MINUTES, LEAST_SIZE)

import subprocess
import sys

from workspace import ROOT

JOB = """
from studies.jobs.numba_cache import private_numba_cache
with private_numba_cache():
    import numpy as np
    from bagwise.solvers.lbfgs import _subtract
    target = np.ones((2, 3), dtype="{dtype}")
    _subtract(target, 0.25, target.copy())
    print(target.sum(), len(_subtract.stats.cache_misses))
"""


def test_jobs_that_start_at_once_leave_a_cache_that_works(tmp_path, monkeypatch):
    """They compile different signatures of one function, which is what corrupts a plain cache."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "workflow"))

    def run(*dtypes):
        jobs = [
            subprocess.Popen(
                [sys.executable, "-c", JOB.format(dtype=dtype)], stdout=subprocess.PIPE
            )
            for dtype in dtypes
        ]
        return [job.communicate()[0].decode().split() for job in jobs]

    assert {total for total, _ in run("f4", "f8", "f4", "f8")} == {"4.5"}
    published = {path: path.read_bytes() for path in tmp_path.rglob("*.nb?")}
    run("f4", "f8")
    assert run("f4", "f8") == [["4.5", "0"]] * 2
    assert published
    assert all(path.read_bytes() == content for path, content in published.items())

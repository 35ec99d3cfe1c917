"""Compiled code is kept where it can be, and nothing depends on its being there."""

import errno
import os
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import numba
import numpy as np
import pytest

from bagwise.solvers import compiled

MODULE = """
from bagwise.solvers.compiled import compiled
{imports}

@compiled
def f(x):
    return {value}
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def fresh(tmp_path, cache, monkeypatch):
    """Import a module as a new process would, and give its compiled function."""
    monkeypatch.syspath_prepend(tmp_path)

    def imported(name="loops", value="2 * x", imports=""):
        (path := tmp_path / f"{name}.py").write_text(MODULE.format(value=value, imports=imports))
        module = ModuleType(name)
        monkeypatch.setitem(sys.modules, name, module)
        exec(compile(path.read_text(), path, "exec"), vars(module))
        return module.f

    return imported


def result_and_compilations(function, argument=3):
    return function(argument), len(function.stats.cache_misses)


def test_each_signature_is_compiled_once(fresh):
    for compilations in (1, 0):
        for argument, double in [(3, 6), (0.25, 0.5), (np.float32(0.75), 1.5)]:
            assert result_and_compilations(fresh(), argument) == (double, compilations)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[::-1],
        lambda content: content[:600] + bytes(64) + content[664:],  # still a valid pickle
    ],
    ids=["empty", "cut off", "garbled", "machine code zeroed"],
)
def test_damaged_code_is_compiled_again_and_replaced(fresh, cache, damage):
    fresh()(3)
    (path,) = cache.rglob("*.nb?")
    path.write_bytes(damage(path.read_bytes()))
    assert result_and_compilations(fresh()) == (6, 1)
    assert result_and_compilations(fresh()) == (6, 0)


def test_a_change_to_an_imported_loop_reaches_its_callers(fresh):
    for factor in (2, 5):
        fresh("inner", f"{factor} * x")
        assert fresh("outer", "g(x) + 1", "from inner import f as g")(3) == 3 * factor + 1


def test_it_runs_where_no_folder_can_be_written(fresh, cache, tmp_path, monkeypatch):
    for path in (cache, tmp_path / "__pycache__", tmp_path / "home"):
        path.touch()  # a file in a folder's place stops even root
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    function = fresh()
    assert function(3) == 6
    assert function.stats.cache_path is None


def test_it_runs_on_a_full_disk(fresh, cache, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", refuse)
    assert fresh()(3) == 6
    assert not [path for path in cache.rglob("*") if path.is_file()]


def test_processes_that_start_at_once_leave_a_cache_that_works(fresh, cache, tmp_path):
    """They compile different signatures of one function, which is what corrupts Numba's index."""
    fresh()
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    jobs = [
        subprocess.Popen(
            [sys.executable, "-c", f"import loops; loops.f({argument})"],
            cwd=tmp_path,
            env=environment,
        )
        for argument in (3, 0.25, 3)
    ]
    assert [job.wait() for job in jobs] == [0, 0, 0]
    assert result_and_compilations(fresh(), 3) == (6, 0)
    assert result_and_compilations(fresh(), 0.25) == (0.5, 0)


@pytest.mark.parametrize("name", ["caching.FunctionCache", "serialize.dumps"])
def test_a_numba_without_a_private_name_costs_only_the_cache(tmp_path, name):
    (tmp_path / "loops.py").write_text(MODULE.format(value="2 * x", imports=""))
    module, _, attribute = name.partition(".")
    program = (
        f"import numba.core.{module} as m; kept = m.{attribute}; del m.{attribute}; import loops; "
        f"m.{attribute} = kept; print(loops.f(3))"  # Numba itself still needs it
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    printed = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment
    )
    assert printed.strip() == b"6"
    assert not list(tmp_path.rglob("*.nbc"))


def test_a_numba_that_always_counts_references_gives_the_same_result(monkeypatch):
    def double(values):
        for place in range(len(values)):
            values[place] *= 2

    monkeypatch.setattr(compiled, "compiled", lambda loop, **options: numba.njit(loop, **options))
    counted, uncounted = np.arange(3), np.arange(3)
    (loop := compiled.in_place(double))(uncounted)
    assert loop.targetoptions["_nrt"] is False
    monkeypatch.delattr(numba.core.cpu.CPUTargetOptions.__base__, "_nrt")
    (loop := compiled.in_place(double))(counted)
    assert "_nrt" not in loop.targetoptions
    assert counted.tolist() == uncounted.tolist() == [0, 2, 4]

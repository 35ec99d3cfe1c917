import sys

import pytest

from bagwise import CountLikelihood
from bagwise.cli.messages import reporting_problems
from bagwise.functions.boosting import Trees

REFUSAL = "Library not loaded: @rpath/libomp.dylib"


@pytest.fixture(autouse=True)
def no_openmp(tmp_path, monkeypatch):
    """A LightGBM that fails as ctypes does when a library that it links to is missing."""
    (tmp_path / "lightgbm.py").write_text(f"raise OSError({REFUSAL!r})")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)


def test_a_fit_without_openmp_names_the_cure_and_the_cause(bagged):
    with pytest.raises(ImportError, match=f"brew install libomp.*{REFUSAL}"):
        CountLikelihood(learner="boost", n_trees=2).fit(*bagged.data)


def test_a_command_that_scores_without_openmp_ends_in_one_line(bagged, capsys):
    with pytest.raises(SystemExit, match="2"), reporting_problems():
        Trees("stored trees").scores(bagged.X, bagged.X[:, :0])
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("Error: The learner 'boost' needs LightGBM")

import os
from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
from hypothesis import settings

from bagwise.functions import boosting

os.environ["BAGWISE_SOURCES"] = "folder,package"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The workflow runs go first, so that no process is left with one at the end."""
    items.sort(key=lambda item: "workspace" not in getattr(item, "fixturenames", ()))


@pytest.fixture(autouse=True)
def skip_trees_without_libomp(monkeypatch):
    """LightGBM's wheels do not bring OpenMP, which macOS lacks. A test that needs it is skipped."""
    if not lightgbm_loads():
        monkeypatch.setattr(boosting, "_lightgbm", lambda: pytest.skip("LightGBM needs libomp"))


@cache
def lightgbm_loads():
    try:
        import lightgbm  # noqa: F401
    except OSError:
        return False
    return True


@dataclass
class Bagged:
    X: np.ndarray
    y: np.ndarray
    bags: np.ndarray
    labels: np.ndarray

    @property
    def data(self):
        return self.X, self.y, self.bags


def make_bags(sizes, seed=0, shift=1.5, columns=3):
    """Bags of two Gaussian classes, with shares spread over 0.1 to 0.9, and the rows shuffled."""
    random = np.random.default_rng(seed)
    bags = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    expected = random.permutation(np.linspace(0.1, 0.9, len(sizes)))
    labels = (random.random(len(bags)) < expected[bags]).astype(int)
    X = random.normal(size=(len(bags), columns)) + shift * labels[:, None]
    return Bagged(X, (np.bincount(bags, labels) / sizes)[bags], bags, labels)


@pytest.fixture
def bagged():
    return make_bags([30, 12, 25, 1, 18, 40, 22, 9, 15, 28, 20])


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    """Work in an empty folder."""
    monkeypatch.chdir(tmp_path)

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from bagwise._support import memory
from bagwise.functions.kernels import EXPONENTIAL, GAUSSIAN, TILE

GAMMAS = [1.0, 0.01]
KERNELS = pytest.mark.parametrize(
    ("kernel", "metric"), [(GAUSSIAN, "sqeuclidean"), (EXPONENTIAL, "euclidean")]
)


@pytest.fixture(params=["dense", "mostly one-hot"])
def rows(request):
    """Over two tiles of rows, far from the origin, with duplicates."""
    random = np.random.default_rng(0)
    rows = random.normal(size=(2 * TILE + 7, 4)) + 1e6
    if request.param != "dense":
        rows = np.column_stack([rows, np.eye(40)[random.integers(40, size=len(rows))] - 0.3])
    rows[-3:] = rows[:3]
    return rows


@KERNELS
def test_matrices(kernel, metric, rows):
    for gamma, matrix in zip(GAMMAS, kernel.matrices(rows, GAMMAS), strict=True):
        np.testing.assert_allclose(matrix, np.exp(-gamma * cdist(rows, rows, metric)), atol=3e-7)
        assert (matrix == matrix.T).all()
        assert (matrix.diagonal() == 1).all()


@KERNELS
def test_products(kernel, metric, rows):
    centres = rows[: TILE + 5]
    coefs = np.random.default_rng(1).normal(size=(2, len(centres), 3))
    products = kernel.products(rows, centres, GAMMAS, coefs)
    for gamma, coef, product in zip(GAMMAS, coefs, products, strict=True):
        expected = np.exp(-gamma * cdist(rows, centres, metric)) @ coef
        np.testing.assert_allclose(product, expected, atol=1e-5)


@KERNELS
def test_between(kernel, metric, rows):
    centres = rows[: TILE + 5]
    expected = np.exp(-0.1 * cdist(rows, centres, metric))
    np.testing.assert_allclose(kernel.between(rows, centres, 0.1), expected, atol=3e-7)


@KERNELS
def test_group_means(kernel, metric, rows):
    groups = np.random.default_rng(1).choice(4, len(rows), p=[0.7, 0.01, 0.09, 0.2])
    averaging = np.eye(4)[groups] / np.bincount(groups)
    for gamma, means in zip(GAMMAS, kernel.group_means(rows, groups, GAMMAS), strict=True):
        expected = averaging.T @ np.exp(-gamma * cdist(rows, rows, metric)) @ averaging
        np.testing.assert_allclose(means, expected, atol=3e-7)


def test_products_of_a_large_model_keep_five_digits(rows):
    coef = np.eye(len(rows))
    (product,) = GAUSSIAN.products(rows, rows, [1.0], [coef])
    np.testing.assert_allclose(product, np.exp(-cdist(rows, rows, "sqeuclidean")), atol=1e-5)


def test_a_kernel_too_large_is_refused_before_it_is_allocated():
    with pytest.raises(MemoryError, match=r"3,000,000 rows needs 36,000\.0 GB"):
        next(GAUSSIAN.matrices(np.zeros((3_000_000, 1)), [1.0]))


@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/job", "memory/job/memory.limit_in_bytes")],
)
def test_a_control_group_limits_the_free_memory(tmp_path, line, file):
    (tmp_path / "cgroup").write_text(line)
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("max\n")
    assert memory.available_bytes(tmp_path / "cgroup", tmp_path) > 1000
    (tmp_path / file).write_text("1000\n")
    assert memory.available_bytes(tmp_path / "cgroup", tmp_path) == 0

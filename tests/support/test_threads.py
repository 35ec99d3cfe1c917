import threading

import numpy as np
import pytest
from scipy.special import expit
from threadpoolctl import ThreadpoolController, threadpool_limits

from bagwise import CountLikelihood
from bagwise._support import threads
from bagwise._support.progress import reporting
from bagwise.functions.blended_kernel import BlendedKernel
from bagwise.solvers import thin

LONGER = 2 * threads.LONG + 7


@pytest.fixture(params=["as here", "as with Accelerate"])
def blas(request, monkeypatch):
    if request.param == "as with Accelerate":
        others = ThreadpoolController().select(user_api="openmp")
        monkeypatch.setattr(threads, "ThreadpoolController", lambda: others)
    threads._pools.cache_clear()
    yield
    threads._pools.cache_clear()


@pytest.mark.usefixtures("blas")
@pytest.mark.parametrize(
    ("limit", "n_rows", "here"), [(1, LONGER, True), (2, threads.LONG, True), (2, LONGER, False)]
)
def test_only_long_work_gets_threads_and_only_if_blas_may_have_them(limit, n_rows, here):
    with threadpool_limits(limit):
        workers = threads.shared(lambda _: threading.current_thread(), range(4), n_rows)
    assert [worker is threading.current_thread() for worker in workers] == [here] * 4


def test_results_and_progress_come_in_order():
    told = []
    with threadpool_limits(2), reporting(lambda *news: told.append(news)):
        assert threads.shared(lambda item: -item, range(3), LONGER, "Work") == [0, -1, -2]
    assert told == [("Work", done, 3) for done in range(4)]


def test_products_in_pieces_are_numpys():
    random = np.random.default_rng(0)
    matrix, short, long = (random.normal(size=size) for size in [(LONGER, 5), (3, 5), (3, LONGER)])
    with threadpool_limits(2):
        np.testing.assert_allclose(thin.times(matrix, short), short @ matrix.T, atol=1e-12)
        np.testing.assert_allclose(thin.transposed_times(matrix, long), long @ matrix, atol=1e-9)


def test_features_in_pieces_are_the_kernels():
    rows = np.random.default_rng(0).normal(size=(LONGER, 3))
    kernel, features = (
        BlendedKernel.on(rows[:20], gamma=0.2, additive_variance=0.25),
        np.empty((LONGER, 1), np.float32),
    )
    basis, centre, _ = kernel.components(1)
    with threadpool_limits(2):
        kernel.project(rows, basis, centre, features)
    np.testing.assert_allclose(features[:, 0], kernel.scores(rows, basis[:, 0]) - centre, atol=1e-4)


def test_a_long_fit_finds_the_truth_and_is_the_same_with_one_thread_and_two():
    random, bags = np.random.default_rng(0), np.arange(LONGER) % 2000
    X = random.normal(size=(LONGER, 3)) + random.normal(size=(2000, 3))[bags]
    shares = np.bincount(bags, random.logistic(size=LONGER) < X[:, 0]) / np.bincount(bags)
    found = []
    for limit in (1, 2):
        with threadpool_limits(limit):
            model = CountLikelihood(learner="linear").fit(X, shares[bags], bags)
        found.append(model.predict_proba(X)[:, 1])
    np.testing.assert_allclose(*found, atol=1e-6)
    assert np.abs(found[1] - expit(X[:, 0])).mean() < 0.01

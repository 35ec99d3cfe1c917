"""`count_loss` beside the NumPy likelihood, finite differences and closed forms."""

import pytest
import torch
from batches import counts_of, make_batch, value_and_gradient
from scipy.stats import multinomial
from torch.testing import assert_close

from bagwise.bags import Observations
from bagwise.objectives.counts import Counts, contrasts
from bagwise.torch import count, count_loss

UNEQUAL = [1, 2, 5, 16, 40, 200]


def in_numpy(logits, counts, bags):
    """The value and the gradient, from the compiled solver, which works on K − 1 contrasts."""
    shares = (counts / counts.sum(dim=1, keepdim=True))[bags].numpy()
    to_scores = 2 * contrasts(logits.shape[1]).T
    fit = Counts(Observations.from_rows(shares, bags.numpy()))(logits.double().numpy() @ to_scores)
    return torch.tensor(fit.losses.mean()), torch.tensor(fit.gradient @ to_scores.T / len(counts))


def fractional(counts, seed=0):
    noisy = counts * (0.5 + torch.rand(counts.shape, generator=torch.Generator().manual_seed(seed)))
    return noisy * (counts.sum(dim=1) / noisy.sum(dim=1))[:, None]


@pytest.mark.parametrize("sizes", [[16] * 4, [64], UNEQUAL], ids=["equal", "one", "unequal"])
@pytest.mark.parametrize("n_classes", [2, 3, 10, 40])
@pytest.mark.parametrize("scale", [0, 1, 5, 25])
@pytest.mark.parametrize("whole", [True, False], ids=["whole", "fractional"])
def test_it_is_the_numpy_likelihood(sizes, n_classes, scale, whole):
    logits, counts, bags = make_batch(sizes, n_classes, scale)
    batch = logits, counts if whole else fractional(counts), bags
    assert_close(value_and_gradient(count_loss, *batch), in_numpy(*batch), rtol=1e-9, atol=1e-8)


@pytest.mark.parametrize("sizes", [[1, 1], [1, 3, 8, 8]])
@pytest.mark.parametrize("scale", [1, 25])
def test_bags_that_lack_most_classes_have_the_numpy_likelihood_too(sizes, scale):
    batch = make_batch(sizes, 100, scale)
    assert_close(value_and_gradient(count_loss, *batch), in_numpy(*batch), rtol=1e-9, atol=1e-8)


@pytest.mark.parametrize("n_classes", [2, 5, 12])
@pytest.mark.parametrize("scale", [1, 5])
@pytest.mark.parametrize("whole", [True, False], ids=["whole", "fractional"])
def test_gradcheck(n_classes, scale, whole):
    logits, counts, bags = make_batch([1, 3, 6], n_classes, scale)
    counts = counts if whole else fractional(counts)
    assert torch.autograd.gradcheck(count_loss, (logits.requires_grad_(), counts, bags))


def test_in_bags_of_one_class_it_is_the_sum_of_the_cross_entropies():
    logits, _, bags = make_batch([1, 4, 9], 3)
    found = value_and_gradient(count_loss, logits, counts_of(bags, bags, 3), bags)
    summed = value_and_gradient(torch.nn.functional.cross_entropy, logits, bags, reduction="sum")
    assert_close(found, [part / 3 for part in summed])


def test_a_large_bag_of_like_rows_has_the_multinomial_probability():
    p, counts = torch.tensor([0.5, 0.3, 0.2], dtype=torch.float64), [9_800, 6_150, 4_050]
    found = count_loss(p.log().expand(20_000, 3), [counts], torch.zeros(20_000, dtype=int))
    assert found.item() == pytest.approx(-multinomial.logpmf(counts, 20_000, p.numpy()), abs=1e-3)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
@pytest.mark.parametrize("extreme", [False, True], ids=["usual", "±50"])
@pytest.mark.parametrize("n_classes", [2, 10])
def test_lower_precision_costs_only_its_rounding(dtype, extreme, n_classes):
    logits, counts, bags = make_batch(UNEQUAL, n_classes, 3)
    logits = (50 * logits.sign() if extreme else logits).to(dtype)
    value, gradient = value_and_gradient(count_loss, logits, counts, bags)
    expected_value, expected_gradient = in_numpy(logits, counts, bags)
    assert (value.dtype, gradient.dtype) == (torch.float32, dtype)
    assert_close(value.double(), expected_value, rtol=1e-5, atol=0)
    assert_close(gradient.double(), expected_gradient, rtol=torch.finfo(dtype).eps, atol=1e-4)


@pytest.mark.parametrize("size", [8, 50_000])
def test_certain_and_right_logits_cost_nothing(size):
    labels, bags = torch.arange(2 * size) % 3, torch.arange(2 * size) // size
    logits = 100 * torch.eye(4, dtype=torch.float64)[labels] - 50
    value, gradient = value_and_gradient(count_loss, logits, counts_of(labels, bags, 4), bags)
    assert abs(value) < 1e-6
    assert gradient.abs().max() < 1e-9


def test_a_class_that_is_masked_out_is_as_if_it_were_not_there():
    logits, counts, bags = make_batch(UNEQUAL, 3)
    pad = torch.nn.functional.pad
    masked = pad(logits, (0, 1), value=-torch.inf), pad(counts, (0, 1)), bags
    value, gradient = in_numpy(logits, counts, bags)
    assert_close(value_and_gradient(count_loss, *masked), (value, pad(gradient, (0, 1))))


def test_one_huge_bag_does_not_pad_the_small_ones_to_its_size():
    """That would be 20,001 × 100,000 × 2 doubles, or 32 GB."""
    batch = make_batch([100_000] + [1] * 20_000, 2)
    assert_close(value_and_gradient(count_loss, *batch), in_numpy(*batch))


@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_an_overflow_reaches_the_gradient_where_a_grad_scaler_looks_for_it(value):
    logits, counts, bags = make_batch([8, 8], 3)
    logits[0, 0] = value
    loss, gradient = value_and_gradient(count_loss, logits, counts, bags)
    assert loss.isnan()
    assert gradient.isnan().any()


def test_a_search_that_does_not_end_is_reported(monkeypatch):
    monkeypatch.setattr(count, "MAX_STEPS", 1)
    with pytest.warns(RuntimeWarning, match="inexact"):
        count_loss(*make_batch([30], 5, scale=25))


def test_a_second_derivative_is_refused():
    logits, counts, bags = make_batch([8], 3)
    loss = count_loss(logits.requires_grad_(), counts, bags)
    with pytest.raises(RuntimeError, match="no second derivative"):
        torch.autograd.grad(loss, logits, create_graph=True)

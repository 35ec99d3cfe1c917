"""DLLP, EasyLLP and LLPFC, each against the property that defines it."""

from itertools import product

import numpy as np
import pytest
import torch
from batches import counts_of, make_batch, value_and_gradient
from scipy.special import softmax
from scipy.stats import entropy
from torch.nn.functional import cross_entropy
from torch.testing import assert_close

from bagwise.torch import easy_llp_loss, llpfc_loss, proportion_loss

# Rows are of three kinds. This is each kind's probability of each class.
POSTERIORS = torch.tensor([[0.7, 0.2, 0.1], [0.1, 0.6, 0.3], [0.2, 0.1, 0.7]], dtype=torch.float64)


def test_dllp_is_the_divergence_of_the_mean_prediction_from_the_shares_plus_their_entropy():
    logits, counts, bags = make_batch([1, 3, 20], 4)
    means = [softmax(logits[bags == bag].numpy(), axis=1).mean(axis=0) for bag in range(3)]
    expected = entropy(counts.numpy(), means, axis=1) + entropy(counts.numpy(), axis=1)
    assert proportion_loss(logits, counts, bags).item() == pytest.approx(expected.mean())


@pytest.mark.parametrize("scale", [1, 50])
def test_dllp_in_bags_of_one_is_the_cross_entropy(scale):
    logits, counts, bags = make_batch([1] * 30, 4, scale)
    assert_close(
        value_and_gradient(proportion_loss, logits.float(), counts, bags),
        value_and_gradient(cross_entropy, logits.float(), counts.argmax(dim=1)[bags]),
    )


@pytest.mark.parametrize("size", [1, 2, 3])
def test_easy_llp_is_unbiased_over_every_possible_random_bag(size):
    joint = POSTERIORS * torch.tensor([[0.5], [0.25], [0.25]])
    logits, bags = make_batch([3], 3)[0], torch.zeros(size, dtype=int)
    mean = 0.0
    for rows in product(product(range(3), range(3)), repeat=size):
        kinds, labels = torch.tensor(rows).T
        loss = easy_llp_loss(logits[kinds], counts_of(labels, bags, 3), bags, joint.sum(dim=0))
        mean += joint[kinds, labels].prod() * loss
    assert_close(mean, -(joint * logits.log_softmax(dim=1)).sum())


def test_llpfc_is_forward_correction_with_the_groups_transition_matrix():
    logits, counts, bags = make_batch([6, 9, 20], 3, seed=1)
    bag_given_class = counts / counts.sum(dim=0)
    corrected = cross_entropy((logits.softmax(dim=1) @ bag_given_class.T).log(), bags)
    constant = entropy([6, 9, 20])  # of guessing a row's bag from the sizes alone
    assert_close(llpfc_loss(logits, counts, bags), corrected - constant)


def test_llpfc_is_least_at_the_true_posteriors_if_each_class_looks_alike_in_every_bag():
    kind_given_class = torch.tensor([[7, 2, 1], [2, 5, 3], [1, 1, 8]])  # in tenths
    counts = 10 * torch.tensor([[3, 1, 0], [1, 4, 1], [1, 1, 2]])
    rows = torch.repeat_interleave((counts // 10 @ kind_given_class).flatten())
    bags, kinds = rows // 3, rows % 3
    joint = kind_given_class.T.double() * counts.sum(dim=0)
    logits = torch.zeros(3, 3, dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [logits], max_iter=200, tolerance_change=0, line_search_fn="strong_wolfe"
    )

    def closure():
        optimiser.zero_grad()
        loss = llpfc_loss(logits[kinds], counts, bags)
        loss.backward()
        return loss

    optimiser.step(closure)
    assert_close(logits.softmax(dim=1), joint / joint.sum(dim=1, keepdim=True), atol=1e-4, rtol=0)


@pytest.mark.parametrize("loss", [easy_llp_loss, llpfc_loss])
def test_a_prior_for_each_bag_keeps_groups_apart(loss):
    first, second = make_batch([5, 7], 3), make_batch([4, 8], 3, seed=1)
    logits, counts, bags = (torch.cat(pair) for pair in zip(first, second, strict=True))
    bags[12:] += 2
    prior = torch.stack([group[1].sum(dim=0) / 12 for group in (first, first, second, second)])
    assert_close(loss(logits, counts, bags, prior), (loss(*first) + loss(*second)) / 2)


@pytest.mark.parametrize("loss", [proportion_loss, easy_llp_loss, llpfc_loss])
def test_gradcheck_with_a_class_that_no_bag_has(loss):
    logits, counts, bags = make_batch([1, 2], 5)
    assert torch.autograd.gradcheck(loss, (logits.requires_grad_(), counts, bags))


@pytest.mark.parametrize("loss", [easy_llp_loss, llpfc_loss])
@pytest.mark.parametrize(
    ("prior", "message"),
    [
        (None, "The batch has one bag"),
        ([0.5, 0.5], r"must be \(3,\) or \(1, 3\)"),
        ([10, 20, 30], "add up to 1"),
        ([1.5, -0.25, -0.25], "0 or more"),
        ([np.nan, 0.5, 0.5], "0 or more"),
        ([0, 0.5, 0.5], "the share 0 to a class that a bag has"),
    ],
)
def test_a_wrong_prior_is_named(loss, prior, message):
    with pytest.raises(ValueError, match=message):
        loss(torch.zeros(3, 3), [[1, 1, 1]], [0, 0, 0], prior)

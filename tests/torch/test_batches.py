"""What all the losses take and refuse, and the sampler that makes their batches."""

import inspect

import numpy as np
import pytest
import torch
from batches import make_batch, value_and_gradient
from torch.testing import assert_close
from torch.utils.data import DataLoader, TensorDataset

import bagwise.torch
from bagwise.torch import BagBatchSampler, count_loss, easy_llp_loss, llpfc_loss, proportion_loss

EVERY_LOSS = pytest.mark.parametrize(
    "loss", [count_loss, proportion_loss, easy_llp_loss, llpfc_loss]
)
GOOD = {"logits": torch.zeros(4, 2), "counts": [[1, 2], [0, 1]], "bags": [0, 0, 0, 1]}
BAGS = torch.tensor([7, 3, 7, 9, 3, 7, 20, 5, 5])


def test_the_public_names_and_their_arguments():
    found = {name: getattr(bagwise.torch, name) for name in bagwise.torch.__all__}
    assert {name: " ".join(inspect.signature(f).parameters) for name, f in found.items()} == {
        "BagBatchSampler": "bags bags_per_batch shuffle generator",
        "count_loss": "logits counts bags",
        "easy_llp_loss": "logits counts bags prior",
        "llpfc_loss": "logits counts bags prior",
        "proportion_loss": "logits counts bags",
    }


@EVERY_LOSS
@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"counts": [[1, 2], [1, 1]]}, ValueError, "bag 1 add up to 2, but it has 1 rows. A batch"),
        ({"counts": [[0.25, 0.75], [0, 1]]}, ValueError, "If they are shares, multiply"),
        ({"counts": [[4, -1], [0, 1]]}, ValueError, r"counts\[0, 1\] is -1"),
        ({"counts": [[1, 2], [np.nan, 1]]}, ValueError, r"counts\[1, 0\] is nan"),
        ({"counts": [[1, np.inf], [0, 1]]}, ValueError, "add up to inf"),
        ({"counts": [[1, 2], [0, 1], [0, 0]]}, ValueError, "Bag 2 is empty"),
        ({"counts": [3, 1]}, ValueError, r"shape \(2,\), but must be bags × 2"),
        ({"counts": [[1, 1, 1], [0, 1, 0]]}, ValueError, "must be bags × 2"),
        ({"bags": [1, 1, 1, 2]}, ValueError, "from 1 to 2, but must number the 2 rows"),
        ({"bags": [0, 0, 0, -1]}, ValueError, "from -1 to 0"),
        ({"bags": [0, 0, 1]}, ValueError, r"must be \(4,\)"),
        ({"bags": [0.0, 0.0, 0.0, 1.0]}, TypeError, "must hold integers"),
        ({"logits": torch.zeros(4)}, ValueError, "must be rows × classes"),
        ({"logits": torch.zeros(4, 1)}, ValueError, "Two classes need two columns"),
        ({"logits": torch.zeros(0, 2)}, ValueError, "no rows"),
        ({"logits": torch.zeros(4, 2, dtype=int)}, TypeError, "not torch.int64"),
        ({"logits": np.zeros((4, 2))}, TypeError, "not ndarray"),
    ],
)
def test_bad_input_is_named(loss, change, error, message):
    with pytest.raises(error, match=message):
        loss(**GOOD | change)


def test_one_row_too_few_is_noticed_in_a_large_bag():
    logits, counts, bags = make_batch([10_000], 3)
    with pytest.raises(ValueError, match="add up to 10000, but it has 9999 rows"):
        count_loss(logits[1:], counts, bags[1:])


@EVERY_LOSS
def test_counts_from_rounded_shares_and_numpy_arrays_will_do(loss):
    logits, counts, bags = make_batch([3, 30, 70], 10)
    sizes = counts.sum(dim=1, keepdim=True)
    rounded = ((counts / sizes).round(decimals=4) * sizes).numpy()
    found = loss(logits, rounded, bags.numpy().astype(np.int16))
    assert_close(found, loss(logits, counts, bags), rtol=2e-3, atol=0)


@EVERY_LOSS
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_extreme_logits_under_autocast_give_what_double_precision_gives(loss, dtype):
    logits, counts, bags = make_batch([1, 2, 30], 4)
    logits = 50 * logits.sign()
    with torch.autocast("cpu"):
        value, gradient = value_and_gradient(loss, logits.to(dtype), counts, bags)
    expected_value, expected_gradient = value_and_gradient(loss, logits, counts, bags)
    assert_close(value, expected_value.float(), rtol=1e-4, atol=0)
    assert_close(gradient.double(), expected_gradient, rtol=torch.finfo(dtype).eps, atol=1e-4)


@EVERY_LOSS
def test_no_tensor_is_made_on_the_default_device(loss):
    """It stands in for a GPU, where the logits are not on the default device either."""
    batch = make_batch([1, 2, 30], 4)
    expected = value_and_gradient(loss, *batch)
    with torch.device("meta"):
        found = value_and_gradient(loss, *batch)
    assert_close(found, expected)


@EVERY_LOSS
def test_the_arguments_are_not_changed_and_no_gradient_is_needed(loss):
    batch = make_batch([4, 4], 3)
    with torch.inference_mode():
        value = loss(*batch)
    assert_close(value, value_and_gradient(loss, *batch)[0])
    assert_close(batch, make_batch([4, 4], 3), rtol=0, atol=0)


def test_a_loader_gives_every_row_once_and_in_whole_bags():
    sampler = BagBatchSampler(BAGS, 2)
    batches = list(DataLoader(TensorDataset(torch.arange(9), BAGS), batch_sampler=sampler))
    assert len(batches) == len(sampler) == 3
    assert [len(bags.unique()) for _, bags in batches] == [2, 2, 1]
    assert sorted(torch.cat([rows for rows, _ in batches]).tolist()) == list(range(9))
    for rows, bags in batches:
        assert len(rows) == torch.isin(BAGS, bags).sum()


def test_each_pass_has_a_new_order_that_the_generator_repeats():
    first, second = (
        BagBatchSampler(range(50), 5, generator=torch.Generator().manual_seed(0)) for _ in range(2)
    )
    passes = [list(first), list(first)]
    assert passes[0] != passes[1]
    assert passes == [list(second), list(second)]


def test_without_shuffling_bags_of_any_name_come_as_they_first_appear():
    assert list(BagBatchSampler(["b", "a", "b", "c"], 2, shuffle=False)) == [[0, 2, 1], [3]]


@pytest.mark.parametrize(
    ("bags", "bags_per_batch", "message"),
    [
        (BAGS, 0, "positive integer, not 0"),
        (BAGS, 2.5, "positive integer, not 2.5"),
        (BAGS.view(3, 3), 1, "one id a row"),
        ([1, np.nan], 1, "missing id"),
        ([], 1, "no rows"),
    ],
)
def test_the_sampler_names_bad_input(bags, bags_per_batch, message):
    with pytest.raises(ValueError, match=message):
        BagBatchSampler(bags, bags_per_batch)

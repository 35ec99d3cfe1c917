"""The published losses that the count likelihood is compared with."""

from typing import Any

import torch
from torch import Tensor

from bagwise.torch.batch import RELATIVE_MISS, Batch, checked_batch


def proportion_loss(logits: Tensor, counts: Any, bags: Any) -> Tensor:
    """DLLP: the cross-entropy of each bag's shares and its rows' mean probabilities.

    The result is the mean over bags. In bags of one row, it is the usual cross-entropy.
    """
    batch = checked_batch(logits, counts, bags)
    # In double precision, a probability underflows only if logits differ by over 700.
    probabilities = batch.logits.softmax(dim=1, dtype=torch.float64)
    expected = torch.zeros_like(batch.counts).index_add(0, batch.bags, probabilities)
    sizes = batch.sizes[:, None]
    log_means = (expected / sizes).clamp(min=torch.finfo(torch.float64).tiny).log()
    return -(batch.counts / sizes * log_means).sum(dim=1).mean().to(batch.logits.dtype)


def easy_llp_loss(logits: Tensor, counts: Any, bags: Any, prior: Any = None) -> Tensor:
    """EasyLLP (Busa-Fekete and others, 2023): for random bags, an unbiased estimate of the
    cross-entropy that the rows' labels would give.

    In a bag of n rows with the shares α, each row has the soft label n(α − π) + π. `prior` is π,
    the classes' shares in the whole training set. It defaults to their shares in the batch, which
    biases the estimate if the batch has few bags. The result is the mean over rows, and may be
    negative.
    """
    batch = checked_batch(logits, counts, bags)
    prior = _checked_prior(prior, batch)
    soft_labels = batch.sizes[:, None] * (batch.shares - prior) + prior
    return -(soft_labels[batch.bags] * batch.logits.log_softmax(dim=1)).sum(dim=1).mean()


def llpfc_loss(logits: Tensor, counts: Any, bags: Any, prior: Any = None) -> Tensor:
    """LLPFC (Zhang, Wang and Scott, 2022): a row's bag is a noisy label, with forward correction.

    Among a group of bags with the pooled shares π, a row with the probabilities p lies in a bag
    with the shares α with a probability proportional to Σ p α / π. The result is the mean over rows
    of minus the logarithm of that sum. `prior` is π: one vector, or one for each bag if the bags
    are in several groups. By default the batch is one group.
    """
    batch = checked_batch(logits, counts, bags)
    prior, shares = _checked_prior(prior, batch), batch.shares
    log_ratios = torch.where(shares > 0, (shares / prior).log(), -torch.inf)
    return -(batch.logits.log_softmax(dim=1) + log_ratios[batch.bags]).logsumexp(dim=1).mean()


def _checked_prior(prior: Any, batch: Batch) -> Tensor:
    n_bags, n_classes = batch.counts.shape
    if prior is None:
        if n_bags == 1:
            raise ValueError(
                "The batch has one bag, and this loss compares a bag with others. "
                "Give `prior`, the classes' shares in the training set."
            )
        return (batch.counts.sum(dim=0) / len(batch.bags)).to(batch.logits.dtype)
    prior = torch.as_tensor(prior, dtype=batch.logits.dtype, device=batch.logits.device)
    if prior.shape not in [(n_classes,), (n_bags, n_classes)]:
        raise ValueError(
            f"prior has the shape {tuple(prior.shape)}, "
            f"but must be ({n_classes},) or ({n_bags}, {n_classes})."
        )
    if not (prior.min() >= 0 and (prior.sum(dim=-1) - 1).abs().max() <= RELATIVE_MISS):
        raise ValueError("prior must hold shares that are 0 or more and add up to 1.")
    if ((prior == 0) & (batch.counts > 0)).any():
        raise ValueError("prior gives the share 0 to a class that a bag has.")
    return prior

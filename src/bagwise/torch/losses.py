"""The published losses that the count likelihood is compared with."""

from typing import Any

import torch
from torch import Tensor

from bagwise.torch.batch import RELATIVE_TOLERANCE, Batch, checked_batch


def proportion_loss(logits: Tensor, counts: Any, bags: Any) -> Tensor:
    """The proportion loss of DLLP (deep learning from label proportions).

    It is the cross-entropy between each bag's class shares and the mean of its rows' predicted
    probabilities. For bags of one row, it is the usual cross-entropy.

    Parameters
    ----------
    logits : Tensor of shape (n_rows, n_classes)
        The network's output, before any softmax. Two classes need two columns.
    counts : Tensor or array-like of shape (n_bags, n_classes)
        The number of rows of each class in each bag. A bag's counts must add up to its number of
        rows, and may be fractional.
    bags : Tensor or array-like of integers, of shape (n_rows,)
        Each row's bag, as a row index of `counts`.

    Returns
    -------
    Tensor
        A scalar: the mean loss over the bags.
    """
    batch = checked_batch(logits, counts, bags)
    # In double precision, a probability underflows only if logits differ by over 700.
    probabilities = batch.logits.softmax(dim=1, dtype=torch.float64)
    expected = torch.zeros_like(batch.counts).index_add(0, batch.bags, probabilities)
    sizes = batch.sizes[:, None]
    log_means = (expected / sizes).clamp(min=torch.finfo(torch.float64).tiny).log()
    return -(batch.counts / sizes * log_means).sum(dim=1).mean().to(batch.logits.dtype)


def easy_llp_loss(logits: Tensor, counts: Any, bags: Any, prior: Any = None) -> Tensor:
    """The loss of EasyLLP (Busa-Fekete and others, 2023).

    In a bag of n rows with the class shares α, each row gets the soft label n(α − π) + π, where π
    is the class prior. If the bags are random samples, the cross-entropy with these soft labels is
    an unbiased estimate of the cross-entropy with the true labels.

    Parameters
    ----------
    logits : Tensor of shape (n_rows, n_classes)
        The network's output, before any softmax. Two classes need two columns.
    counts : Tensor or array-like of shape (n_bags, n_classes)
        The number of rows of each class in each bag. A bag's counts must add up to its number of
        rows, and may be fractional.
    bags : Tensor or array-like of integers, of shape (n_rows,)
        Each row's bag, as a row index of `counts`.
    prior : Tensor or array-like of shape (n_classes,) or (n_bags, n_classes), optional
        π, the class shares in the whole training set. The default is the class shares in the batch,
        which biases the estimate if the batch has few bags, and is an error if it has only one.

    Returns
    -------
    Tensor
        A scalar: the mean loss over the rows. It may be negative.
    """
    batch = checked_batch(logits, counts, bags)
    prior = _checked_prior(prior, batch)
    soft_labels = batch.sizes[:, None] * (batch.shares - prior) + prior
    return -(soft_labels[batch.bags] * batch.logits.log_softmax(dim=1)).sum(dim=1).mean()


def llpfc_loss(logits: Tensor, counts: Any, bags: Any, prior: Any = None) -> Tensor:
    """The loss of LLPFC (Zhang, Wang and Scott, 2022), which is forward correction for label noise.

    A row's bag is treated as its noisy label. Within a group of bags whose pooled class shares are
    π, a row with the class probabilities p is in a bag with the shares α with a probability
    proportional to Σ p α / π, summed over the classes. The row's loss is minus the logarithm of
    that sum.

    Parameters
    ----------
    logits : Tensor of shape (n_rows, n_classes)
        The network's output, before any softmax. Two classes need two columns.
    counts : Tensor or array-like of shape (n_bags, n_classes)
        The number of rows of each class in each bag. A bag's counts must add up to its number of
        rows, and may be fractional.
    bags : Tensor or array-like of integers, of shape (n_rows,)
        Each row's bag, as a row index of `counts`.
    prior : Tensor or array-like of shape (n_classes,) or (n_bags, n_classes), optional
        π: one vector, or one for each bag if the bags are in several groups. By default the batch
        is one group, and must then have at least two bags.

    Returns
    -------
    Tensor
        A scalar: the mean loss over the rows.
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
    if not (prior.min() >= 0 and (prior.sum(dim=-1) - 1).abs().max() <= RELATIVE_TOLERANCE):
        raise ValueError("prior must hold shares that are 0 or more and add up to 1.")
    if ((prior == 0) & (batch.counts > 0)).any():
        raise ValueError("prior gives the share 0 to a class that a bag has.")
    return prior

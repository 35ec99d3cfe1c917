"""The saddlepoint approximation to the count likelihood, as in bagwise.objectives.counts.

A bag's tilt t is the shift of its rows' logits f that makes the expected counts equal to the
observed counts c (exponential tilting). Let q = softmax(f + t), let V = Σ (diag q − q qᵀ) be the
covariance of the counts under q, and write lse for log Σ exp. The bag's loss is

    Σ [lse(f) − lse(f + t)] + t · c  +  ¼ log det(I + a²V²)

The first two terms are the tilted loss. The last approximates minus the log-probability of c under
q. For large V it is the normal approximation, but unlike that it tends to 0 as V does. For a bag
in which m classes occur, a = 2π m^(−1/(m − 1)).

The computation is in double precision, and the tilts of all the bags are found together.
"""

import math
import warnings
from typing import Any, NamedTuple

import torch
from torch import Tensor

from bagwise.torch.batch import checked_batch

SCALING_STEPS = 8  # any number from 6 to 12 is about as fast, because they replace Newton steps
MAX_STEPS = 500  # of Newton's method; logits of ±50 that contradict the counts need up to about 40
RIDGE = 1e-13  # for each row in the bag; it keeps V invertible when all probabilities are 0 or 1


def count_loss(logits: Tensor, counts: Any, bags: Any) -> Tensor:
    """The negative log-likelihood of the bags' class counts.

    Each row's class is modelled as an independent draw from the softmax of its logits. The
    probability of a bag's counts is computed by the saddlepoint approximation that
    `CountLikelihood` fits, without a random effect for the bag. Bags may differ in size, and a
    class may be absent from a bag. The gradient of the approximation is exact, but there is no
    second derivative.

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
    logits, counts, bags, sizes = checked_batch(logits, counts, bags)
    most_present = int(counts.count_nonzero(dim=1).max())
    if 2 * most_present > counts.shape[1]:
        return _CountLoss.apply(logits, counts, bags, sizes)

    # The time grows with the cube of the number of classes, so each bag keeps only the classes with
    # its largest counts. The probability of its counts is the probability that every row has a kept
    # class, times the probability of the counts given that.
    kept_counts, kept = counts.topk(most_present, dim=1)
    kept_logits = logits.gather(1, kept[bags])
    log_all_kept = (kept_logits.logsumexp(dim=1) - logits.logsumexp(dim=1)).sum()
    return _CountLoss.apply(kept_logits, kept_counts, bags, sizes) - log_all_kept / len(counts)


class _CountLoss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, counts: Tensor, bags: Tensor, sizes: Tensor) -> Tensor:
        blocks = _Blocks(bags, sizes)
        log_p = blocks.pack(logits.double()).log_softmax(dim=1)
        tolerance = torch.finfo(logits.dtype).eps ** 0.75
        tilted = _tilt(log_p, counts[:, :, None], blocks, tolerance)
        log_determinants, covariance_gradient = _log_determinant(tilted.covariance, counts)
        if ctx.needs_input_grad[0]:
            determinant_gradient = _through_covariance(covariance_gradient, tilted, blocks)
            gradient = log_p.exp() - tilted.q + determinant_gradient
            ctx.save_for_backward(blocks.unpack(gradient).to(logits.dtype) / len(counts))
        return ((tilted.loss + log_determinants.sum()) / len(counts)).to(logits.dtype)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None, None]:
        if torch.is_grad_enabled():
            raise RuntimeError("count_loss has no second derivative: leave out create_graph=True.")
        return upstream * ctx.saved_tensors[0], None, None, None


class _Blocks:
    """The rows as a tensor of blocks × classes × width, for batched matrix products.

    The width is the bags' mean size. Each bag fills as many blocks as it needs, and the last is
    padded, so that padding at most doubles the rows, however unequal the bags are.
    """

    def __init__(self, bags: Tensor, sizes: Tensor) -> None:
        self.n_bags, self.width = len(sizes), -(-len(bags) // len(sizes))
        n_blocks = (sizes + self.width - 1) // self.width
        self.bag_of_block = torch.repeat_interleave(n_blocks)
        self.one_block_per_bag = len(self.bag_of_block) == self.n_bags
        padding = n_blocks * self.width - sizes
        sorted_bags, order = bags.sort(stable=True)
        positions = torch.arange(len(bags), device=bags.device)
        positions += (padding.cumsum(0) - padding).index_select(0, sorted_bags)
        self.positions = torch.empty_like(positions).scatter_(0, order, positions)
        self.is_row = self.pack(torch.ones_like(bags, dtype=torch.float64)[:, None])

    def pack(self, rows: Tensor) -> Tensor:
        padded = rows.new_zeros(len(self.bag_of_block) * self.width, rows.shape[1])
        padded.index_copy_(0, self.positions, rows)
        return padded.view(-1, self.width, rows.shape[1]).mT.contiguous()

    def unpack(self, blocks: Tensor) -> Tensor:
        return blocks.mT.flatten(0, 1).index_select(0, self.positions)

    def by_block(self, by_bag: Tensor) -> Tensor:
        """Each bag's value, repeated for each of its blocks."""
        if self.one_block_per_bag:
            return by_bag
        return by_bag.index_select(0, self.bag_of_block)

    def by_bag(self, by_block: Tensor) -> Tensor:
        """The sum over each bag's blocks."""
        if self.one_block_per_bag:
            return by_block
        sums = by_block.new_zeros(self.n_bags, *by_block.shape[1:])
        return sums.index_add_(0, self.bag_of_block, by_block)


class _Tilted(NamedTuple):
    loss: Tensor  # the tilted loss, summed over the bags
    q: Tensor  # in blocks, and 0 in the padding
    covariance: Tensor  # V, for each bag
    hessian: Tensor  # V, made invertible


def _tilt(log_p: Tensor, counts: Tensor, blocks: _Blocks, tolerance: float) -> _Tilted:
    """Find each bag's tilt by damped Newton steps. A class with the count 0 has the tilt −∞.

    The search ends when every expected count is within `tolerance` × the bag's size of its count.
    """
    sizes = counts.sum(dim=1, keepdim=True)
    shares, allowed, absent = counts / sizes, tolerance * sizes, counts == 0
    # V is singular, because q does not change if all classes are shifted alike, or if an absent one
    # is. Adding `regulariser` makes it invertible without changing the step in other directions.
    diagonal = torch.diag_embed((absent + RIDGE * sizes)[:, :, 0])
    regulariser = torch.baddbmm(diagonal, shares, shares.mT)
    tilt = _first_tilt(log_p, counts, blocks)
    for _ in range(MAX_STEPS):
        tilted_logits = log_p + blocks.by_block(tilt)
        q = tilted_logits.softmax(dim=1).mul_(blocks.is_row)
        products = blocks.by_bag(torch.bmm(q, q.mT))
        expected = products.sum(dim=2)
        covariance = torch.diag_embed(expected).sub_(products)
        residuals = counts - expected[:, :, None]
        if not (residuals.abs() > allowed).any():  # NaN also stops it, and makes the loss NaN
            break
        step = torch.linalg.solve_ex(covariance + regulariser, residuals).result
        tilt.addcmul_(step, _step_length(step))
    else:
        warnings.warn(
            f"count_loss is inexact: {MAX_STEPS} Newton steps did not find the tilt. "
            f"A row's logits differ by up to {-log_p.min():.3g}, so training may have diverged.",
            RuntimeWarning,
            stacklevel=1,
        )
    normalisers = tilted_logits.logsumexp(dim=1, keepdim=True) * blocks.is_row
    loss = (tilt.masked_fill(absent, 0) * counts).sum() - normalisers.sum()
    return _Tilted(loss, q, covariance, covariance + regulariser)


def _step_length(step: Tensor) -> Tensor:
    """The fraction of each bag's Newton step to take, which cannot overshoot for any logits."""
    span = (step.amax(dim=1, keepdim=True) - step.amin(dim=1, keepdim=True)).add_(RIDGE)
    return torch.where(span > 0.5, span.log1p() / span, 1)


def _first_tilt(log_p: Tensor, counts: Tensor, blocks: _Blocks) -> Tensor:
    """Starting values by iterative proportional fitting, whose steps cost less than Newton's."""
    p = log_p.clamp(min=-200).exp_()  # so that no sum below is 0
    factors = counts.sign()
    for _ in range(SCALING_STEPS):
        row_factors = blocks.is_row / torch.bmm(blocks.by_block(factors).mT, p)
        factors = counts / blocks.by_bag(torch.bmm(p, row_factors.mT))
    return factors.log()


def _log_determinant(covariance: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
    """Each bag's ¼ log det(I + a²V²), and its gradient with respect to V."""
    n_present = counts.count_nonzero(dim=1).clamp(min=2).double()  # with one class, V is 0
    a = (2 * math.pi * n_present ** (1 / (1 - n_present)))[:, None, None]
    scaled = a * covariance
    identity = torch.eye(counts.shape[1], dtype=counts.dtype, device=counts.device)
    factors, pivots, _ = torch.linalg.lu_factor_ex(torch.baddbmm(identity, scaled, scaled))
    value = factors.diagonal(dim1=1, dim2=2).abs().log().sum(dim=1) / 4
    return value, a / 2 * torch.linalg.lu_solve(factors, pivots, scaled)


def _through_covariance(covariance_gradient: Tensor, tilted: _Tilted, blocks: _Blocks) -> Tensor:
    """Backpropagate a gradient with respect to V to the logits.

    The tilt also depends on the logits, because it keeps the expected counts equal to the observed
    ones. By the implicit function theorem, one more linear solve gives that part of the gradient.
    """
    q = tilted.q

    def through_softmax(q_gradient: Tensor) -> Tensor:
        weighted = q * q_gradient
        return weighted.addcmul_(q, weighted.sum(dim=1, keepdim=True), value=-1)

    by_block = blocks.by_block(covariance_gradient)
    q_gradient = torch.baddbmm(by_block.diagonal(dim1=1, dim2=2)[:, :, None], by_block, q, alpha=-2)
    tilt_gradient = blocks.by_bag(through_softmax(q_gradient).sum(dim=2, keepdim=True))
    correction = torch.linalg.solve_ex(tilted.hessian, tilt_gradient).result
    return through_softmax(q_gradient - blocks.by_block(correction))

"""The smooth form of the count likelihood, as bagwise.objectives.counts defines it.

The tilt t is the shift of a bag's logits f under which its counts c are the expected ones. With
q = softmax(f + t), and V = Σ (diag q − q qᵀ) for the covariance of the counts under q, the loss is

    Σ [lse(f) − lse(f + t)] + t · c  +  ¼ log det(I + a²V²)

The first part is the tilted loss. The second is the normal approximation to −log Q(c), but that it
falls to 0, and no lower, as V does. For a bag with m classes, a = 2π m^(−1/(m − 1)).

All of it is in double precision, and all bags are solved together.
"""

import math
import warnings
from typing import Any, NamedTuple

import torch
from torch import Tensor

from bagwise.torch.batch import checked_batch

SCALING_STEPS = 8  # from 6 to 12 cost about the same, as more of them save Newton steps
MAX_STEPS = 500  # logits of ±50 that contradict the counts take up to about 40
RIDGE = 1e-13  # for each row; it keeps V invertible where all probabilities are 0 or 1


def count_loss(logits: Tensor, counts: Any, bags: Any) -> Tensor:
    """Minus the log-probability of each bag's counts, if each row's class is drawn from the softmax
    of its logits. The result is the mean over bags.

    It is the smooth approximation that `CountLikelihood` fits. Bags may differ in size and lack
    classes, and counts may be fractional. The gradient is exact; there is no second derivative.
    """
    logits, counts, bags, sizes = checked_batch(logits, counts, bags)
    most_present = int(counts.count_nonzero(dim=1).max())
    if 2 * most_present > counts.shape[1]:
        return _CountLoss.apply(logits, counts, bags, sizes)

    # Time grows with the cube of the classes, so leave out those that a bag lacks. The probability
    # of the counts is that of every row having a kept class, times that of the counts given this.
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
        log_determinants, slope = _log_determinant(tilted.covariance, counts)
        if ctx.needs_input_grad[0]:
            gradient = log_p.exp() - tilted.q + _through_covariance(slope, tilted, blocks)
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
        self.one_each = len(self.bag_of_block) == self.n_bags
        padding = n_blocks * self.width - sizes
        sorted_bags, order = bags.sort(stable=True)
        places = torch.arange(len(bags), device=bags.device)
        places += (padding.cumsum(0) - padding).index_select(0, sorted_bags)
        self.places = torch.empty_like(places).scatter_(0, order, places)
        self.is_row = self.pack(torch.ones_like(bags, dtype=torch.float64)[:, None])

    def pack(self, rows: Tensor) -> Tensor:
        padded = rows.new_zeros(len(self.bag_of_block) * self.width, rows.shape[1])
        padded.index_copy_(0, self.places, rows)
        return padded.view(-1, self.width, rows.shape[1]).mT.contiguous()

    def unpack(self, blocks: Tensor) -> Tensor:
        return blocks.mT.flatten(0, 1).index_select(0, self.places)

    def by_block(self, by_bag: Tensor) -> Tensor:
        return by_bag if self.one_each else by_bag.index_select(0, self.bag_of_block)

    def by_bag(self, by_block: Tensor) -> Tensor:
        """The sum over each bag's blocks."""
        if self.one_each:
            return by_block
        sums = by_block.new_zeros(self.n_bags, *by_block.shape[1:])
        return sums.index_add_(0, self.bag_of_block, by_block)


class _Tilted(NamedTuple):
    loss: Tensor  # the tilted loss, summed over the bags
    q: Tensor  # in blocks, and 0 in the padding
    covariance: Tensor  # V, for each bag
    hessian: Tensor  # V, made invertible


def _tilt(log_p: Tensor, counts: Tensor, blocks: _Blocks, tolerance: float) -> _Tilted:
    """Find each bag's tilt by damped Newton steps, until the expected counts miss by less than
    `tolerance` for each row. A class that the bag lacks has the tilt −∞.
    """
    sizes = counts.sum(dim=1, keepdim=True)
    shares, allowed, absent = counts / sizes, tolerance * sizes, counts == 0
    # V is singular: shifting all classes alike changes nothing, and nor does shifting an absent
    # one. Adding `pins` makes it invertible, and leaves the step as it is in other directions.
    pins = torch.baddbmm(torch.diag_embed((absent + RIDGE * sizes)[:, :, 0]), shares, shares.mT)
    tilt = _first_tilt(log_p, counts, blocks)
    for _ in range(MAX_STEPS):
        tilted_logits = log_p + blocks.by_block(tilt)
        q = tilted_logits.softmax(dim=1).mul_(blocks.is_row)
        products = blocks.by_bag(torch.bmm(q, q.mT))
        expected = products.sum(dim=2)
        covariance = torch.diag_embed(expected).sub_(products)
        residuals = counts - expected[:, :, None]
        if not (residuals.abs() > allowed).any():  # NaN ends the search too, and reaches the loss
            break
        step = torch.linalg.solve_ex(covariance + pins, residuals).result
        # This damping cannot overshoot, whatever the logits.
        span = (step.amax(dim=1, keepdim=True) - step.amin(dim=1, keepdim=True)).add_(RIDGE)
        tilt.addcmul_(step, torch.where(span > 0.5, span.log1p() / span, 1))
    else:
        warnings.warn(
            f"count_loss is inexact: {MAX_STEPS} Newton steps did not find the tilt. "
            f"A row's logits differ by up to {-log_p.min():.3g}, so training may have diverged.",
            RuntimeWarning,
            stacklevel=1,
        )
    normalisers = tilted_logits.logsumexp(dim=1, keepdim=True) * blocks.is_row
    loss = (tilt.masked_fill(absent, 0) * counts).sum() - normalisers.sum()
    return _Tilted(loss, q, covariance, covariance + pins)


def _first_tilt(log_p: Tensor, counts: Tensor, blocks: _Blocks) -> Tensor:
    """A start by iterative proportional fitting, whose steps cost a fraction of Newton's."""
    p = log_p.clamp(min=-200).exp_()  # so that no sum below is 0
    factors = counts.sign()
    for _ in range(SCALING_STEPS):
        row_factors = blocks.is_row / torch.bmm(blocks.by_block(factors).mT, p)
        factors = counts / blocks.by_bag(torch.bmm(p, row_factors.mT))
    return factors.log()


def _log_determinant(covariance: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
    """Each bag's ¼ log det(I + a²V²), and its derivative in V."""
    n_present = counts.count_nonzero(dim=1).clamp(min=2).double()  # with one class, V is 0
    a = (2 * math.pi * n_present ** (1 / (1 - n_present)))[:, None, None]
    scaled = a * covariance
    identity = torch.eye(counts.shape[1], dtype=counts.dtype, device=counts.device)
    factors, pivots, _ = torch.linalg.lu_factor_ex(torch.baddbmm(identity, scaled, scaled))
    value = factors.diagonal(dim1=1, dim2=2).abs().log().sum(dim=1) / 4
    return value, a / 2 * torch.linalg.lu_solve(factors, pivots, scaled)


def _through_covariance(slope: Tensor, tilted: _Tilted, blocks: _Blocks) -> Tensor:
    """The gradient in the logits of a function whose derivative in V is `slope`.

    The tilt moves with the logits so as to keep the expected counts. By the implicit function
    theorem, one more Newton system gives that part of the gradient.
    """
    q = tilted.q

    def through_softmax(in_q: Tensor) -> Tensor:
        weighted = q * in_q
        return weighted.addcmul_(q, weighted.sum(dim=1, keepdim=True), value=-1)

    slope = blocks.by_block(slope)
    in_q = torch.baddbmm(slope.diagonal(dim1=1, dim2=2)[:, :, None], slope, q, alpha=-2)
    in_tilt = blocks.by_bag(through_softmax(in_q).sum(dim=2, keepdim=True))
    correction = torch.linalg.solve_ex(tilted.hessian, in_tilt).result
    return through_softmax(in_q - blocks.by_block(correction))

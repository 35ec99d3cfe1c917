"""Validation of the arguments that all the losses share."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

# The sum of a bag's counts must be within both of these of its size. They accept shares that were
# rounded to four digits, as long as the error is at most half a row.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 2e-3, 0.5


class Batch(NamedTuple):
    """A batch of complete bags, with all tensors on the logits' device."""

    logits: Tensor  # rows × classes, in at least single precision
    counts: Tensor  # bags × classes, in double precision; each bag's add up to its size
    bags: Tensor  # each row's bag
    sizes: Tensor  # each bag's number of rows

    @property
    def shares(self) -> Tensor:
        return (self.counts / self.sizes[:, None]).to(self.logits.dtype)


def checked_batch(logits: Tensor, counts: Any, bags: Any) -> Batch:
    if not isinstance(logits, Tensor) or not logits.is_floating_point():
        found = logits.dtype if isinstance(logits, Tensor) else type(logits).__name__
        raise TypeError(f"logits must be a tensor of floating-point numbers, not {found}.")
    counts = torch.as_tensor(counts, dtype=torch.float64, device=logits.device).detach()
    bags = torch.as_tensor(bags, device=logits.device)
    _check_shapes(logits, counts, bags)
    bags = bags.long()
    sizes = _sizes(bags, len(counts))
    precision = torch.promote_types(logits.dtype, torch.float32)
    return Batch(logits.to(precision), _scaled_to(sizes, counts), bags, sizes)


def _check_shapes(logits: Tensor, counts: Tensor, bags: Tensor) -> None:
    if logits.ndim != 2 or logits.shape[1] < 2:
        raise ValueError(
            f"logits has the shape {tuple(logits.shape)}, but must be rows × classes. "
            "Two classes need two columns."
        )
    n_rows, n_classes = logits.shape
    if n_rows == 0:
        raise ValueError("logits has no rows.")
    if counts.ndim != 2 or counts.shape[1] != n_classes:
        raise ValueError(
            f"counts has the shape {tuple(counts.shape)}, but must be bags × {n_classes}, "
            "with a column for each column of logits."
        )
    if bags.shape != (n_rows,):
        raise ValueError(
            f"bags has the shape {tuple(bags.shape)}, but must be ({n_rows},), "
            "with an entry for each row of logits."
        )
    if bags.is_floating_point() or bags.dtype == torch.bool:
        raise TypeError(f"bags must hold integers, not {bags.dtype}.")


def _sizes(bags: Tensor, n_bags: int) -> Tensor:
    renumber = (
        "In a batch, renumber the bags with `present, bags = bags.unique(return_inverse=True)`, "
        "and pass `counts[present]`."
    )
    lowest, highest = map(int, bags.aminmax())
    if lowest < 0 or highest >= n_bags:
        raise ValueError(
            f"bags runs from {lowest} to {highest}, but must number the {n_bags} rows of counts "
            f"from 0. {renumber}"
        )
    sizes = torch.bincount(bags, minlength=n_bags)
    if not sizes.all():
        raise ValueError(f"Bag {int(sizes.argmin())} is empty: no row is in it. {renumber}")
    return sizes


def _scaled_to(sizes: Tensor, counts: Tensor) -> Tensor:
    """The counts, rescaled so that each bag's add up to exactly its size."""
    if not counts.min() >= 0:  # NaN fails too
        bag, column = (~(counts >= 0)).nonzero()[0].tolist()
        raise ValueError(
            f"counts[{bag}, {column}] is {counts[bag, column]:g}, but a count must be 0 or more."
        )
    totals = counts.sum(dim=1)
    tolerances = (RELATIVE_TOLERANCE * sizes).clamp(max=ABSOLUTE_TOLERANCE)
    wrong = (totals - sizes).abs() > tolerances
    if wrong.any():
        bag = int(wrong.nonzero()[0])
        if abs(totals[bag] - 1) < RELATIVE_TOLERANCE:
            advice = "If they are shares, multiply them by the bag's size."
        else:
            advice = "A batch must hold whole bags, as those of BagBatchSampler do."
        raise ValueError(
            f"The counts of bag {bag} add up to {totals[bag]:g}, but it has {sizes[bag]} rows. "
            f"{advice}"
        )
    return counts * (sizes / totals)[:, None]

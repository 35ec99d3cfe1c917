"""A batch sampler that keeps the rows of each bag together."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch.utils.data import Sampler

from bagwise.bags import number_bags


class BagBatchSampler(Sampler[list[int]]):
    """A `batch_sampler` for a `DataLoader`, whose batches consist of complete bags.

    Each epoch yields every row exactly once.

    Parameters
    ----------
    bags : Tensor or array-like of shape (n_rows,)
        The bag id of each row of the data set, as numbers or text.
    bags_per_batch : int
        The number of bags in a batch. The last batch of an epoch may have fewer.
    shuffle : bool, default=True
        Whether to take the bags in a new random order in each epoch.
    generator : torch.Generator, optional
        The source of that order. The default is PyTorch's global generator.
    """

    def __init__(
        self,
        bags: Any,
        bags_per_batch: int,
        *,
        shuffle: bool = True,
        generator: torch.Generator | None = None,
    ) -> None:
        if not isinstance(bags_per_batch, int | np.integer) or bags_per_batch < 1:
            raise ValueError(f"bags_per_batch must be a positive integer, not {bags_per_batch!r}.")
        if len(bags) == 0:
            raise ValueError("bags has no rows. Give the bag of each row of the data set.")
        ids = bags.numpy(force=True) if isinstance(bags, torch.Tensor) else bags
        index, _ = number_bags(ids, len(ids))
        self._rows = np.split(np.argsort(index, kind="stable"), np.bincount(index).cumsum()[:-1])
        self.bags_per_batch, self.shuffle, self.generator = bags_per_batch, shuffle, generator

    def __len__(self) -> int:
        return -(-len(self._rows) // self.bags_per_batch)

    def __iter__(self) -> Iterator[list[int]]:
        if self.shuffle:
            order = torch.randperm(len(self._rows), generator=self.generator)
        else:
            order = torch.arange(len(self._rows))
        for chosen in order.split(int(self.bags_per_batch)):
            yield np.concatenate([self._rows[bag] for bag in chosen.tolist()]).tolist()

"""The network and its training. This is the study's only use of PyTorch."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from bagwise.torch import count_loss, easy_llp_loss, llpfc_loss, proportion_loss

N_CLASSES = 10
LOSSES: dict[str, Callable[..., Tensor]] = {
    "count": count_loss,
    "dllp": proportion_loss,
    "llpfc": llpfc_loss,
    "easy_llp": easy_llp_loss,
    "supervised": proportion_loss,  # which in bags of one is the cross-entropy
}


@dataclass(frozen=True)
class Training:
    """What every loss shares. config.yaml describes each setting."""

    epochs: int
    batch_rows: int
    channels: int
    hidden_units: int
    weight_decay: float
    averaging: float


def new_network(training: Training) -> nn.Module:
    """Two strided convolutions take 28 × 28 to 9 × 9 and 4 × 4, and one hidden layer follows."""
    channels, units = training.channels, training.hidden_units
    first, second = nn.Conv2d(1, channels, 4, stride=3), nn.Conv2d(channels, channels, 3, stride=2)
    hidden = nn.Linear(channels * 4 * 4, units)
    for layer in (first, second, hidden):
        nn.init.kaiming_normal_(layer.weight)
        nn.init.zeros_(layer.bias)
    network = nn.Sequential(
        first,
        nn.ReLU(inplace=True),
        second,
        nn.ReLU(inplace=True),
        nn.Flatten(),
        hidden,
        nn.BatchNorm1d(units),
        nn.ReLU(inplace=True),
        nn.Linear(units, N_CLASSES),
    )
    return network.to(memory_format=torch.channels_last)  # twice as fast on a processor


def train(
    loss: str, images: np.ndarray, counts: np.ndarray, training: Training, rate: float, seed: int
) -> Iterator[tuple[nn.Module, float]]:
    """After each epoch, yield the moving average of the network, and the processor time so far.

    `images` is bags × rows × 1 × 28 × 28. The learning rate is constant, so that stopping after any
    epoch gives what a shorter run would have given.
    """
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    grouping = torch.Generator().manual_seed(seed + 1)  # apart, so that all losses' batches agree
    bag_images, bag_counts = torch.from_numpy(images), torch.from_numpy(counts)
    n_bags, size = images.shape[:2]
    network = new_network(training)
    update = get_ema_multi_avg_fn(training.averaging)
    average = AveragedModel(network, multi_avg_fn=update, use_buffers=True).eval()
    optimiser = torch.optim.AdamW(
        network.parameters(), rate, weight_decay=training.weight_decay, fused=True
    )
    n_batches = max(1, n_bags * size // training.batch_rows)
    seconds = 0.0
    for _ in range(training.epochs):
        start = time.process_time()
        priors = priors_of(loss, bag_counts, grouping)
        for chosen in torch.randperm(n_bags).tensor_split(n_batches):
            logits = network(bag_images.index_select(0, chosen).flatten(0, 1))
            bags = torch.arange(len(logits)) // size
            more = {} if priors is None else {"prior": priors[chosen]}
            optimiser.zero_grad()
            LOSSES[loss](logits, bag_counts[chosen], bags, **more).backward()
            optimiser.step()
            average.update_parameters(network)
        seconds += time.process_time() - start
        yield average, seconds


def priors_of(loss: str, counts: Tensor, generator: torch.Generator) -> Tensor | None:
    """Each bag's `prior`. EasyLLP pools all bags, and LLPFC random groups of one bag a class."""
    if loss == "easy_llp":
        groups = torch.zeros(len(counts), dtype=torch.long)
    elif loss == "llpfc":
        groups = torch.randperm(len(counts), generator=generator) % max(1, len(counts) // N_CLASSES)
    else:
        return None
    pooled = torch.zeros_like(counts).index_add(0, groups, counts)[groups]
    return pooled / pooled.sum(dim=1, keepdim=True)


@torch.no_grad()
def log_probabilities(network: nn.Module, images: np.ndarray) -> np.ndarray:
    logits = torch.cat([network(part) for part in torch.from_numpy(images).split(256)])
    return logits.double().log_softmax(dim=1).numpy()

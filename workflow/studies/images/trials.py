"""Training with one loss at one bag size, for every seed."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from studies.images import network
from studies.jobs.machine import write_record
from studies.seeds import random_of, seed_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Bags:
    """Images in bags of one size. Only the counts of their labels are kept."""

    images: np.ndarray  # bags × rows × 1 × 28 × 28
    counts: np.ndarray  # bags × classes

    @classmethod
    def cut(cls, images: np.ndarray, labels: np.ndarray, rows: np.ndarray, size: int) -> "Bags":
        """Cut `rows` into bags in their order, and leave out the remainder."""
        members = rows[: len(rows) // size * size].reshape(-1, size)
        return cls(images[members], np.eye(network.N_CLASSES)[labels[members]].sum(axis=1))


def write_trials(
    *,
    images: Path,
    loss: str,
    bag_size: int,
    seeds: Sequence[int],
    learning_rates: Sequence[float],
    held_out_rows: int,
    training: Mapping[str, Any],
    record: Path,
) -> None:
    """The first seed tries every learning rate, and the others take the one that it chose."""
    data, settings = dict(np.load(images)), network.Training(**training)
    train_images, test_images = standardised(data["train_images"], data["test_images"])

    def epochs_of(seed: int, rate: float) -> Iterator[dict[str, Any]]:
        rows = random_of("images", "bags", seed).permutation(len(train_images))
        held_out, bags = (
            Bags.cut(train_images, data["train_labels"], part, bag_size)
            for part in np.split(rows, [held_out_rows])
        )
        held_out_images = np.concatenate(held_out.images)
        run = {"method": loss, "bag_size": bag_size, "seed": seed, "learning_rate": rate}
        start = seed_of("images", "network", seed)
        fits = network.train(loss, bags.images, bags.counts, settings, rate, start)
        for epoch, (model, seconds) in enumerate(fits, start=1):
            probabilities = np.exp(network.log_probabilities(model, held_out_images))
            scores = {
                "held_out_brier": brier_score(probabilities, held_out.counts),
                **metrics(network.log_probabilities(model, test_images), data["test_labels"]),
            }
            log.info("seed %d, rate %g, epoch %d, %.0f s: %s", seed, rate, epoch, seconds, scores)
            yield {**run, "epoch": epoch, "cpu_seconds": seconds, **scores}

    epochs = [epoch for rate in learning_rates for epoch in epochs_of(seeds[0], rate)]
    chosen = min(epochs, key=lambda epoch: epoch["held_out_brier"])["learning_rate"]
    epochs += [epoch for seed in seeds[1:] for epoch in epochs_of(seed, chosen)]
    write_record(record, "torch", trials=epochs)


def standardised(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The square root of each pixel, less its mean in the training set, on one common scale."""
    train, test = (np.sqrt(images[:, None], dtype=np.float32) for images in (train, test))
    mean, scale = train.mean(axis=0), train.std()
    return (train - mean) / scale, (test - mean) / scale


def brier_score(probabilities: np.ndarray, counts: np.ndarray) -> float:
    """The rows' Brier score, estimated from the counts of random bags whose rows lie in order.

    A bag's error in its counts is the sum of its rows' independent errors, so its variance is the
    bag's size times theirs. That leaves out their squared mean, which the size would magnify.
    No loss of the study minimises this score. A network that has diverged gets infinity.
    """
    by_bag = probabilities.reshape(len(counts), -1, counts.shape[1])
    errors = counts - by_bag.sum(axis=1)
    score = errors.var(axis=0, ddof=1).sum() / by_bag.shape[1]
    return float(score) if np.isfinite(score) else np.inf


def metrics(log_probabilities: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    return {
        "accuracy": float(np.mean(log_probabilities.argmax(axis=1) == labels)),
        "log_loss": float(-log_probabilities[np.arange(len(labels)), labels].mean()),
    }

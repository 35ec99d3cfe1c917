"""The jobs of the study. Snakemake reads this file, with PyTorch or without."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

from studies.study import Study, unknown

DATA = "results/data/images/fashion_mnist"
TRIALS = "images/trials/{method}-{size}"
TRAINING_ROWS = 60_000
CEILING = "supervised"
LABELS = {
    "count": "Count likelihood",
    "dllp": "DLLP",
    "llpfc": "LLPFC",
    "easy_llp": "EasyLLP",
    CEILING: "Supervised",
}


class Images(Study):
    """A job for each loss and bag size. The ceiling has one job, with bags of one image."""

    @property
    def cells(self) -> list[tuple[str, int]]:
        return [
            (loss, size)
            for loss in self.block["losses"]
            for size in ([1] if loss == CEILING else self.block["bag_sizes"])
        ]

    @property
    def epochs(self) -> dict[str, int]:
        """By bag size, which is text if the configuration has been through JSON."""
        return {str(size): epochs for size, epochs in self.block["epochs"].items()}

    @property
    def obstacle(self) -> str | None:
        """What keeps the study from running here."""
        if find_spec("torch"):
            return None
        return "The study `images` needs PyTorch. Install it with `pip install 'bagwise[torch]'`."

    def problems(self) -> Iterator[str]:
        block = self.block
        yield from unknown("images.losses", "loss", block["losses"], LABELS)
        if block["losses"] == [CEILING]:
            yield "images.losses: add a loss that learns from bags."
        for _, size in self.cells:
            if str(size) not in self.epochs:
                yield f"images.epochs: no entry for bags of {size}."
        two_bags = 2 * max(block["bag_sizes"])
        if not two_bags <= block["held_out_rows"] <= TRAINING_ROWS - two_bags:
            yield (
                f"images.held_out_rows: of the {TRAINING_ROWS} rows, two bags ({two_bags} rows) "
                "must be held out, and two left to train on."
            )
        if block["training"]["batch_rows"] < two_bags:
            yield f"images.training.batch_rows: at least {two_bags}, so that a batch has two bags."

    def trials(self) -> list[str]:
        return [
            f"results/{TRIALS}.json".format(method=loss, size=size) for loss, size in self.cells
        ]

    def records(self) -> list[str]:
        return [f"{DATA}.json", *self.trials()]

    def job(self, loss: str, size: str) -> dict[str, Any]:
        shared = {key: self.block[key] for key in ("seeds", "learning_rates", "held_out_rows")}
        training = {**self.block["training"], "epochs": self.epochs[size]}
        return {"loss": loss, "bag_size": int(size), **shared, "training": training}

    def minutes(self, size: str) -> int:
        """To ask of a cluster: 15 seconds an epoch with 32 channels, four times what it takes."""
        runs = len(self.block["seeds"]) + len(self.block["learning_rates"]) - 1
        cost = max(1, self.block["training"]["channels"] / 32) ** 2
        return 5 + round(runs * self.epochs[size] * cost / 4)

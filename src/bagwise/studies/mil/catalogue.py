"""The five classic multiple-instance data sets: where each can be had, and how to know it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BagDataset:
    name: str
    title: str
    file: str  # as its home has it
    home: str  # the source that has that file: "uci" or "github"
    member_sha256: str | None  # of its copy in the wheel, if it has one
    fingerprint: str  # the sha256 of the canonical table

    @property
    def optional(self) -> bool:
        """A machine that reaches only a package index cannot have it, so the study does without."""
        return self.member_sha256 is None


DATASETS = {
    dataset.name: dataset
    for dataset in (
        BagDataset(
            "musk1",
            "Musk1",
            "clean1.data.Z",
            "uci",
            "6eb13180b63f7cfabd1c759c510a036ecb561069aa8e86700c76a2fe139d297a",
            "d4191501f792e06b756afaca32145d77df6374e73960bc9347e67ed679b92a5d",
        ),
        BagDataset(
            "musk2",
            "Musk2",
            "clean2.data.Z",
            "uci",
            "14040c8891369392f87f4ce8969a20657e615e40e042f02d1a2fe2cabab01717",
            "f5ac0252601eec7ba4787668cc669fc52ab5726c212479be6f010d67270cac57",
        ),
        BagDataset(
            "elephant",
            "Elephant",
            "elephant.mat",
            "github",
            "ffe36a08fb0b8175ff8a4e7eeac6ccfd3300f84dbc047a6fb3ff7ca1a1caf6c9",
            "adecc12df99f26c9b50d14e79114e8e5281122f5faa7ea1b501e4ec915f7ea33",
        ),
        BagDataset(
            "fox",
            "Fox",
            "fox.mat",
            "github",
            None,
            "2c420970cddf170ec62f9d4a35ad7550344ddbc4f09e40463c4c5d548cda0126",
        ),
        BagDataset(
            "tiger",
            "Tiger",
            "tiger.mat",
            "github",
            None,
            "0f6e384bc0a123ed395d9776a4b313c810f37ead11b56c401b9c5470a39f9ec5",
        ),
    )
}

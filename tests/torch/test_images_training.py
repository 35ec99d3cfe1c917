"""The study `images`, on made-up images whose class is the place of a bright band."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from workspace import Workspace

from studies.images import network, trials
from studies.images.study import DATA, LABELS

TRAINING = {"batch_rows": 64, "channels": 16, "hidden_units": 16, "averaging": 0.5}


def made_up(n_rows=1600):
    random, arrays = np.random.default_rng(0), {}
    for part, size in {"train": n_rows, "test": 200}.items():
        labels = random.integers(10, size=size, dtype=np.uint8)
        images = random.integers(30, size=(size, 28, 28), dtype=np.uint8)
        images[np.arange(28) // 2 == labels[:, None] + 1] = 255
        arrays |= {f"{part}_images": images, f"{part}_labels": labels}
    return arrays


def trained(folder, arrays, loss="count", rates=(0.01,), epochs=1):
    np.savez(folder / "images.npz", **arrays)
    trials.write_trials(
        images=folder / "images.npz",
        loss=loss,
        bag_size=4,
        seeds=[0, 1],
        learning_rates=rates,
        held_out_rows=200,
        training={**TRAINING, "weight_decay": 0.1, "epochs": epochs},
        record=folder / "record.json",
    )
    return pd.DataFrame(json.loads((folder / "record.json").read_text())["trials"])


@pytest.mark.parametrize("loss", LABELS)
def test_every_loss_learns_at_the_rate_that_the_first_seed_chose(loss, tmp_path):
    epochs = trained(tmp_path, made_up(), loss, rates=[1e-7, 0.01], epochs=4)
    second = epochs.query("seed == 1")
    assert second["learning_rate"].tolist() == [0.01] * 4
    assert second["accuracy"].iloc[-1] > 0.8  # by chance, 0.1
    assert (second["cpu_seconds"].diff().dropna() > 0).all()


def test_training_and_choice_see_neither_test_data_nor_a_rows_label(tmp_path):
    arrays = made_up()
    plain = trained(tmp_path, arrays).query("seed == 0")
    members = trials.random_of("images", "bags", 0).permutation(1600).reshape(-1, 4)
    arrays["train_labels"][members] = arrays["train_labels"][members[:, ::-1]]
    arrays["test_images"] //= 2
    arrays["test_labels"][:] = 0
    changed = trained(tmp_path, arrays).query("seed == 0")
    assert changed["held_out_brier"].tolist() == plain["held_out_brier"].tolist()
    assert changed["accuracy"].tolist() != plain["accuracy"].tolist()


@pytest.mark.parametrize("size", [1, 16, 256])
def test_bags_give_the_brier_score_of_their_rows(size):
    random, n_rows = np.random.default_rng(0), 2**19
    probabilities = random.dirichlet([0.5] * 3, n_rows)
    labels = random.multinomial(1, 0.7 * probabilities + 0.1)
    found = trials.brier_score(probabilities, labels.reshape(-1, size, 3).sum(axis=1))
    expected = ((probabilities - labels) ** 2).sum(axis=1).mean()
    assert found == pytest.approx(expected, rel=4 * np.sqrt(size / n_rows))


def test_a_diverged_network_is_never_chosen():
    assert trials.brier_score(np.full((4, 2), np.nan), np.ones((2, 2))) == np.inf


def test_llpfc_pools_ten_bags_and_easy_llp_all():
    counts, generator = torch.eye(30), torch.Generator()  # so that a prior shows its group
    assert ((network.priors_of("llpfc", counts, generator) > 0).sum(dim=1) == 10).all()
    assert (network.priors_of("easy_llp", counts, generator) > 0).all()


def test_the_workflow_writes_every_output(tmp_path):
    block = {
        "losses": ["count", "supervised"],
        "bag_sizes": [4],
        "epochs": {1: 3, 4: 3},
        "seeds": [0],
        "learning_rates": [0.01],
        "held_out_rows": 200,
        "training": TRAINING,
    }
    workspace = Workspace(tmp_path, {"images": block})
    (tmp_path / DATA).parent.mkdir(parents=True)
    np.savez(tmp_path / f"{DATA}.npz", **made_up())
    (tmp_path / f"{DATA}.json").write_text('{"source": "folder", "fingerprint": "made up"}')
    assert "images_trials" in workspace.planned("everything")[1]
    workspace.run("images", "--cores", "1")
    found = workspace.trials("images")
    assert found[["method", "bag_size"]].to_numpy().tolist() == [["count", 4], ["supervised", 1]]
    assert found["accuracy"].min() > 0.9
    provenance = json.loads((tmp_path / "results/images/provenance.json").read_text())
    assert provenance["versions"]["torch"] == torch.__version__
    assert {"table.md", "accuracy.png", "time.png"} <= set(provenance["files"])

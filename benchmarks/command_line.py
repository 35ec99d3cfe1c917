"""`bagwise fit` and `predict` as a user runs them: on Adult, and on a million rows.

For another number of rows: `python -m benchmarks.command_line 100000`.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.common import Verdicts, fetched

FIT = "fit rows.csv --bag group --shares counts.csv --count positives --out model"
BAG_SIZE = 100
PIECE = 50_000
# A process's peak memory starts at its parent's, so a small process in between does the measuring.
MEASURED = """
import resource, subprocess, sys
command = [sys.executable, "-c", "from bagwise.cli.app import app; app()", *sys.argv[1:]]
subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def adult_files() -> Verdicts:
    table = pd.read_csv(fetched("adult.csv"), dtype=str, keep_default_na=False)
    labels, is_train = table.pop("label").astype(int), table.pop("split") == "train"
    table["group"] = table["occupation"] + " / " + table["education"]
    with TemporaryDirectory() as name:
        folder = Path(name)
        table[is_train].to_csv(folder / "rows.csv", index=False)
        table[~is_train].to_csv(folder / "test.csv", index=False)
        counts = labels[is_train].groupby(table["group"]).sum()
        counts.rename("positives").to_csv(folder / "counts.csv")
        _run(FIT, folder)
        _run("predict model test.csv --out out.csv", folder)
        auc = roc_auc_score(labels[~is_train], pd.read_csv(folder / "out.csv")["probability"])
    yield f"test AUC {auc:.4f} from {len(counts)} groups (target: 0.865)", auc >= 0.865


def million_rows(n_rows: int = 1_000_000) -> Verdicts:
    with TemporaryDirectory() as name:
        folder = Path(name)
        labels = _write_files(folder, n_rows)
        seconds, peak = _run(FIT, folder)
        _, small = _run("predict model quarter.csv --keep id --out out.csv", folder)
        _, large = _run("predict model rows.csv --keep id --out out.csv", folder)
        auc = roc_auc_score(labels, pd.read_csv(folder / "out.csv")["probability"])
    print(f"  {n_rows:,} rows of 30 columns in {n_rows // BAG_SIZE:,} bags: AUC {auc:.4f}")
    yield f"fit takes {seconds:.0f} s (target: 300)", seconds <= 300
    yield f"fit takes {peak:.2f} GB (target: 4)", peak <= 4
    growth = large / small
    yield f"predict takes {growth:.2f} times the memory on 4 times the rows (1.2)", growth <= 1.2


def _run(command: str, folder: Path) -> tuple[float, float]:
    """The seconds and the gigabytes that a command takes with two threads."""
    threads = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "2")
    start = time.perf_counter()
    printed = subprocess.check_output(
        [sys.executable, "-c", MEASURED, *command.split()], cwd=folder, env=threads | os.environ
    )
    seconds, (cpu_seconds, peak) = time.perf_counter() - start, map(float, printed.split())
    print(f"  {command}: {seconds:.1f} s, {cpu_seconds:.1f} CPU s, {peak / 1e9:.2f} GB", flush=True)
    return seconds, peak / 1e9


def _write_files(folder: Path, n_rows: int) -> np.ndarray:
    """12 decimals, 6 whole numbers, 10 categories, a flag and a date, with gaps. Return labels."""
    random = np.random.default_rng(0)
    groups = random.permutation(n_rows) // BAG_SIZE
    centres = random.normal(0, 0.5, (groups.max() + 1, 30))
    weights, labels = random.normal(0, 0.4, 30), np.empty(n_rows, dtype=int)
    for start in range(0, n_rows, PIECE):
        part = slice(start, start + PIECE)
        hidden = centres[groups[part]] + random.normal(size=(len(groups[part]), 30))
        log_odds = hidden @ weights + 0.5 * hidden[:, 0] * hidden[:, 1] - 1
        labels[part] = random.logistic(size=len(hidden)) < log_odds
        table = _columns(hidden, random).assign(group=groups[part])
        table.index += start
        table.to_csv(folder / "rows.csv", mode="a", header=not start, index_label="id")
    pd.Series(labels, name="positives").groupby(groups).sum().to_csv(
        folder / "counts.csv", index_label="group"
    )
    with (folder / "rows.csv").open() as whole, (folder / "quarter.csv").open("w") as quarter:
        quarter.writelines(next(whole) for _ in range(n_rows // 4 + 1))
    return labels


def _columns(hidden: np.ndarray, random: np.random.Generator) -> pd.DataFrame:
    columns = {f"amount{at}": np.exp(hidden[:, at]).round(4) for at in range(12)}
    columns["amount2"][random.random(len(hidden)) < 0.05] = np.nan
    columns |= {f"count{at}": (40 + 8 * hidden[:, at]).astype(int) for at in range(12, 18)}
    for at, n_values in enumerate((2, 3, 3, 4, 5, 6, 8, 12, 20, 40), start=18):
        names = np.array([f"kind {value}" for value in range(n_values)])
        columns[f"kind{at}"] = names[
            np.digitize(hidden[:, at], np.linspace(-2, 2, n_values + 1)[1:-1])
        ]
    columns["flag"] = hidden[:, 28] > 0
    columns["day"] = np.datetime64("2020-01-01") + (300 * hidden[:, 29]).astype(int)
    return pd.DataFrame(columns)


if __name__ == "__main__":
    for target, met in million_rows(*map(int, sys.argv[1:])):
        print(f"  {'met' if met else 'MISSED'}: {target}")

"""The three files of the example in docs/guides/own-study.md."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

PAGE = Path(__file__).parents[2] / "docs/guides/own-study.md"


def example(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S)[1]


def write_example(folder):
    """Two features each move by one deviation with the class, as the wards' shares do vary."""
    random, n_rows = np.random.default_rng(0), 1500
    wards = random.integers(24, size=n_rows)
    sick = random.random(n_rows) < np.linspace(0.15, 0.85, 24)[wards]
    age, marker = sick + random.normal(size=(2, n_rows))
    columns = [
        1001 + np.arange(n_rows),
        [f"north {ward}" for ward in wards],
        (50 + 10 * age).round(),
        np.where(random.random(n_rows) < 0.05, np.nan, marker.round(2)),
        random.choice(["never", "yes, daily"], n_rows),
        np.where(sick, "sick", "well"),
    ]
    frame = pd.DataFrame(dict(zip(example("csv").split()[0].split(","), columns, strict=True)))
    frame.to_csv(folder / "clinic.csv", index=False)
    (folder / "my_method.py").write_text(example("python"))
    (folder / "mine.yaml").write_text(example("yaml"))
    return frame

"""`bagwise demo`: made-up residents, and how many in each district took up an offer."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd

from bagwise._support.files import written_whole

N_DISTRICTS = 80
HOUSING = {"owns": 1.2, "rents": -0.8, "with family": -0.3}  # each one's part in the log-odds


def run(folder: Path) -> None:
    people = residents().drop(columns="signed_up")
    districts = residents().groupby("district")["signed_up"].sum().reset_index()
    tables = {folder / "people.csv": people, folder / "districts.csv": districts}
    contents = {path: t.to_csv(index=False, lineterminator="\n") for path, t in tables.items()}
    for path, text in contents.items():
        if path.exists() and path.read_bytes() != text.encode():
            raise ValueError(f"{path} exists, and is not the demo's. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in contents.items():
        with written_whole(path) as draft:
            draft.write_bytes(text.encode())

    rows, counts, model, report, out = (
        shlex.quote((folder / name).as_posix())
        for name in ("people.csv", "districts.csv", "model.bagwise", "report.html", "out.csv")
    )
    print(
        f"Wrote {len(people):,} made-up residents to {rows}, and to {counts} how many in each of "
        f"{len(districts)} districts signed up for an offer. Try:\n\n"
        f"bagwise fit {rows} --bag district --shares {counts} --count signed_up --out {model} "
        f"--report {report}\n"
        f"bagwise predict {model} {rows} --shares {counts} --keep id --out {out}\n"
        f"bagwise show {model}"
    )


def residents() -> pd.DataFrame:
    """The people, with the answers that the demo's files withhold."""
    random = np.random.default_rng(0)
    district = np.repeat(np.arange(N_DISTRICTS), random.integers(25, 76, N_DISTRICTS))
    size = len(district)
    older, richer, settled = random.normal(size=(3, N_DISTRICTS))[:, district]
    age = (47 + 9 * older + random.normal(0, 13, size)).clip(18, 92).round()
    income = np.exp(10.5 + 0.3 * richer + random.normal(0, 0.4, size)).round(-2)
    housing = np.digitize(random.normal(size=size) - 0.7 * settled, [0, 1.2])
    log_odds = (
        -0.5
        - 0.06 * (age - 47)
        + 1.8 * (np.log(income) - 10.5)
        + np.array(list(HOUSING.values()))[housing]
    )
    return pd.DataFrame(
        {
            "id": [f"P{number:04}" for number in range(1, size + 1)],
            "district": [f"D{number + 1:02}" for number in district],
            "age": age.astype(int),
            "income": pd.Series(income).mask(random.random(size) < 0.03).astype("Int64"),
            "housing": np.array(list(HOUSING))[housing],
            "children": random.poisson(0.9, size),
            "signed_up": (random.logistic(size=size) < log_odds).astype(int),
        }
    )

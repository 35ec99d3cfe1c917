"""`bagwise demo`: simulated residents who took up an offer, precinct results, and a poll."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd

from bagwise._support.files import written_whole
from bagwise.cli import demo_poll

N_DISTRICTS, N_SURVEYED, N_PRECINCTS = 80, 200, 120
HOUSING = {"owns": 1.2, "rents": -0.8, "with family": -0.3}  # each one's effect on the log-odds
VOTES = pd.DataFrame(  # each group's probabilities, before the precinct's random effect
    [[0.50, 0.15, 0.35], [0.35, 0.40, 0.25], [0.20, 0.65, 0.15]],
    index=["young", "middle", "old"],
    columns=["yes", "no", "stayed home"],
)
COMMANDS = """\
Who is likely to have signed up?
bagwise fit {people} --bag district --shares {districts} --count signed_up --out {model} \
--report {report}
bagwise predict {model} {people} --shares {districts} --keep id --out {out}
bagwise show {model}

What share of each group signed up, or voted yes?
bagwise rates {model} {people} --shares {districts} --by housing --out {rates} --report {page}
bagwise table {precincts} --group young --group middle --group old --outcome yes --outcome no \
--total voters --versus old --out {votes} --by-unit {wards} --report {drawn}

How did each group vote in each region, given a census, the results and a poll?
bagwise fit {census} --bag region --weight people --shares {results} --count yes --count no \
--survey {poll} --known vote --survey-weight wt --out {polled}
bagwise rates {polled} {census} --shares {results} --survey {poll} --by region --by degree \
--among yes --among no --out {regions}
bagwise rates {polled} {census} --shares {results} --survey {poll} --by age \
--among yes --among no --versus 65+ --out {ages}"""
FILES = {
    **{
        name: f"{name}.csv"
        for name in ("people", "districts", "precincts", "out", "rates", "votes", "wards")
    },
    **{name: f"{name}.csv" for name in ("census", "results", "poll", "regions", "ages")},
    "polled": "poll.bagwise",
    "model": "model.bagwise",
    "report": "report.html",
    "page": "rates.html",
    "drawn": "votes.html",
}


def run(folder: Path) -> None:
    everyone = residents()
    people = everyone.drop(columns="signed_up")
    answers = everyone["signed_up"].sample(N_SURVEYED, random_state=0).map({0: "no", 1: "yes"})
    tables = {
        folder / "people.csv": people,
        folder / "districts.csv": everyone.groupby("district")["signed_up"].sum().reset_index(),
        folder / "surveyed.csv": people.assign(answer=answers),
        folder / "precincts.csv": _precincts(ballots()),
        **{folder / f"{name}.csv": table for name, table in demo_poll.tables().items()},
    }
    contents = {path: t.to_csv(index=False, lineterminator="\n") for path, t in tables.items()}
    for path, text in contents.items():
        if path.exists() and path.read_bytes() != text.encode():
            raise ValueError(
                f"{path} already exists and differs from the demo's file. Choose another folder."
            )
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in contents.items():
        with written_whole(path) as draft:
            draft.write_bytes(text.encode())

    paths = {key: shlex.quote((folder / name).as_posix()) for key, name in FILES.items()}
    print(
        f"Wrote seven simulated files to {folder}:\n"
        f"  people.csv     {len(people):,} residents\n"
        f"  districts.csv  how many in each of {N_DISTRICTS} districts signed up for an offer\n"
        f"  surveyed.csv   the residents again, with the answers of {N_SURVEYED} of them\n"
        f"  precincts.csv  the ages and the votes in {N_PRECINCTS} precincts\n"
        f"  census.csv     the adults of {demo_poll.N_REGIONS} regions, by age, sex and degree\n"
        f"  results.csv    a referendum's votes in {demo_poll.N_COUNTED} of those regions\n"
        f"  poll.csv       {demo_poll.N_RESPONDENTS:,} respondents, with design weights\n\n"
        + COMMANDS.format(**paths)
    )


def residents() -> pd.DataFrame:
    """Simulate the residents, including the outcome that the demo's files omit."""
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


def ballots() -> np.ndarray:
    """Simulate counts by precinct, age and vote. The demo's file has only their margins."""
    random = np.random.default_rng(1)
    make_up = random.dirichlet([2, 3, 2], N_PRECINCTS)
    ages = random.multinomial(random.integers(300, 1500, N_PRECINCTS), make_up)
    odds = VOTES.to_numpy() * random.lognormal(0, 0.2, (N_PRECINCTS, 1, VOTES.shape[1]))
    return random.multinomial(ages, odds / odds.sum(axis=2, keepdims=True))


def _precincts(cells: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "precinct": [f"Ward {number}" for number in range(1, len(cells) + 1)],
            "voters": cells.sum(axis=(1, 2)),
            **dict(zip(VOTES.index, cells.sum(axis=2).T, strict=True)),
            **dict(zip(VOTES.columns, cells.sum(axis=1).T, strict=True)),
        }
    ).drop(columns="stayed home")

"""The demo's simulated census, referendum and poll."""

import numpy as np
import pandas as pd

N_REGIONS, N_COUNTED, N_RESPONDENTS = 40, 36, 1_500
OUTCOMES = ["yes", "no", "other"]  # "other" did not vote
AGES = {  # each one's effect on the logits of the outcomes
    "18-34": [0.3, -0.5, 0.4],
    "35-64": [0.0, 0.0, -0.3],
    "65+": [-0.4, 0.5, -0.7],
}
DEGREE = np.array([0.5, -0.2, -0.3])
OVERSAMPLED = 3.0  # a graduate's probability of being sampled, relative to anyone else's
RESPONSE_RATES = [1.0, 0.7, 0.7]  # by outcome; the design weights do not correct for them
NO_ANSWER = 0.02


def cells() -> pd.DataFrame:
    """Simulate the census, including the counts by outcome that the demo's files omit."""
    random = np.random.default_rng(2)
    regions = [f"R{number:02}" for number in range(1, N_REGIONS + 1)]
    levels = {"region": regions, "age": list(AGES), "sex": ["female", "male"]}
    levels["degree"] = ["degree", "no degree"]
    table = pd.MultiIndex.from_product(levels.values(), names=list(levels)).to_frame(index=False)
    region, age = (pd.factorize(table[name])[0] for name in ("region", "age"))
    has_degree = (table["degree"] == "degree").to_numpy()

    ages = random.dirichlet([12, 20, 10], N_REGIONS)[region, age]
    graduates = random.beta(6, 12, N_REGIONS)[region]
    adults = random.integers(40_000, 200_000, N_REGIONS)[region]
    people = random.poisson(adults * ages * np.where(has_degree, graduates, 1 - graduates) / 2)
    logits = np.array(list(AGES.values()))[age] + np.outer(has_degree, DEGREE)
    logits += random.normal(0, 0.2, (N_REGIONS, len(OUTCOMES)))[region]
    odds = np.exp(logits + random.normal(0, 0.1, logits.shape))
    counts = random.multinomial(people, odds / odds.sum(axis=1, keepdims=True))
    return table.assign(people=people, **dict(zip(OUTCOMES, counts.T, strict=True)))


def tables() -> dict[str, pd.DataFrame]:
    truth = cells()
    results = truth.groupby("region")[["yes", "no"]].sum().reset_index()
    return {
        "census": truth.drop(columns=OUTCOMES),
        "results": results.tail(N_COUNTED),
        "poll": _poll(truth),
    }


def _poll(truth: pd.DataFrame) -> pd.DataFrame:
    random = np.random.default_rng(3)
    asked = np.where(truth["degree"] == "degree", OVERSAMPLED, 1)
    chances = truth[OUTCOMES].to_numpy() * np.outer(asked, RESPONSE_RATES)
    drawn = random.choice(chances.size, N_RESPONDENTS, p=chances.ravel() / chances.sum())
    cell, outcome = np.divmod(drawn, len(OUTCOMES))
    votes = np.where(random.random(N_RESPONDENTS) < NO_ANSWER, "", np.array(OUTCOMES)[outcome])
    weights = 1 / asked[cell]
    respondents = truth.loc[cell, ["region", "age", "sex", "degree"]]
    return respondents.assign(vote=votes, wt=(weights / weights.mean()).round(2))

"""Draw the README's picture from the made-up data of `bagwise demo`: run this file with Python."""

from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bagwise import CountLikelihood, estimate_rates
from bagwise.cli.demo import residents

COLOURS = {"owns": "#0072B2", "rents": "#D55E00", "with family": "#009E73"}


def draw(path: Path) -> None:
    people = residents()
    X = people[["age", "income", "housing", "children"]]
    districts = people["district"]
    shares = people.groupby("district")["signed_up"].transform("mean")

    model = CountLikelihood().fit(X, shares, bags=districts)
    probabilities = pd.Series(model.predict_proba(X)[:, 1])
    rates = estimate_rates(model, X, shares, bags=districts, by="housing").query("outcome == 1")
    true_rates = people.groupby("housing")["signed_up"].mean()

    figure = Figure(figsize=(12, 3.9), layout="constrained")
    axes = figure.subplots(1, 3)
    _draw_districts(axes[0], shares.groupby(districts).first())
    _draw_people(axes[1], X, probabilities)
    _draw_rates(axes[2], rates.set_index("housing"), true_rates)
    for axis in axes:
        axis.set_ylim(0, 1.13)
        axis.yaxis.set_major_formatter(PercentFormatter(1))
        axis.spines[["top", "right"]].set_visible(False)
        axis.spines["left"].set_bounds(0, 1)
    figure.savefig(path, dpi=110)


def _draw_districts(axis: Axes, shares: pd.Series) -> None:
    axis.bar(range(1, len(shares) + 1), shares.sort_values(), color="0.55")
    axis.set_title("Given: one share for each district")
    axis.set(xlabel="Districts, in order of their share", ylabel="Share who signed up")


def _draw_people(axis: Axes, X: pd.DataFrame, probabilities: pd.Series) -> None:
    for housing, rows in X.groupby("housing"):
        style = {"s": 5, "alpha": 0.5, "linewidths": 0, "color": COLOURS[housing]}
        axis.scatter(rows["age"], probabilities[rows.index], label=housing, **style)
    axis.set_title("Estimated: a probability for each person")
    axis.set(xlabel="Age", ylabel="Probability of signing up")
    axis.legend(loc="upper center", ncols=3, frameon=False, markerscale=3, handletextpad=0)


def _draw_rates(axis: Axes, rates: pd.DataFrame, true_rates: pd.Series) -> None:
    groups = list(rates.index)
    axis.vlines(groups, rates["least"], rates["most"], "0.88", lw=11, label="Deterministic bounds")
    errors = [rates["rate"] - rates["low"], rates["high"] - rates["rate"]]
    axis.errorbar(groups, rates["rate"], errors, fmt="ko", label="Estimate, 90% interval")
    axis.plot(groups, true_rates[groups], "_", color="#CC3377", ms=32, mew=2, label="Truth")
    axis.set_title("Estimated: a rate for each group")
    axis.set(xlabel="Housing", ylabel="Share who signed up", xlim=(-0.5, len(groups) - 0.5))
    axis.legend(loc="upper right", frameon=False, markerscale=0.5, borderaxespad=0, fontsize=9)


if __name__ == "__main__":
    draw(Path(__file__).with_suffix(".png"))

"""The page that `fit --report` writes."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, StrictUndefined
from scipy.special import expit

from bagwise._support.progress import tracked
from bagwise.cli import charts, summary
from bagwise.cli.label_quality import LabelQuality
from bagwise.quality import Quality

SHUFFLED_CELLS = 60_000  # rows × columns, which bounds the time to weigh the columns
FEWEST_ROWS = 30
MEASURES = {
    "count": "Held-out log-likelihood of a bag",
    "lmmcm": "Minus the held-out risk",
    "svr_svm": "Minus the held-out balanced error",
    "network": "Minus the held-out risk",
}


def page(
    model: Any,
    frame: pd.DataFrame,
    described: Mapping[str, Any],
    quality: Quality | LabelQuality,
    warned: Sequence[str],
) -> str:
    effects = column_effects(model, frame)
    columns = [
        {"name": c["name"], "text": summary.column_text(c), "effect": effects[c["name"]]}
        for c in described["columns"]
    ]
    measure = MEASURES.get(described["method"], "Minus the held-out share error")
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    template = files("bagwise.cli").joinpath("report.html").read_text("utf-8")
    return environment.from_string(template).render(
        described=described,
        data_text=summary.data_text(described),
        method_text=summary.method_text(described),
        quality=described["quality"],
        shares_chart=isinstance(quality, Quality) and charts.shares(quality),
        has_labels=isinstance(quality, LabelQuality),
        most_points=charts.MOST_POINTS,
        roc_chart=charts.roc(quality.roc),
        tuning_chart=described["tuned"]
        and charts.tuning(model.cv_results_, model.best_params_, measure),
        columns=sorted(columns, key=lambda column: -column["effect"]),
        largest_effect=max(effects.values()) or 1.0,
        has_probability=hasattr(model, "predict_proba"),
        warnings=warned,
    )


def column_effects(model: Any, frame: pd.DataFrame) -> dict[str, float]:
    """How far a row's probability, or score, moves on average when a column is shuffled."""
    estimator, random = summary.estimator_of(model), np.random.default_rng(0)
    columns = estimator.encoder_.columns
    size = max(FEWEST_ROWS, SHUFFLED_CELLS // len(columns))
    rows = frame.iloc[random.permutation(len(frame))[:size]]

    def outputs(rows: pd.DataFrame) -> np.ndarray:
        scores = estimator.decision_function(rows)
        return expit(scores) if hasattr(model, "predict_proba") else scores

    before, effects = outputs(rows), {}
    for column in tracked("Weighing the columns", columns):
        shuffled = rows.copy(deep=False)
        shuffled[column.name] = np.roll(rows[column.name], 1)  # the rows are in random order
        effects[column.name] = float(np.abs(outputs(shuffled) - before).mean())
    return effects

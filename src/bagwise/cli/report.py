"""The page that `fit --report` writes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bagwise.cli import charts, summary
from bagwise.cli.effects import column_effects
from bagwise.cli.label_quality import LabelQuality
from bagwise.cli.pages import render
from bagwise.quality import Quality

MOST_COEFFICIENTS = 100
RARE = 0.03  # a value that a smaller share of the people have is drawn in a pale colour
MEASURES = {
    "count": "Held-out log-likelihood of a bag",
    "lmmcm": "Negative held-out risk",
    "svr_svm": "Negative held-out balanced error",
    "network": "Negative held-out risk",
}


def page(
    model: Any,
    frame: pd.DataFrame,
    described: Mapping[str, Any],
    quality: Quality | LabelQuality,
    warned: Sequence[str],
    weights: np.ndarray | None = None,
) -> str:
    estimator, has_probability = summary.estimator_of(model), hasattr(model, "predict_proba")
    # Of two outcomes, show only the second.
    shown = slice(0 if len(estimator.classes_) > 2 else 1, None)

    def outputs(rows: pd.DataFrame) -> np.ndarray:
        if has_probability:
            return 100 * estimator.predict_proba(rows)[:, shown]
        return estimator.decision_function(rows)

    texts = {column["name"]: summary.column_text(column) for column in described["columns"]}
    columns = column_effects(outputs, frame, list(texts), weights)
    largest = max(np.abs(changes).max() for column in columns for _, changes in column.changes)
    decimals = int(np.clip(2 - np.log10(largest or 1), 1, 6))
    roles = described["roles"]
    single = roles.get("count") or roles.get("share") or roles.get("label")
    measure = MEASURES.get(described["method"], "Negative held-out share error")

    def change(value: float, signed: bool = True) -> str:
        sign = "+" if signed else ""
        return f"{value:{sign}z.{decimals}f}"

    return render(
        "model.html",
        {
            "percent": "{:.1%}".format,
            "contrast_name": summary.contrast_name,
            "error_text": summary.error_text,
            "change": change,
        },
        title=f"Who is likely to have {'which' if described['outcomes'] else 'the'} outcome?",
        warnings=warned,
        described=described,
        data_text=summary.data_text(described),
        method_text=summary.method_text(described),
        response_text=summary.response_text(described),
        outcomes=list(described["outcomes"])[shown] or [single],
        has_probability=has_probability,
        columns=columns,
        texts=texts,
        rare=RARE,
        largest=largest or 1,
        coefficients=_most_significant(described["contrasts"]),
        quality=quality,
        label_source=summary.label_source(bool(described["response_rates"])),
        has_labels=isinstance(quality, LabelQuality),
        shares_chart=isinstance(quality, Quality) and charts.shares(quality),
        calibration_chart=isinstance(quality, Quality) and charts.calibration(quality),
        most_bags=charts.MOST_BAGS,
        colours=charts.COLOURS,
        roc_chart=charts.roc(quality.roc),
        tuning_chart=described["tuned"]
        and charts.tuning(model.cv_results_, model.best_params_, measure),
    )


def _most_significant(coefficients: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the coefficients with the largest absolute z-scores, in their original order."""
    z_scores = [abs(one["coefficient"]) / (one["standard_error"] or np.inf) for one in coefficients]
    return [coefficients[at] for at in np.sort(np.argsort(z_scores)[-MOST_COEFFICIENTS:])]

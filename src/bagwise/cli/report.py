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
RARE = 0.03  # of the people: a value that fewer have is drawn pale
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
    weights: np.ndarray | None = None,
) -> str:
    estimator, has_probability = summary.estimator_of(model), hasattr(model, "predict_proba")
    shown = slice(0 if len(estimator.classes_) > 2 else 1, None)  # of two outcomes, one tells all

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
    measure = MEASURES.get(described["method"], "Minus the held-out share error")
    return render(
        "model.html",
        {
            "percent": "{:.1%}".format,
            "contrast_name": summary.contrast_name,
            "error_text": summary.error_text,
            "change": lambda value, signed=True: f"{value:{'+' * signed}z.{decimals}f}",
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
        coefficients=_clearest(described["contrasts"]),
        quality=quality,
        judged_by=summary.judged_by(bool(described["response_rates"])),
        has_labels=isinstance(quality, LabelQuality),
        shares_chart=isinstance(quality, Quality) and charts.shares(quality),
        calibration_chart=isinstance(quality, Quality) and charts.calibration(quality),
        most_bags=charts.MOST_BAGS,
        colours=charts.COLOURS,
        roc_chart=charts.roc(quality.roc),
        tuning_chart=described["tuned"]
        and charts.tuning(model.cv_results_, model.best_params_, measure),
    )


def _clearest(coefficients: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Those that are most standard errors from 0, in their own order."""
    clarity = [abs(one["coefficient"]) / (one["standard_error"] or np.inf) for one in coefficients]
    return [coefficients[at] for at in np.sort(np.argsort(clarity)[-MOST_COEFFICIENTS:])]

"""The summary of a model that `fit` and `show` print."""

import json
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bagwise._support.by_key import grouped
from bagwise.cli.methods import ESTIMATORS
from bagwise.features.columns import Column
from bagwise.io.errors import counted
from bagwise.persistence.model_file import read_model

WIDTH = 100
MOST_COEFFICIENTS = 200  # at most this many are printed for each outcome
UNRECORDED: dict[str, Any] = {
    "outcomes": {},
    "people": None,
    "known": 0,
    "bounded": 0,
    "without_total": 0,
    "receipt": [],
}


def show(path: Path, as_json: bool) -> None:
    described = describe(*read_model(path))
    print(json.dumps(described, indent=2) if as_json else as_text(described))


def estimator_of(model: Any) -> Any:
    return getattr(model, "best_estimator_", model)


def describe(model: Any, record: Mapping[str, Any]) -> dict[str, Any]:
    """Combine the stored summary of the fit with the estimator's settings and attributes."""
    estimator = estimator_of(model)
    name, encoder = type(estimator).__name__, estimator.encoder_
    settings = {**estimator.get_params(deep=False), **getattr(model, "best_params_", {})}
    own = {key: value for key, value in record.items() if key not in ("missing", "ranges")}
    return {
        "method": next((method for method, of in ESTIMATORS.items() if of == name), name),
        "settings": {key: _scalar(value) for key, value in settings.items()},
        "tuned": list(model.best_params_) if hasattr(model, "cv_results_") else [],
        **UNRECORDED,
        **own,
        "coefficients": _coefficients(estimator, "coefficients_", record),
        "contrasts": _coefficients(estimator, "contrasts_", record),
        "response_rates": np.asarray(getattr(estimator, "response_rates_", [])).tolist(),
        "columns": [_column(column, record) for column in encoder.columns] if encoder else [],
        "left_out": {**record.get("left_out", {}), **(encoder.left_out if encoder else {})},
    }


def _column(column: Column, record: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "name": column.name,
        "type": column.kind,
        "categories": list(column.categories),
        "range": record.get("ranges", {}).get(column.name),
        "missing": record.get("missing", {}).get(column.name),
    }


def _coefficients(estimator: Any, name: str, record: Mapping[str, Any]) -> list[dict[str, Any]]:
    if not hasattr(estimator, "coef_errors_") or estimator.scaling == "rank":
        return []
    table = getattr(estimator, name)
    is_single = len(estimator.classes_) == 2 and not record.get("outcomes")
    table = table.assign(outcome=None if is_single else table["outcome"].map(str))
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _scalar(value: Any) -> Any:
    value = value.item() if hasattr(value, "item") else value
    return value if isinstance(value, bool | int | float | str | None) else repr(value)


def as_text(described: Mapping[str, Any]) -> str:
    columns = {column["name"]: column_text(column) for column in described["columns"]}
    parts = [
        _wrapped(data_text(described)),
        _wrapped("\n".join(described["receipt"])),
        _aligned("Outcomes", {name: f"{s:6.1%}" for name, s in described["outcomes"].items()}),
        _aligned("Columns", columns),
        _aligned("Left out", described["left_out"]),
        _wrapped(method_text(described)),
        _wrapped(response_text(described)),
        *_coefficient_texts(described["contrasts"]),
        _wrapped(described.get("quality", {}).get("text", "")),
    ]
    return "\n\n".join(filter(None, parts))


def data_text(described: Mapping[str, Any]) -> str:
    if "rows" not in described:
        return "This model was saved from Python, so it has no record of its training data."
    has_labels = "label" in described["roles"]
    text = f"Read {counted(described['rows'], 'row')} in {counted(described['bags'], 'bag')}"
    if described["people"]:
        text += f", which stand for {described['people']:,.0f} people"
    if described["rows_left_out"]:
        text += f", and left out {counted(described['rows_left_out'], 'row')} with no "
        text += "label" if has_labels else "share"
    if has_labels:
        return f"{text}. Positive bags hold {described['mean_share']:.1%} of the rows."
    where = " where there is a total" if described["without_total"] else ""
    text += "."
    if not described["outcomes"]:
        text += f" The mean share is {described['mean_share']:.1%}{where}."
    if described["bounded"]:
        text += f" In {counted(described['bounded'], 'bag')} the share is known only within bounds."
    if described["known"]:
        text += f" The outcome is known for {counted(described['known'], 'row')}."
    if described["scale"]:
        text += f" Shares were read on a scale of 0 to {described['scale']}."
    return f"{text} The rows are a sample of their groups." if described["sampled"] else text


def column_text(column: Mapping[str, Any]) -> str:
    text = column["type"]
    if column["categories"]:
        text += f", {counted(len(column['categories']), 'value')}"
    if column["range"]:
        text += ", {:.7g} to {:.7g}".format(*column["range"])
    return text + (f", {column['missing']:,} missing" if column["missing"] else "")


def method_text(described: Mapping[str, Any]) -> str:
    settings = described["settings"]
    text = f"Method: {described['method']}"
    if described["method"] == "count" and settings["learner"] in ("linear", "boost"):
        text += f", with the learner {settings['learner']}"
    if described["method"] != "count" and settings.get("rank"):
        text += f", in its low-rank form (rank {settings['rank']})"
    tuned = ", ".join(f"{name} {_short(settings[name])}" for name in described["tuned"])
    return f"{text}, tuned to {tuned}." if tuned else f"{text}, not tuned."


def response_text(described: Mapping[str, Any]) -> str:
    """Describe the estimated response rates, or return an empty string without a survey."""
    rates, names = described["response_rates"], list(map(repr, described["outcomes"]))
    if not rates:
        return ""
    if not names:
        numbered = [f"class {at}" for at in range(len(rates))]
        names = ["without the outcome", "with it"] if len(rates) == 2 else numbered
    each = "; ".join(f"{name} {rate:.2f}" for name, rate in zip(names, rates, strict=True))
    return (
        f"Response rates, relative to the highest: {each}. They are estimated by comparing the "
        "answers with the totals. Each respondent's weight is divided by the response rate of "
        "their outcome."
    )


def label_source(has_survey: bool) -> str:
    """Name the individual labels on which the model is evaluated."""
    return "respondents' answers" if has_survey else "known labels"


def contrast_name(row: Mapping[str, Any]) -> str:
    """Name a contrast, as in "housing = rents, against owns"."""
    if not row["reference"]:
        return row["feature"]
    column, _, level = row["reference"].partition(" = ")
    return f"{row['feature']}, against {level or column}"


def error_text(row: Mapping[str, Any]) -> str:
    """Format a standard error. Models from earlier releases have none for a contrast."""
    return "unknown" if row["standard_error"] is None else f"{row['standard_error']:.2g}"


def _coefficient_texts(coefficients: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    by_outcome = grouped(coefficients, lambda row: row["outcome"])
    for outcome, rows in by_outcome.items():
        of = "" if outcome is None else f" of {outcome!r}"
        against = " against the mean of all outcomes" if len(by_outcome) > 1 else ""
        entries = {
            contrast_name(row): f"{row['coefficient']:+10.4g}  ({error_text(row)})"
            for row in rows[:MOST_COEFFICIENTS]
        }
        if rows[MOST_COEFFICIENTS:]:
            entries["..."] = f"`bagwise show MODEL --json` has all {len(rows):,}"
        title = f"Coefficients, as log-odds{of}{against} per unit (standard error)"
        yield _aligned(title, entries)


def _short(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _wrapped(text: str) -> str:
    return "\n".join(textwrap.fill(line, WIDTH) for line in text.splitlines())


def _aligned(title: str, entries: Mapping[str, str]) -> str:
    names = [name if name.isprintable() else repr(name) for name in entries]
    width = min(max(map(len, names), default=0), WIDTH // 2)
    lines = [f"  {n:{width}}  {text}" for n, text in zip(names, entries.values(), strict=True)]
    return "\n".join([f"{title}:", *lines]) if lines else ""

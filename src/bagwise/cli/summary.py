"""What `fit` and `show` say of a model."""

import json
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from bagwise._support.by_key import grouped
from bagwise.cli.methods import ESTIMATORS
from bagwise.features.columns import Column
from bagwise.io.errors import counted
from bagwise.persistence.model_file import read_model

WIDTH = 100
MOST_COEFFICIENTS = 200  # that are printed
UNRECORDED: dict[str, Any] = {
    "outcomes": {},
    "people": None,
    "known": 0,
    "bounded": 0,
    "receipt": [],
}


def show(path: Path, as_json: bool) -> None:
    described = describe(*read_model(path))
    print(json.dumps(described, indent=2) if as_json else as_text(described))


def estimator_of(model: Any) -> Any:
    return getattr(model, "best_estimator_", model)


def describe(model: Any, record: Mapping[str, Any]) -> dict[str, Any]:
    """The record of the fit, with what the estimator itself can tell."""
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
        "coefficients": _coefficients(estimator, record),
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


def _coefficients(estimator: Any, record: Mapping[str, Any]) -> list[dict[str, Any]]:
    if not hasattr(estimator, "coef_errors_") or estimator.scaling == "rank":
        return []
    table = estimator.coefficients_
    is_single = len(estimator.classes_) == 2 and not record.get("outcomes")
    return table.assign(outcome=None if is_single else table["outcome"].map(str)).to_dict("records")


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
        *_coefficient_texts(described["coefficients"]),
        _wrapped(described.get("quality", {}).get("text", "")),
    ]
    return "\n\n".join(filter(None, parts))


def data_text(described: Mapping[str, Any]) -> str:
    if "rows" not in described:
        return "Saved from Python, with no record of its data."
    has_labels = "label" in described["roles"]
    text = f"Read {counted(described['rows'], 'row')} in {counted(described['bags'], 'bag')}"
    if described["people"]:
        text += f", which stand for {described['people']:,.0f} people"
    if described["rows_left_out"]:
        text += f", and left out {counted(described['rows_left_out'], 'row')} with no "
        text += "label" if has_labels else "share"
    if has_labels:
        return f"{text}. Positive bags hold {described['mean_share']:.1%} of the rows."
    text += "." if described["outcomes"] else f". The mean share is {described['mean_share']:.1%}."
    if described["bounded"]:
        text += f" In {counted(described['bounded'], 'bag')} it is known only within bounds."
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


def _coefficient_texts(coefficients: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    by_outcome = grouped(coefficients, lambda row: row["outcome"])
    for outcome, rows in by_outcome.items():
        of = "" if outcome is None else f" of {outcome!r}"
        against = " against the mean of all outcomes" if len(by_outcome) > 1 else ""
        entries = {
            row["feature"]: f"{row['coefficient']:+10.4g}  ({row['standard_error']:.2g})"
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

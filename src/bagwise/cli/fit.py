"""`bagwise fit`."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from bagwise._support.files import written_whole
from bagwise.cli import summary
from bagwise.cli.label_quality import LabelQuality, evaluate_labels
from bagwise.cli.messages import progress, say
from bagwise.cli.methods import fitted
from bagwise.cli.options import Reading, check_outputs
from bagwise.io.errors import flag
from bagwise.io.roles import OF_SHARES_FILE, Roles
from bagwise.io.training import Training, read_training
from bagwise.io.values.reader import Conventions
from bagwise.persistence.model_file import write_model
from bagwise.quality import Quality, estimate_quality

FIGURES = (
    *("share_error", "constant_share_error", "assumption_holds", "assumption_p_value"),
    *("auc", "auc_interval", "balanced_error", "bag_auc", "bag_balanced_error"),
    *("label_auc", "label_calibration"),
)


@dataclass(frozen=True)
class Request:
    rows: Path
    shares: Path | None
    reading: Reading
    ignored: Sequence[str]
    method: str
    learner: str | None
    seed: int
    survey: Path | None = None
    all_bags: bool = False

    @property
    def roles(self) -> Roles:
        return Roles(**self.reading.given(Roles))


def run(request: Request, out: Path, report: Path | None, warned: Sequence[str]) -> None:
    _check(request)
    check_outputs({"--out": out, "--report": report}, request.rows, request.shares, request.survey)
    reading = request.reading
    with progress("Reading"):
        data = read_training(
            request.rows,
            request.shares,
            request.roles,
            request.ignored,
            Conventions(**reading.given(Conventions)),
            reading.share_scale,
            categories=reading.category or (),
            numbers=reading.number or (),
            columns=reading.columns or (),
            survey_path=request.survey,
            all_bags=request.all_bags,
        )
    pa.default_memory_pool().release_unused()  # Arrow would otherwise keep the file's text
    with progress(f"Fitting {len(data.frame):,} rows in {data.n_bags:,} bags"):
        model = fitted(request.method, request.learner, data, request.seed)
        quality = evaluate_labels(model, data) if request.roles.label else _evaluate(model, data)
    record = _record(request, data, quality)
    write_model(out, model, record)
    described = summary.describe(model, record)
    if report:
        from bagwise.cli.report import page

        with progress("Drawing the report"):
            html = page(model, data.frame, described, quality, warned, data.observed.weights)
        with written_whole(report) as draft:
            draft.write_text(html, "utf-8")
    wrote = f"Wrote {out}" + (f" and {report}." if report else ".")
    say(f"{summary.as_text(described)}\n\n{wrote}", out, report)


def _check(request: Request) -> None:
    roles, method = request.roles, request.method
    roles.check()
    if bool(roles.label) != (method == "svr_svm"):
        needed = "--share or --count" if roles.label else "--label"
        raise ValueError(f"--method {method} needs {needed}. Leave --method out.")
    if request.reading.scale and not roles.share:
        raise ValueError("--scale applies only to --share. Leave it out.")
    for role in OF_SHARES_FILE:
        if roles.of(role) and not request.shares:
            raise ValueError(
                f"{flag(role)} applies to the shares file. Name that file with --shares FILE."
            )
    only_count = {
        "several outcomes": roles.has_several_outcomes,
        "--learner": request.learner,
        "--survey": request.survey,
        "--all-bags": request.all_bags,
        **{flag(role): roles.of(role) for role in ("weight", "known")},
    }
    for name, is_given in only_count.items():
        if is_given and method != "count":
            raise ValueError(
                f"Only --method count takes {name}, and {method} does not. Leave --method out."
            )


def _evaluate(model: Any, data: Training) -> Quality:
    quality = estimate_quality(model, data.frame, **data.arguments)
    if quality.is_worse_than_constant:
        has_labels = data.arguments["labels"] is not None
        more = "More bags or other columns" if has_labels else "More bags, other columns or --known"
        warnings.warn(
            "The model's mean error on the shares of held-out bags is "
            f"{100 * quality.share_error:.2f} percentage points, which is more than that of a "
            f"constant prediction ({100 * quality.constant_share_error:.2f}). These bags do not "
            f"show that it has learnt anything. {more} may help.",
            stacklevel=2,
        )
    return quality


def _record(request: Request, data: Training, quality: Quality | LabelQuality) -> dict[str, Any]:
    """Return the summary of the fit that the model file stores with the estimator."""
    numbers = data.frame.select_dtypes("number").dropna(axis="columns", how="all")
    bags = data.observed
    shares = quality.true_shares if isinstance(quality, Quality) else bags.shares
    shares = shares if shares.ndim == 2 else np.column_stack([1 - shares, shares])
    people = bags.people * bags.has_total
    means = np.average(np.nan_to_num(shares), axis=0, weights=people).tolist()
    is_bounded = np.not_equal(*bags.count_limits).any(axis=1) & bags.has_total
    label_source = summary.label_source(bags.answers is not None)
    return {
        "bagwise_version": version("bagwise"),
        "seed": request.seed,
        "rows": data.n_rows,
        "rows_left_out": data.rows_left_out,
        "people": None if data.arguments["sample_weight"] is None else float(bags.people.sum()),
        "known": int(bags.known.any(axis=1).sum()),
        "bags": data.n_bags,
        "bounded": int(is_bounded.sum()),
        "without_total": int((~bags.has_total).sum()),
        "all_bags": request.all_bags,
        "has_survey_file": bool(request.survey),
        "sampled": data.totals is not None,
        "mean_share": None if data.outcomes else means[1],
        "outcomes": dict(zip(data.outcomes, means, strict=False)),
        "roles": request.roles.as_record(),
        "scale": data.scale,
        "receipt": data.input_summary,
        "conventions": asdict(data.conventions),
        "left_out": data.columns_left_out,
        "missing": {name: int(values.isna().sum()) for name, values in data.frame.items()},
        "ranges": {name: [float(v.min()), float(v.max())] for name, v in numbers.items()},
        "quality": {
            **{name: _plain(getattr(quality, name)) for name in FIGURES if hasattr(quality, name)},
            "worse_than_constant": isinstance(quality, Quality) and quality.is_worse_than_constant,
            "text": str(quality).replace(summary.label_source(False), label_source),
        },
    }


def _plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    return None if isinstance(value, float) and not isfinite(value) else value

"""`bagwise fit`."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from importlib.metadata import version
from math import isfinite
from pathlib import Path
from typing import Any

import pyarrow as pa

from bagwise._support.files import written_whole
from bagwise.cli import summary
from bagwise.cli.label_quality import LabelQuality, judge_labels
from bagwise.cli.messages import progress
from bagwise.cli.methods import fitted
from bagwise.cli.options import check_outputs
from bagwise.io.model_file import write_model
from bagwise.io.reader import Conventions
from bagwise.io.shares import Roles
from bagwise.io.training import Training, read_training
from bagwise.quality import Quality, estimate_quality

FIGURES = (
    *("share_error", "constant_share_error", "assumption_holds", "assumption_p_value"),
    *("auc", "auc_interval", "balanced_error", "bag_auc", "bag_balanced_error"),
)


@dataclass(frozen=True)
class Request:
    rows: Path
    shares: Path | None
    roles: Roles
    ignored: Sequence[str]
    given: Conventions
    scale: int | None
    method: str
    seed: int


def run(request: Request, out: Path, report: Path | None, warned: Sequence[str]) -> None:
    _check(request)
    check_outputs({"--out": out, "--report": report}, request.rows, request.shares)
    with progress("Reading"):
        data = read_training(
            request.rows,
            request.shares,
            request.roles,
            request.ignored,
            request.given,
            request.scale,
        )
    pa.default_memory_pool().release_unused()  # the file's text, which Arrow would hold on to
    with progress(f"Fitting {len(data.frame):,} rows in {data.n_bags:,} bags"):
        model = fitted(request.method, data, request.seed)
        quality = _judge(model, request, data)
    record = _record(request, data, quality)
    described = summary.describe(model, record)
    with ExitStack() as outputs:  # the report replaces the old one only once the model has
        if report:
            from bagwise.cli.report import page

            with progress("Drawing the report"):
                html = page(model, data.frame, described, quality, warned)
            outputs.enter_context(written_whole(report.resolve())).write_text(html, "utf-8")
        write_model(out.resolve(), model, record)
    print(summary.as_text(described))
    print(f"\nWrote {out}" + (f" and {report}." if report else "."))


def _judge(model: Any, request: Request, data: Training) -> Quality | LabelQuality:
    if request.roles.label:
        return judge_labels(model, data)
    return estimate_quality(model, data.frame, data.shares, bags=data.bags, totals=data.totals)


def _check(request: Request) -> None:
    roles = request.roles
    if [roles.share, roles.count, roles.label].count(None) != 2:
        raise ValueError(
            "Say what is known of each bag with one of --share COL, --count COL and --label COL."
        )
    if bool(roles.label) != (request.method == "svr_svm"):
        needed = "--share or --count" if roles.label else "--label"
        raise ValueError(f"--method {request.method} needs {needed}. Leave --method out.")
    if roles.label and roles.total:
        raise ValueError("--total does not go with --label. Leave it out.")
    if request.scale and roles.share is None:
        raise ValueError("--scale is the scale of --share. Leave it out.")


def _record(request: Request, data: Training, quality: Quality | LabelQuality) -> dict[str, Any]:
    """What the model file keeps of the fit, beside the estimator."""
    numbers = data.frame.select_dtypes("number").dropna(axis="columns", how="all")
    return {
        "bagwise_version": version("bagwise"),
        "seed": request.seed,
        "rows": len(data.frame),
        "rows_left_out": data.rows_left_out,
        "bags": data.n_bags,
        "sampled": data.totals is not None,
        "mean_share": float(data.shares.mean()),
        "roles": {role: name for role, name in asdict(request.roles).items() if name is not None},
        "scale": data.scale,
        "conventions": asdict(data.conventions),
        "left_out": data.columns_left_out,
        "missing": {name: int(values.isna().sum()) for name, values in data.frame.items()},
        "ranges": {name: [float(v.min()), float(v.max())] for name, v in numbers.items()},
        "quality": {
            **{name: _plain(getattr(quality, name)) for name in FIGURES if hasattr(quality, name)},
            "text": str(quality),
        },
    }


def _plain(value: Any) -> Any:
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not isfinite(value) else value

"""The table of all claims."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from studies.summaries.records import markdown_table, write_csv
from studies.theory.claims import Claim, read_record

UNEXPLAINED = "No cause is known. With few repeats, it may be chance."


def write_claims(*, records: Sequence[Path], as_csv: Path, as_markdown: Path) -> None:
    claims = [claim for path in records for claim in read_record(path)[1]]
    rows = [(c.name, c.expected, c.measured, str(c.holds).lower()) for c in claims]
    write_csv(pd.DataFrame(rows, columns=["claim", "expected", "measured", "holds"]), as_csv)
    header = ["Claim", "Measure", "Expected", "Measured", "Holds"]
    as_markdown.write_text(markdown_table(header, list(map(_row, claims))), encoding="utf-8")


def _row(claim: Claim) -> list[str]:
    tolerance = f" (within {claim.tolerance:.2g})" if claim.tolerance else ""
    return [
        f"`{claim.name}`",
        claim.measure,
        f"{claim.relation} {claim.expected:.4g}{tolerance}",
        f"{claim.measured:.4g}",
        "yes" if claim.holds else f"**no**. {claim.reason or UNEXPLAINED}",
    ]

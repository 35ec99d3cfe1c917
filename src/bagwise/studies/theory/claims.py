"""Claims, and the records in which the parts leave them."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd
from threadpoolctl import threadpool_limits

from bagwise.studies.machine import describe_job


@dataclass(frozen=True)
class Claim:
    """That `measured` stands in `relation` to `expected`, give or take `tolerance`."""

    name: str
    measure: str  # what is measured, in words
    measured: float
    relation: str  # =, ≤, ≥, < or >
    expected: float
    tolerance: float = 0.0
    reason: str = ""  # why it fails, if that is known

    @property
    def holds(self) -> bool:
        excess = float(self.measured - self.expected)
        return {
            "=": abs(excess) <= self.tolerance,
            "≤": excess <= self.tolerance,
            "≥": excess >= -self.tolerance,
            "<": excess < 0,
            ">": excess > 0,
        }[self.relation]


Findings = tuple[pd.DataFrame, list[Claim]]


def write_part(inputs: Sequence[Path], outputs: Sequence[Path], *, part: str, repeats: int) -> None:
    with threadpool_limits(1):
        write_record(resolve_name(f"{__package__}.{part}").simulate(repeats), outputs[0])


def write_record(findings: Findings, path: Path) -> None:
    table, claims = findings
    record = {"table": table.to_dict("list"), "claims": list(map(asdict, claims))}
    path.write_text(json.dumps({**record, "job": describe_job()}))


def read_record(path: Path) -> Findings:
    record = json.loads(path.read_text())
    return pd.DataFrame(record["table"]), [Claim(**claim) for claim in record["claims"]]


def means_and_errors(runs: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Each other column's mean over the repeats, and its standard error as NAME_error."""
    groups = runs.groupby(by, sort=False)
    return groups.mean().join(groups.sem().add_suffix("_error")).reset_index()

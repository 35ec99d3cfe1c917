"""Claims, and the records in which the parts leave them."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from studies.jobs import machine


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


def write_record(findings: Findings, path: Path) -> None:
    table, claims = findings
    machine.write_record(path, table=table.to_dict("list"), claims=list(map(asdict, claims)))


def read_record(path: Path) -> Findings:
    record = json.loads(path.read_text())
    return pd.DataFrame(record["table"]), [Claim(**claim) for claim in record["claims"]]


def means_and_errors(runs: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Each other column's mean over the repeats, and its standard error as NAME_error."""
    groups = runs.groupby(by, sort=False)
    return groups.mean().join(groups.sem().add_suffix("_error")).reset_index()

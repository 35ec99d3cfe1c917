"""The parts of the supplement that are checked by simulation alone."""

from pathlib import Path

from threadpoolctl import threadpool_limits

from studies.theory import (
    bounds,
    consistency,
    correction,
    dependence,
    losses,
    merging,
    pairing,
    proportion,
)
from studies.theory.claims import write_record

SIMULATIONS = {
    "proportion": proportion.simulate,
    "correction": correction.simulate,
    "bounds": bounds.simulate,
    "losses": losses.simulate,
    "dependence": dependence.simulate,
    "pairing": pairing.simulate,
    "merging": merging.simulate,
    "consistency": consistency.simulate,
}


def write_part(*, part: str, repeats: int, record: Path) -> None:
    with threadpool_limits(1):
        write_record(SIMULATIONS[part](repeats), record)

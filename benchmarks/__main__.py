"""Run every benchmark, or those named: `python -m benchmarks lmmcm`. A missed target fails."""

import sys

from threadpoolctl import threadpool_limits

from benchmarks import accuracy, codes, command_line, count, ecological, matching, mil, table_s1
from benchmarks.ablation import ablation
from benchmarks.networks import networks
from benchmarks.outcomes import outcomes
from benchmarks.survey import survey
from benchmarks.table import table
from studies.jobs.machine import processor

BENCHMARKS = {
    "lmmcm": table_s1.lmmcm,
    "alter_svm": table_s1.alter_svm,
    "count": count.count,
    "huge_bags": count.huge_bags,
    "outcomes": outcomes,
    "codes": codes.codes,
    "classes": accuracy.classes,
    "few_bags": accuracy.few_bags,
    "table": table,
    "survey": survey,
    "totals": ecological.totals,
    "coverage": ecological.coverage,
    "matching": matching.matching,
    "svr_svm": mil.svr_svm,
    "adult_files": command_line.adult_files,
    "million_rows": command_line.million_rows,
    "networks": networks,
    "ablation": ablation,
}
ONLY_BY_NAME = {"ablation"}  # it has no target, and takes about as long as all the others


def main(names: list[str]) -> None:
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"No benchmark {unknown.pop()!r}. Choose from {', '.join(BENCHMARKS)}.")
    print(f"On {processor()}")
    missed = []
    for name in names or [name for name in BENCHMARKS if name not in ONLY_BY_NAME]:
        print(f"\n{name}")
        with threadpool_limits(1):
            for target, met in BENCHMARKS[name]():
                print(f"  {'met' if met else 'MISSED'}: {target}", flush=True)
                missed += [] if met else [name]
    if missed:
        sys.exit(f"Missed: {', '.join(missed)}")


if __name__ == "__main__":
    main(sys.argv[1:])

"""What each study cost, from its provenance.json."""

from docs.figures._reference import STUDIES, provenance

of = {study: provenance(study) for study in STUDIES}
_ROW = "| `{study}` | {jobs} | {core_minutes:.0f} | {peak_megabytes:,} |\n"
table = "| Study | Jobs | Core-minutes | Peak, MB |\n|---|---|---|---|\n" + "".join(
    _ROW.format(study=study, **record) for study, record in of.items()
)

"""Made-up data, in the form in which the studies read a fetched data set."""

import json

from studies.datasets.canonical import canonical


def written(folder, frame, labels, ignored=()):
    content, record = canonical(frame, labels)
    (folder / "table.csv").write_bytes(content)
    (folder / "table.json").write_text(json.dumps({**record, "ignored": list(ignored)}))
    return folder / "table.csv"

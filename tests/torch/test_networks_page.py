"""The example of docs/guides/neural-networks.md."""

import re

from workspace import ROOT


def test_the_example_is_short_and_learns_the_digits(capsys):
    page = (ROOT / "docs/guides/neural-networks.md").read_text(encoding="utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", page, re.S)
    assert len(example.splitlines()) < 30
    exec(example, {})
    assert int(re.fullmatch(r"Test accuracy: (\d+)%\n", capsys.readouterr().out)[1]) >= 90

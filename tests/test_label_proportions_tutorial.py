"""docs/tutorials/label-proportions.md: its code prints and draws what the page shows.

To renew the pictures, run this file with `--basetemp FOLDER` and copy them from there.
"""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

PAGE = Path(__file__).parents[1] / "docs/tutorials/label-proportions.md"
CODE_AND_OUTPUT = r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?"
DECIMAL = r"\d\.\d+"
TOLERANCE = 0.01  # other processors and library versions round differently


def words_and_numbers(output):
    # The page says that this method's result depends on the processor.
    output = re.sub(rf"(alter-∝SVM) +{DECIMAL}", r"\1", output)
    return re.sub(DECIMAL, "#", output), [float(number) for number in re.findall(DECIMAL, output)]


def test_the_page_shows_what_its_code_prints_and_draws(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    text, names = PAGE.read_text(encoding="utf-8"), {}
    for code, shown in re.findall(CODE_AND_OUTPUT, text, re.S):
        exec(code, names)
        words, numbers = words_and_numbers(capsys.readouterr().out)
        shown_words, shown_numbers = words_and_numbers(shown)
        assert words == shown_words
        assert numbers == pytest.approx(shown_numbers, abs=TOLERANCE), words
    plt.close("all")

    pictures = set(re.findall(r"\]\(pictures/(.*?)\)", text))
    assert pictures == {path.name for path in tmp_path.iterdir()} != set()
    for name in pictures:
        drawn, shown = plt.imread(name), plt.imread(PAGE.parent / "pictures" / name)
        assert drawn.shape == shown.shape
        # The mean colour does not depend on the fonts or the margins of a matplotlib version.
        assert drawn.mean(axis=(0, 1)) == pytest.approx(shown.mean(axis=(0, 1)), abs=0.02)

    # The comparison in the text.
    aucs = names["aucs"]
    ceiling, ours = aucs.pop("Supervised"), aucs.pop("Count likelihood")
    assert max(aucs.values()) == pytest.approx(aucs["Proportion matching"], abs=0.002)
    assert ours == pytest.approx(aucs["Proportion matching"], abs=TOLERANCE)
    assert ceiling - ours == pytest.approx(0.03, abs=TOLERANCE)
    assert names["misled_quality"].share_error < names["quality"].share_error

"""The docs' examples run, and their links lead somewhere."""

import re
import runpy

import pytest
from matplotlib.image import imread
from workspace import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize(
    ("name", "printed"), [("python-library", "held-out bag"), ("rates-in-python", "least")]
)
def test_the_examples_run(name, printed, capsys):
    text = (ROOT / f"docs/guides/{name}.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.S)), {})
    assert printed in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_picture_of_the_readme_can_be_drawn(tmp_path):
    runpy.run_path(ROOT / "docs/pictures/overview.py")["draw"](tmp_path / "overview.png")
    drawn, stored = (imread(at / "overview.png") for at in (tmp_path, ROOT / "docs/pictures"))
    assert drawn.shape == stored.shape


def test_the_api_reference_is_that_of_the_docstrings():
    page = runpy.run_path(ROOT / "docs/api.py")["page"]()
    assert page == (ROOT / "docs/reference/api.md").read_text(encoding="utf-8"), "Run `make api`."

"""Finding the marked figures in a page, and writing their current values."""

import re
from importlib import import_module
from pathlib import Path

from tabulate import tabulate

from docs.figures._reference import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# A marker that follows a backtick is an example in a page about these markers.
NUMBER = re.compile(r'(?<!`)<data value="(?P<field>[^"]+)">[^<]*</data>')
QUOTED_TABLE = re.compile(
    r"^(?P<marker><!-- (?P<source>results/reference/[^\s:]+|figures)(?:: (?P<name>.+))? -->\n)"
    r"(?P<table>(?:\|.*\n)*)",
    re.MULTILINE,
)
CAPTIONED_TABLE = re.compile(r"(?:^(?P<caption>[^|\n].*)\n+)?(?P<table>(?:^\|.*\n?)+)", re.M)

Rows = list[list[str]]


class MarkerError(ValueError):
    """A marker names a figure that the reference does not have."""


def refreshed(page: str, root: Path = ROOT) -> str:
    page = NUMBER.sub(lambda m: f'<data value="{m["field"]}">{_value(m["field"])}</data>', page)
    return QUOTED_TABLE.sub(lambda match: match["marker"] + _table(match, root), page)


def _value(field: str) -> str:
    module = field.partition(".")[0]
    try:
        return f"{{{field}}}".format(**{module: import_module(f"docs.figures.{module}")})
    except (ModuleNotFoundError, AttributeError, LookupError) as error:
        raise MarkerError(f"{field} has no value: {error!r}") from error


def _table(match: re.Match[str], root: Path) -> str:
    quoted = _rows(match["table"])
    if match["source"] == "figures":
        current = _rows(_value(match["name"]))
    else:
        stored = (root / match["source"]).read_text(encoding="utf-8")
        fitting = [
            rows
            for table in CAPTIONED_TABLE.finditer(stored)
            if (table["caption"] or "").strip("#* ").startswith(match["name"] or "")
            and (rows := _part_like(quoted, _rows(table["table"])))
        ]
        if len(fitting) != 1:
            raise MarkerError(
                f"{len(fitting)} tables fit {match['marker'].strip()}. Exactly one must have the "
                "page's rows and columns, and a caption that begins with any words after the colon."
            )
        current = fitting[0]
    if current == quoted:
        return match["table"]
    return tabulate(current[1:], current[0], "github", disable_numparse=True) + "\n"


def _rows(table: str) -> Rows:
    """The cells of a Markdown table, without the rule under its header."""
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()]
    return rows[:1] + rows[2:]


def _part_like(quoted: Rows, stored: Rows) -> Rows | None:
    """The rows and columns of `stored` that `quoted` has, or None if it lacks any of them.

    A row is known by its first cell. One whose first cell is empty goes with the row above.
    """
    if not quoted:
        return stored
    labels = {row[0] for row in quoted if row[0]}
    if not (labels <= {row[0] for row in stored} and set(quoted[0]) <= set(stored[0])):
        return None
    columns = [stored[0].index(name) for name in quoted[0]]
    part, is_quoted = [], True
    for row in stored:
        if row[0]:
            is_quoted = row[0] in labels
        if is_quoted:
            part.append([row[column] for column in columns])
    return part

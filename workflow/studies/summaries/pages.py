"""A table or a record as a web page, which Snakemake's report can show in place."""

from html import escape
from pathlib import Path

from markdown_it import MarkdownIt

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; margin: 2em; color: #222 }
table { border-collapse: collapse; margin: 1em 0; font-variant-numeric: tabular-nums }
th, td { padding: .25em .8em; border-bottom: 1px solid #ddd; text-align: left }
"""


def write_page(*, source: Path, page: Path) -> None:
    text = source.read_text(encoding="utf-8")
    if source.suffix == ".md":
        body = MarkdownIt("js-default").render(text)
    else:
        body = f"<pre>{escape(text)}</pre>"
    head = f'<meta charset="utf-8"><title>{escape(source.stem)}</title><style>{STYLE}</style>'
    page.write_text(f"<!doctype html>\n{head}\n{body}", encoding="utf-8")

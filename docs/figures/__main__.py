"""Rewrite the marked figures in every page."""

import sys

from docs.figures._markers import PAGES, MarkerError, refreshed
from docs.figures._reference import ROOT

for page in PAGES:
    text = page.read_text(encoding="utf-8")
    try:
        new_text = refreshed(text)
    except MarkerError as error:
        sys.exit(f"{page.relative_to(ROOT)}: {error}")
    if new_text != text:
        page.write_text(new_text, encoding="utf-8")
        print(f"Renewed figures in {page.relative_to(ROOT)}. Check the words around them.")

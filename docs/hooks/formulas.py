"""A MkDocs hook that turns each TeX formula into MathML, which browsers typeset with no script."""

import html
import logging
import re

from latex2mathml.converter import convert
from mkdocs.structure.pages import Page

# What the extension pymdownx.arithmatex makes of $…$ and of $$…$$.
FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)
log = logging.getLogger("mkdocs.hooks.formulas")


def on_page_content(content: str, page: Page, **_: object) -> str:
    def typeset(match: re.Match[str]) -> str:
        tag, tex = match[1], html.unescape(match[2]).strip()
        # The converter aligns the columns of `align*`, but does not know `aligned`.
        tex = tex.replace("{aligned}", "{align*}")
        mathml = convert(tex, display="block" if tag == "div" else "inline")
        for command in re.findall(r"\\[A-Za-z]+", mathml):
            log.warning("%s: %s is not a known command, in %s", page.file.src_uri, command, tex)
        return f'<{tag} class="formula">{mathml}</{tag}>'

    return FORMULA.sub(typeset, content)

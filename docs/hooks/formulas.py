"""A MkDocs hook that turns each TeX formula into MathML, which browsers typeset with no script."""

import html
import logging
import re

from latex2mathml.converter import convert
from mkdocs.structure.pages import Page

# What the extension pymdownx.arithmatex makes of $…$ and of $$…$$.
FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)
# Where the converter's output is spaced otherwise than in TeX.
CORRECTIONS = {
    "<mo>&#x0002F;</mo>": '<mo lspace="0" rspace="0">/</mo>',
    "<mo>&#x02016;</mo>": '<mo lspace="0" rspace="0" stretchy="false">‖</mo>',
    "<mi>&#x0007E;</mi>": "<mo>∼</mo>",
    "<mi>log</mi>": '<mo lspace="0.17em" rspace="0.17em">log</mo>',
    "<mi>exp</mi>": '<mo lspace="0.17em" rspace="0.17em">exp</mo>',
}
# A plus or minus after an opening bracket, a comma or an equals sign.
UNARY_SIGN = re.compile(r"(&#x000(?:28|5B|2C|3D);</mo>)<mo>(?=&#x0002B;|&#x02212;)")
log = logging.getLogger("mkdocs.hooks.formulas")


def on_page_content(content: str, page: Page, **_: object) -> str:
    def typeset(match: re.Match[str]) -> str:
        tag, tex = match[1], html.unescape(match[2]).strip()
        # The converter aligns the columns of `align*`, but does not know `aligned`.
        tex = tex.replace("{aligned}", "{align*}")
        mathml = convert(tex, display="block" if tag == "div" else "inline")
        for command in re.findall(r"\\[A-Za-z]+", mathml):
            log.warning("%s: %s is not a known command, in %s", page.file.src_uri, command, tex)
        return f'<{tag} class="formula">{_spaced_as_in_tex(mathml)}</{tag}>'

    return FORMULA.sub(typeset, content)


def _spaced_as_in_tex(mathml: str) -> str:
    for converted, corrected in CORRECTIONS.items():
        mathml = mathml.replace(converted, corrected)
    return UNARY_SIGN.sub(r'\1<mo form="prefix">', mathml)

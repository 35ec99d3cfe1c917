"""A MkDocs hook that draws each Mermaid diagram as SVG, so that the site needs no script for it."""

import mmdr
from mkdocs.config.defaults import MkDocsConfig

# Labels wrap at a greater width than by default, so that a diagram is not several screens high.
SETTINGS = '%%{init: {"flowchart": {"wrappingWidth": 420}}}%%\n'


def on_config(config: MkDocsConfig) -> None:
    fence = {"name": "mermaid", "class": "diagram", "format": _draw}
    config.mdx_configs["pymdownx.superfences"] = {"custom_fences": [fence]}


def _draw(source: str, *_: object, **__: object) -> str:
    return f'<div class="diagram">{mmdr.render(SETTINGS + source).svg()}</div>'

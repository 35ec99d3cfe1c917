"""A MkDocs hook that makes links to the rest of the repository work on the site.

The pages link to results and source files outside docs/. Each such file is added to the site under
repository/: Markdown, source and folders as pages, and pictures and other data as they are.
"""

import os
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

DOCS = Path(__file__).resolve().parents[1]
ROOT = DOCS.parent
# Code is matched too, so that what looks like a link inside it is left alone.
CODE_OR_LINK = re.compile(r"(`+).*?\1|\]\((?P<target>[^)\s:#]+)(?P<anchor>#[^)\s]*)?\)", re.DOTALL)
SOURCE_LANGUAGES = {
    ".py": "python",
    ".pyi": "python",
    ".smk": "python",
    ".yaml": "yaml",
    ".yml": "yaml",
    ".cff": "yaml",
    ".toml": "toml",
    ".json": "json",
    ".txt": "text",
    "": "text",
}
NOT_SEARCHED = "---\nsearch: {exclude: true}\n---\n\n"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add each file that a page links to, and each that those link to in turn."""
    waiting = [DOCS / file.src_uri for file in files.documentation_pages()]
    while waiting:
        for target in _linked_from(waiting.pop()):
            name = _name_on_site(target)
            if name in files.src_uris or not target.exists():
                continue  # MkDocs itself reports a link to a missing file.
            if name.endswith(".md"):
                content = NOT_SEARCHED + _relinked(_markdown(target), target)
                files.append(File.generated(config, name, content=content))
                waiting.append(target)
            else:
                files.append(File.generated(config, name, abs_src_path=str(target)))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    if page.file.generated_by:
        return markdown
    return _relinked(markdown, DOCS / page.file.src_uri)


def _name_on_site(path: Path) -> str:
    is_wrapped = path.is_dir() or path.suffix in SOURCE_LANGUAGES
    if path.is_relative_to(DOCS) and not is_wrapped:
        return path.relative_to(DOCS).as_posix()
    # MkDocs leaves out every name that begins with a dot.
    parts = [part.lstrip(".") for part in path.relative_to(ROOT).parts]
    name = "/".join(["repository", *parts])
    return f"{name}.md" if is_wrapped else name


def _markdown(path: Path) -> str:
    """The page that stands for a file or folder. Its links are relative to `path.parent`."""
    title = f"# {path.relative_to(ROOT).as_posix()}\n\n".replace("_", r"\_")
    if path.is_dir():
        names = sorted(each.name for each in path.iterdir() if each.name != "__pycache__")
        return title + "".join(f"- [`{name}`]({path.name}/{name})\n" for name in names)
    text = path.read_text(encoding="utf-8")
    if path.suffix != ".md":
        return f"{title}`````{SOURCE_LANGUAGES[path.suffix]}\n{text}\n`````\n"
    return text if text.startswith("# ") else title + text


def _linked_from(path: Path) -> list[Path]:
    matches = CODE_OR_LINK.finditer(_markdown(path))
    return [(path.parent / match["target"]).resolve() for match in matches if match["target"]]


def _relinked(markdown: str, path: Path) -> str:
    folder_on_site = Path(_name_on_site(path)).parent

    def relink(match: re.Match[str]) -> str:
        if not match["target"]:
            return match[0]
        target = _name_on_site((path.parent / match["target"]).resolve())
        return f"]({os.path.relpath(target, folder_on_site)}{match['anchor'] or ''})"

    return CODE_OR_LINK.sub(relink, markdown)

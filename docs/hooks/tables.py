"""A MkDocs hook that reads an escaped bar in a table's code as GitHub does: as a bar alone."""

import re


def on_page_content(content: str, **_: object) -> str:
    return re.sub(r"<td>.*</td>", lambda cell: cell[0].replace(r"\|", "|"), content)

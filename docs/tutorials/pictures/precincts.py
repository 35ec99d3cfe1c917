"""Make the pictures of precincts.md and people-and-groups.md from the reports that they describe.

    python docs/tutorials/pictures/precincts.py [FOLDER]

This runs the pages' commands that write a report, and takes screenshots of parts of the reports.
It needs `chromium` on the PATH. If the commands have already been run in a FOLDER, name it, and its
reports are used.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageChops, ImageOps

HERE = Path(__file__).parent
PAGES = ("precincts.md", "people-and-groups.md")
WINDOW = "900,1200"  # CSS pixels; the white space around a picture is cropped
SCALE, MARGIN, COLOURS = 1.5, 12, 128
CHROMIUM_OPTIONS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--hide-scrollbars"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
)


@dataclass(frozen=True)
class Picture:
    """A part of a report: the first group of `pattern` in its HTML."""

    name: str
    report: str
    pattern: str


RATES = r'(<div class="keys.*?)<h2>'
PICTURES = (
    Picture("precincts-rates", "votes.html", RATES),
    Picture("precincts-units", "votes.html", r"<h2>The units.*?(<h3>.*?)<h3>"),
    Picture("precincts-context", "votes.html", r'<h2>Sensitivity.*?(<h3>.*?)<div class="wide">'),
    Picture("precincts-tomography", "old.html", r'(<figure class="tomography">.*?</figure>)'),
    Picture("people-effects", "report.html", r'(<div class="columns">.*?)<p>'),
    Picture("people-rates", "rates.html", RATES),
)


def write_reports(folder: Path) -> None:
    bagwise = [sys.executable, "-c", "from bagwise.cli.app import app; app()"]
    subprocess.run([*bagwise, "demo", "demo"], cwd=folder, check=True)
    for page in PAGES:
        blocks = re.findall(r"```sh\n(.*?)```", (HERE.parent / page).read_text("utf-8"), re.DOTALL)
        for command in "".join(blocks).replace("\\\n", "").splitlines():
            if "--report" in command:
                subprocess.run([*bagwise, *shlex.split(command)[1:]], cwd=folder, check=True)


def excerpt(report: str, pattern: str) -> str:
    """Return a page with the report's style and only the matching part of its body."""
    head, _, body = report.partition("<body>")
    part = re.search(pattern, body, re.DOTALL)
    if not part:
        sys.exit(f"The report has no part that matches {pattern}")
    return f"{head}<body>{part[1]}</body></html>"


def screenshot(html: str, scratch: Path) -> Image.Image:
    chromium = shutil.which("chromium") or sys.exit("Install Chromium, and put it on the PATH.")
    page, picture = scratch / "page.html", scratch / "page.png"
    page.write_text(html, "utf-8")
    options = [
        *CHROMIUM_OPTIONS,
        f"--user-data-dir={scratch / 'profile'}",
        f"--window-size={WINDOW}",
        f"--force-device-scale-factor={SCALE}",
        f"--screenshot={picture}",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.append("--no-sandbox")  # Chromium does not start as root without it
    subprocess.run([chromium, *options, page.as_uri()], check=True, capture_output=True)
    return Image.open(picture).convert("RGB")


def cropped(image: Image.Image) -> Image.Image:
    content = image.crop(ImageChops.invert(image).getbbox())
    return ImageOps.expand(content, MARGIN, "white")


def main() -> None:
    with TemporaryDirectory() as name:
        scratch = Path(name)
        folder = Path(sys.argv[1]) if sys.argv[1:] else scratch
        if folder == scratch:
            write_reports(folder)
        for picture in PICTURES:
            report = (folder / "demo" / picture.report).read_text("utf-8")
            image = cropped(screenshot(excerpt(report, picture.pattern), scratch))
            small = image.quantize(COLOURS, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
            small.save(HERE / f"{picture.name}.png", optimize=True)


if __name__ == "__main__":
    main()

"""What a finished run shows."""

from collections.abc import Sequence
from pathlib import Path


def closing_text(studies: Sequence[str]) -> str:
    """A single study's table, and where each study's files are."""
    parts = []
    for study in dict.fromkeys(studies):
        folder = Path("results", study)
        if len(set(studies)) == 1 and (folder / "table.md").exists():
            parts.append((folder / "table.md").read_text(encoding="utf-8"))
        if study == "table_s1":
            comparison = (folder / "comparison.md").read_text(encoding="utf-8")
            parts += comparison.removeprefix("# ").split("\n\n")[:3]  # not the list of all cells
        plots = ", ".join(sorted(path.name for path in folder.glob("*.png")))
        parts.append(f"The tables and plots are in {folder.resolve()}: {plots}")
    return "".join(f"\n{part.strip()}\n" for part in parts)

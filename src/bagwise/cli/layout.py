"""Laying the packaged workflow out in a user's folder."""

from pathlib import Path

from bagwise._support.files import written_whole

PACKAGE = Path(__file__).parents[1]
PARTS = ("Snakefile", "config.yaml", "workflow", "envs", "profiles")


def lay_out(folder: Path) -> list[Path]:
    """Write the workflow's files, but keep config.yaml. Return the copies kept of other files.

    The rules must match the installed library, so one that differs is replaced. It is renamed
    first, as the user may have changed it. A cluster profile is theirs to edit, and stays.
    """
    # A wheel carries the workflow; an editable install runs from the checkout.
    source = PACKAGE / "_workflow" if (PACKAGE / "_workflow").is_dir() else PACKAGE.parents[1]
    kept = []
    for part in PARTS:
        for path in sorted([source / part, *(source / part).rglob("*")]):
            name = path.relative_to(source)
            target = folder / name
            if not path.is_file() or "__pycache__" in path.parts:
                continue
            if target.exists():
                theirs = part == "config.yaml" or "profiles" in name.parts
                if theirs or target.read_bytes() == path.read_bytes():
                    continue
                kept.append(target.rename(_unused_name(target)))
            target.parent.mkdir(parents=True, exist_ok=True)
            with written_whole(target) as draft:
                draft.write_bytes(path.read_bytes())
    return kept


def _unused_name(path: Path) -> Path:
    number = 1
    while (candidate := path.with_name(f"{path.name}.old{number}")).exists():
        number += 1
    return candidate

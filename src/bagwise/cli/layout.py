"""Copy the packaged workflow into a user's folder."""

from pathlib import Path

from bagwise._support.files import written_whole

PACKAGE = Path(__file__).parents[1]
PARTS = ("Snakefile", "config.yaml", "workflow", "envs", "profiles")


def lay_out(folder: Path) -> list[Path]:
    """Copy the workflow's files into `folder`, and return the backups of files that were replaced.

    The rules must match the installed library, so a file that differs is replaced. It is renamed
    first, because the user may have edited it. An existing config.yaml or profile is never
    replaced.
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

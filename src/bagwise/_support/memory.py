"""How much memory this process may still take."""

from pathlib import Path

import psutil

SURELY_FREE = 2**24


def require_memory(n_bytes: int, what: str, cure: str) -> None:
    """Refuse an allocation that would not fit, before it is made."""
    if n_bytes > SURELY_FREE and n_bytes > (available := available_bytes()):
        digits = 1 if n_bytes - available > 1e8 else 3  # so that the two figures differ
        needed, free = (f"{size / 1e9:,.{digits}f} GB" for size in (n_bytes, available))
        raise MemoryError(f"{what} needs {needed}, and {free} is free. {cure}")


def available_bytes(
    membership: Path = Path("/proc/self/cgroup"), groups: Path = Path("/sys/fs/cgroup")
) -> int:
    """The machine's free memory, or less under `ulimit`, or in a container or a cluster job."""
    limits, process = [], psutil.Process()
    used = process.memory_info()
    if hasattr(used, "data"):  # Linux, which enforces ulimit -v and -d
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (allowed := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                limits.append(allowed - taken)
    lines = membership.read_text().splitlines() if membership.exists() else []
    for line in lines:
        _, controllers, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        for folder in (group, *group.parents):
            for file in ("memory.max", "memory.limit_in_bytes"):  # cgroups 2 and 1
                path = groups / controllers / folder / file
                if path.is_file() and (limit := path.read_text().strip()).isdigit():
                    limits.append(int(limit) - used.rss)
    return max(0, min([psutil.virtual_memory().available, *limits]))

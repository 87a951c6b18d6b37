"""How much memory a job uses, and whether more is to be had. Importing this loads psutil."""

import resource
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

# What must stay free: room for the work between two looks, for a table that doubles, and for the partial result.
_LEAST_RESERVE, _MOST_RESERVE, _RESERVE_SHARE = 64 << 20, 2 << 30, 0.25
_CGROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# For each controller of control groups (version 2 has the empty name): the file of the limit, the file of the current
# use, and the prefix of the names in memory.stat.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}
_last_size = 0


def bytes_used() -> int:
    """The resident memory of this process and its workers."""
    own, total = psutil.Process(), 0
    for process in (own, *own.children(recursive=True)):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def shortage() -> str | None:
    """Whose memory is about to run out if this process goes on growing: "machine", "container" or "process"."""
    global _last_size
    used = psutil.Process().memory_info()
    growing, _last_size = used.rss > _last_size, used.rss
    if not growing:  # it is reusing what an earlier job freed
        return None
    rooms = [
        (psutil.virtual_memory().available, "machine"),
        *((room, "container") for room in _container_rooms()),
    ]
    if sys.platform == "linux":  # no other system enforces these
        for kind, size in ((resource.RLIMIT_AS, used.vms), (resource.RLIMIT_DATA, used.data)):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                rooms.append((limit - size, "process"))
    room, owner = min(rooms)
    return owner if room < min(_LEAST_RESERVE + used.rss * _RESERVE_SHARE, _MOST_RESERVE) else None


def _container_rooms() -> Iterator[int]:
    """The bytes left in each control group that holds this process. Cached files count as free."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        limit, use, prefix = _CGROUP_FILES[controller]
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            folder = _CGROUPS / controller / group
            with suppress(OSError, ValueError):  # the group is hidden from a container, or its limit is "max"
                room = int((folder / limit).read_text()) - int((folder / use).read_text())
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield room + sum(int(counts.get(f"{prefix}{age}_file", 0)) for age in ("active", "inactive"))

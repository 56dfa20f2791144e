"""How much of the machine this process may really use."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

_GROUPS = Path("/sys/fs/cgroup")


def usable_cores(groups: Path = _GROUPS) -> int:
    """A container sees every core of its host, and is held to a quota."""
    has_affinity = hasattr(os, "sched_getaffinity")
    cores = [len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1]
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        cores += [math.ceil(quota / period) for quota, period in _limits(groups, names)]
    return min(cores)


def usable_bytes(groups: Path = _GROUPS) -> int:
    limits = [*_limits(groups, ["memory.max"]), *_limits(groups, ["memory/memory.limit_in_bytes"])]
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *(n for (n,) in limits)])


def _limits(groups: Path, names: list[str]) -> Iterator[list[int]]:
    """The numbers in those files, for our control group and each one above it that sets them."""
    own = Path("/")
    with contextlib.suppress(OSError):
        own /= Path("/proc/self/cgroup").read_text().strip().rpartition(":")[2]
    for group in (own, *own.parents):
        with contextlib.suppress(OSError, ValueError):  # "max" is no limit, and nor is -1
            texts = [(groups / group.relative_to("/") / name).read_text() for name in names]
            if min(numbers := list(map(int, " ".join(texts).split()))) > 0:
                yield numbers

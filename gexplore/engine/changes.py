"""Find the functions that have changed since a Git commit, and those that may call them."""

import os
import re
import subprocess
from bisect import bisect_right

from gexplore.base.errors import UsageError
from gexplore.engine.atlas import Atlas

_HUNK = re.compile(rb"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


def changed_functions(atlas: Atlas, project: str, since: str) -> set[int]:
    """Their entry probes. All of an untracked file counts as changed."""
    commit = _git(
        project, since, "rev-parse", "--verify", "--end-of-options", f"{since}^{{commit}}"
    )
    base = commit.decode().strip()
    edited = _files(project, _git(project, since, "diff", "--name-only", "--relative", "-z", base))
    new = _files(project, _git(project, since, "ls-files", "--others", "--exclude-standard", "-z"))
    changed = {function for path in new & atlas.paths.keys() for function in atlas.functions(path)}
    for path in edited & atlas.paths.keys():
        file = atlas.paths[path]
        starts = sorted((site[1], file.base + site[2]) for site in file.sites)
        options = ("--unified=0", "--no-color", "--no-ext-diff", "--no-textconv")
        for first, count in _HUNK.findall(_git(project, since, "diff", *options, base, "--", path)):
            for line in range(int(first), int(first) + max(int(count or 1), 1)):
                if before := bisect_right(starts, line, key=lambda start: start[0]):
                    changed.add(starts[before - 1][1])
    return changed


def names_leading_to(atlas: Atlas, functions: set[int]) -> set[str]:
    """Of those functions, their classes, and all that use one of these names, and so on."""
    users: dict[str, list[int]] = {}
    for file in atlas.paths.values():
        for guard, mentioned in file.mentions.items():
            for name in mentioned if guard >= 0 else ():
                users.setdefault(name, []).append(atlas.site(file.base + guard).function)
    names: set[str] = set()
    pending = list(functions)
    while pending:
        parts = atlas.site(pending.pop()).detail.split(".")
        for name in {part for part in parts if not part.startswith("__")} - names:
            names.add(name)
            pending += users.get(name, [])
    return names


def _files(project: str, listing: bytes) -> set[str]:
    return {os.path.realpath(f"{project}/{os.fsdecode(name)}") for name in listing.split(b"\0")}


def _git(project: str, since: str, *arguments: str) -> bytes:
    try:
        command = ["git", "--literal-pathspecs", "-C", project, *arguments]
        return subprocess.run(command, capture_output=True, check=True).stdout
    except OSError as error:
        raise UsageError(f"--since needs git: {error.strerror}") from None
    except subprocess.CalledProcessError as error:
        said = error.stderr.decode(errors="replace").strip()
        raise UsageError(f"--since {since}: git cannot find that commit here ({said}).") from None

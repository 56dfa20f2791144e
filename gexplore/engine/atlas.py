"""The measured code as a tree of probes: what leads to each branch, and what lies behind it."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from functools import cached_property

from gexplore.base.errors import TargetError
from gexplore.inputs.entry import Entry
from gexplore.inputs.values import Value
from gexplore.worker.protocol import (
    BRANCH_KINDS,
    HAZARD_KINDS,
    PROBE_KINDS,
    FileMap,
    Site,
    file_key,
)

_MAX_BEHIND = 200
_MAX_NAMESAKES = 6  # a name that more functions share says little about which is called


class _File:
    """Indexed on first use: a campaign on a large package reaches few of its files."""

    def __init__(self, map: FileMap) -> None:
        self.map = map
        self.branch_count = sum(site[0] in BRANCH_KINDS for site in map.sites)

    @cached_property
    def sites(self) -> list[Site]:
        """With their links as ids, and 0 for none."""
        base = self.map.base
        return [
            Site(
                kind,
                line,
                base + function,
                base + guard if guard >= 0 else 0,
                base + partner if partner >= 0 else 0,
                detail,
            )
            for kind, line, function, guard, partner, detail in self.map.sites
        ]

    @cached_property
    def guarded(self) -> dict[int, list[int]]:
        found = defaultdict(list)
        for number, site in enumerate(self.sites, self.map.base):
            if site.kind != "entry" and (site.kind in PROBE_KINDS or site.kind in HAZARD_KINDS):
                found[site.guard].append(number)
        return found

    @cached_property
    def branches(self) -> dict[int, list[int]]:
        """By the entry probe of their function."""
        found: dict[int, list[int]] = {}
        for number, site in enumerate(self.sites, self.map.base):
            if site.kind in PROBE_KINDS:
                found.setdefault(site.function, []).extend([number] * (site.kind != "entry"))
        return found


class Atlas:
    def __init__(self) -> None:
        self.paths: dict[str, FileMap] = {}
        self._files: dict[int, _File] = {}
        self._named: defaultdict[str, list[int]] = defaultdict(list)  # entry probes

    def add(self, map: FileMap) -> None:
        if map.path in self.paths:
            if len(map.sites) != len(self.paths[map.path].sites):
                raise TargetError(
                    f"{map.path} was edited during the run. Run again to go on from the corpus."
                )
            return
        self.paths[map.path] = map
        self._files[file_key(map.base)] = _File(map)
        for number, site in enumerate(map.sites, map.base):
            if site[0] == "entry":
                *owners, name = site[5].split(".")
                self._named[owners[-1] if name == "__init__" and owners else name].append(number)

    def site(self, number: int) -> Site:
        file = self._files[file_key(number)]
        return file.sites[number - file.map.base]

    def file(self, number: int) -> FileMap:
        return self._files[file_key(number)].map

    def is_branch(self, number: int) -> bool:
        return self.site(number).kind in BRANCH_KINDS

    def branch_count(self, path: str) -> int:
        return self._files[file_key(self.paths[path].base)].branch_count

    def functions(self, path: str) -> dict[int, list[int]]:
        """The branches of each of the file's functions, by its entry probe."""
        return self._files[file_key(self.paths[path].base)].branches

    def branches_beside(self, number: int) -> list[int]:
        """Those of the function that the site is in."""
        return self._files[file_key(number)].branches[self.site(number).function]

    def named(self, name: str) -> list[int]:
        return self._named.get(name, [])

    def definition(self, entry: Entry) -> int:
        """The entry probe of an entry point's function; 0 if it is not in measured code."""
        module = entry.name.rpartition(":")[0].replace(".", "/")
        namesakes = self.named(entry.function.rpartition(".")[2])
        return max(namesakes, key=lambda number: module in self.file(number).path, default=0)

    def guarded_by(self, probe: int) -> list[int]:
        """The branches and hazards that come next once the probe is reached."""
        return self._files[file_key(probe)].guarded.get(probe, [])

    def guards_of(self, number: int) -> Iterator[int]:
        while (site := self.site(number)).kind != "entry" and site.guard:
            number = site.guard
            yield number

    def literals(self, number: int) -> tuple[Value, ...]:
        file = self.file(number)
        return file.literals.get(self.site(number).function - file.base, ())

    def mentions(self, probe: int) -> tuple[str, ...]:
        file = self.file(probe)
        return file.mentions.get(probe - file.base, ())

    def behind(self, probe: int, covered: Container[int]) -> int:
        """How many uncovered probes the probe leads to, in its own function and through calls."""
        seen, pending = {probe}, [probe]
        while pending and len(seen) < _MAX_BEHIND:
            current = pending.pop()
            callees = [self.named(name) for name in self.mentions(current)]
            following = [n for n in self.guarded_by(current) if self.is_branch(n)]
            following += [n for group in callees if len(group) <= _MAX_NAMESAKES for n in group]
            for number in following:
                if number not in seen and number not in covered:
                    seen.add(number)
                    pending.append(number)
        return len(seen) - 1

    def reachable(self, path: str, names: Iterable[str]) -> set[int]:
        """The file's functions that the named ones may call, going by the names that they use."""
        functions = self.functions(path)
        by_part = defaultdict(list)
        for function in functions:
            for part in self.site(function).detail.split("."):
                by_part[part].append(function)
        pending = [function for name in names for function in by_part[name]]
        found = set(pending)
        while pending:
            function = pending.pop()
            for probe in (function, *functions[function]):
                callees = {f for name in self.mentions(probe) for f in by_part[name]} - found
                found |= callees
                pending += callees
        return found

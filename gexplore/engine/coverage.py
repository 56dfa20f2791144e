"""Which branches a campaign has covered, out of those that count."""

from collections.abc import Iterable, Iterator

from gexplore.engine.atlas import Atlas
from gexplore.engine.results import FunctionCoverage
from gexplore.inputs.values import Input


class Coverage:
    def __init__(self, atlas: Atlas, only: dict[str, list[str]]) -> None:
        """In the files of `only`, just the named functions count, and what they may call."""
        self.atlas = atlas
        self.probes: set[int] = set()
        self.first_inputs: dict[int, Input] = {}
        self.covered = 0  # branches alone: entering a function is a probe, but no branch
        self._scopes = {path: atlas.reachable(path, names) for path, names in only.items()}

    def add(self, probes: Iterable[int], input: Input) -> list[int]:
        """Returns those that are new."""
        new = sorted(probe for probe in probes if probe not in self.probes)
        self.probes.update(new)
        self.first_inputs |= dict.fromkeys(new, input)
        for probe in new:
            self.covered += self.atlas.is_branch(probe)
            if (scope := self._scopes.get(self.atlas.file(probe).path)) is not None:
                scope.add(self.atlas.site(probe).function)
        return new

    @property
    def total(self) -> int:
        atlas = self.atlas
        whole = sum(atlas.branch_count(path) for path in atlas.paths if path not in self._scopes)
        parts = (atlas.functions(path)[f] for path, scope in self._scopes.items() for f in scope)
        return whole + sum(map(len, parts))

    def is_frontier(self, branch: int) -> bool:
        """Whether it is uncovered, although its condition was reached."""
        if branch in self.probes:
            return False
        site = self.atlas.site(branch)
        return (site.partner or site.guard) in self.probes

    def functions(self) -> Iterator[tuple[str, int, list[int]]]:
        """Each that counts: its file, its entry probe and its branches."""
        for path in self.atlas.paths:
            scope = self._scopes.get(path)
            for function, branches in self.atlas.functions(path).items():
                if scope is None or function in scope:
                    yield path, function, branches

    def by_function(self) -> list[FunctionCoverage]:
        rows = []
        for path, function, branches in self.functions():
            site, covered = self.atlas.site(function), len(self.probes.intersection(branches))
            called = function in self.probes
            rows.append(
                FunctionCoverage(path, site.line, site.detail, called, covered, len(branches))
            )
        return rows

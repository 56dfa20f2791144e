"""Which branches a campaign has covered, out of those that count."""

from collections.abc import Iterable

from gexplore.engine.atlas import Atlas
from gexplore.engine.results import FunctionCoverage


class Coverage:
    def __init__(self, atlas: Atlas, only: dict[str, list[str]]) -> None:
        """In the files of `only`, just the named functions count, and what they may call."""
        self.atlas = atlas
        self.probes: set[int] = set()
        self.covered = 0  # branches alone: entering a function is a probe, but no branch
        self._scopes = {path: atlas.reachable(path, names) for path, names in only.items()}

    def add(self, probes: Iterable[int]) -> list[int]:
        """Returns those that are new."""
        new = sorted(probe for probe in probes if probe not in self.probes)
        self.probes.update(new)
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

    def by_function(self) -> list[FunctionCoverage]:
        rows = []
        for path, file in self.atlas.paths.items():
            scope = self._scopes.get(path)
            for function, branches in self.atlas.functions(path).items():
                if scope is None or function in scope:
                    _, line, *_, name = file.sites[function - file.base]
                    covered = len(self.probes.intersection(branches))
                    rows.append(
                        FunctionCoverage(
                            path, line, name, function in self.probes, covered, len(branches)
                        )
                    )
        return rows

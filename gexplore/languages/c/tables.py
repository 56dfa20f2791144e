"""Number the compiled branches as sites, and make the tables by which the runtime finds them."""

import struct
from array import array
from collections.abc import Iterable, Mapping
from typing import Any

import networkx as nx

from gexplore.base.errors import TargetError
from gexplore.languages.c.disassembly import CALL_BYTES, Block, Listing, Routine
from gexplore.worker.c.child import MAX_SITES
from gexplore.worker.protocol import FileMap, Site, file_base

_MAX_LITERALS = 256


class Tables:
    def __init__(
        self, listing: Listing, routines: Iterable[Routine], literals: Mapping[str, list[Any]]
    ) -> None:
        self.files: dict[str, FileMap] = {}
        self.sites = [0]  # the runtime's numbers start at 1
        self._start, self._span = listing.start, listing.end - listing.start
        self._cells = array("I", [0]) * (self._span // 4 + 3)
        nothing = len(self._cells) - 2  # the list of a block that is not measured
        for routine in listing.routines:
            for step in routine.steps:
                if step.callee.endswith("trace_pc"):
                    self._cells[self._cell(step.address + CALL_BYTES)] = nothing
        for routine in routines:
            if blocks := routine.blocks():
                self._add_routine(routine, blocks, literals.get(routine.name, []))
        if len(self.sites) >= MAX_SITES:
            raise TargetError("The target is too large: the limit is a million branches and tests.")

    def encoded(self) -> bytes:
        return struct.pack("QQ", self._start, self._span) + self._cells.tobytes()

    def _cell(self, address: int) -> int:
        return (address - self._start) // 4

    def _add_routine(self, routine: Routine, blocks: list[Block], literals: list[Any]) -> None:
        path = routine.file
        file = self.files.setdefault(path, FileMap(path, file_base(path), [], {}, {}))
        entry, first_number = len(file.sites), len(self.sites)
        edges = [(b.address, to) for b in blocks if len(b.following) > 1 for to in b.following]
        indices = {edge: index for index, edge in enumerate(edges, entry + 1)}
        guards, lines = _guards(blocks, indices, entry), {b.address: b.line for b in blocks}
        sites = [Site("entry", routine.line, entry, -1, -1, routine.name)]
        operations = []
        for block in blocks:
            own = [indices[block.address, to] for to in block.following if len(block.following) > 1]
            guard, is_pair = guards.get(block.address, entry), len(own) == 2
            for index, to in zip(own, block.following, strict=False):
                partner = sum(own) - index if is_pair else -1
                sites.append(Site("jump", block.test_line, entry, guard, partner, lines[to]))
            for step in block.operations:
                kind = "match" if step.callee.endswith("switch") else "compare"
                decided = own[0] if is_pair and kind == "compare" else -1
                operations.append(
                    (step, Site(kind, step.line, entry, guard, decided, block.is_equality))
                )
            file.mentions[guard] = (*file.mentions.get(guard, ()), *block.callees)
            self._cells[self._cell(block.address)] = len(self._cells)
            self._cells.append(first_number if block is blocks[0] else 0)
            for index, to in zip(own, block.following, strict=False):
                self._cells.extend((to - self._start, first_number + index - entry))
            self._cells.append(0)
        for step, site in operations:
            self._cells[self._cell(step.address + CALL_BYTES)] = first_number + len(sites)
            sites.append(site)
        file.sites.extend(map(tuple, sites))
        file.literals[entry] = tuple(literals[:_MAX_LITERALS])
        self.sites += range(file.base + entry, file.base + len(file.sites))


def _guards(blocks: list[Block], edges: dict[tuple[int, int], int], entry: int) -> dict[int, int]:
    """For each block, the last branch that every way to it takes."""
    flow = nx.DiGraph()
    flow.add_node(start := blocks[0].address)
    for block in blocks:
        for to in block.following:
            edge = (block.address, to)
            nx.add_path(flow, [block.address, *[edge] * (edge in edges), to])
    dominators, guards = nx.immediate_dominators(flow, start), {start: entry}
    for _, node in nx.bfs_edges(flow, start):  # a dominator is always nearer to the start
        guards[node] = edges.get(node) or guards[dominators[node]]
    return guards

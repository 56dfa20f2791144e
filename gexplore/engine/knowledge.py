"""What workers have learnt of the program, whichever pool they are in."""

from dataclasses import dataclass, field
from typing import Any

from gexplore.base.errors import TargetError
from gexplore.engine.atlas import Atlas
from gexplore.inputs.entry import Entry, entries_from_plain
from gexplore.worker.protocol import FileMap


@dataclass
class Knowledge:
    atlas: Atlas = field(default_factory=Atlas)
    entries: dict[str, Entry] = field(default_factory=dict)
    plain_entries: tuple[Any, ...] = ()
    skipped: list[str] = field(default_factory=list)
    lethal: dict[str, str] = field(default_factory=dict)  # by module: what importing it did
    protection: str = ""
    blocked: dict[tuple[str, str], None] = field(default_factory=dict)

    def hear(self, kind: str, *details: Any) -> None:
        if kind == "measured":
            self.atlas.add(FileMap(*details[0]))
        elif kind == "blocked":
            self.blocked[details[0], details[1]] = None
        elif kind == "contained":  # machines may differ
            layers = filter(None, (*self.protection.split(", or "), details[0]))
            self.protection = ", or ".join(dict.fromkeys(layers))
        elif kind == "ready":
            if not self.entries:
                self._meet(*details)
        elif kind == "refused":
            raise TargetError(details[0])
        else:
            raise RuntimeError(f"A worker failed:\n{details[0]}")

    def _meet(self, entries: list[Any], skipped: list[str]) -> None:
        self.plain_entries = tuple(entries)
        self.entries = {entry.name: entry for entry in entries_from_plain(entries)}
        self.skipped = [*(f"{module}: {why}" for module, why in self.lethal.items()), *skipped]
        if not self.entries:
            reasons = "".join(f"\n  {reason}" for reason in self.skipped)
            raise TargetError(
                "The target has no entry point: no public function or class can be called. "
                f"Name one as file.py::function.{reasons}"
            )

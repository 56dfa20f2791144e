"""Findings that have been accepted. One is known by its code and not by its line, which moves."""

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gexplore.base.errors import UsageError
from gexplore.base.files import write_output
from gexplore.base.listings import source_line
from gexplore.engine.results import Finding

FORMAT_VERSION = 1
_FIELDS = ("file", "function", "kind", "exception", "code")


class Baseline:
    def __init__(self, path: Path, import_paths: Sequence[str], may_be_new: bool) -> None:
        self._path, self._roots = path, import_paths
        self._accepted = self._read(may_be_new)

    def _read(self, may_be_new: bool) -> set[tuple[str, ...]]:
        path = self._path
        if may_be_new and not path.exists():
            return set()
        try:
            stored = json.loads(path.read_bytes())
            if stored["version"] != FORMAT_VERSION:
                raise ValueError(f"format version {stored['version']!r} is unknown to this release")
            return {tuple(str(f[key]) for key in _FIELDS) for f in stored["findings"]}
        except OSError as error:
            cure = "--update-baseline makes one"
            raise UsageError(
                f"Cannot read the baseline {path}: {error.strerror}; {cure}."
            ) from None
        except (KeyError, RecursionError, TypeError, ValueError) as error:
            raise UsageError(f"{path} is not a baseline that can be read: {error}") from None

    def accept(self, findings: Sequence[Finding]) -> None:
        # Read again, as another run may have added to it.
        self._accepted = self._read(may_be_new=True) | set(map(self._key, findings))
        listed = [dict(zip(_FIELDS, key, strict=True)) for key in sorted(self._accepted)]
        content = json.dumps({"version": FORMAT_VERSION, "findings": listed}, indent=1)
        write_output(self._path, content.encode() + b"\n")

    def mark(self, findings: Sequence[Finding]) -> list[Finding]:
        return [replace(f, accepted=self._key(f) in self._accepted) for f in findings]

    def _key(self, finding: Finding) -> tuple[str, ...]:
        if not finding.traceback:
            return ("", finding.location, finding.kind, finding.exception, "")
        frame = finding.traceback[-1]
        is_exact = finding.kind == "exception" and finding.exception != "RecursionError"
        code = source_line(frame.file, frame.line).strip() if is_exact else ""
        roots = [root for root in self._roots if Path(frame.file).is_relative_to(root)]
        is_installed = "-packages/" in frame.file or not roots
        file = (
            "/".join(Path(frame.file).parts[-2:])
            if is_installed
            else os.path.relpath(frame.file, roots[0])
        )
        return (file, frame.function, finding.kind, finding.exception, code)

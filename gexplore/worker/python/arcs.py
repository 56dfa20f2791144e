"""Measure with coverage.py, which is loaded from gexplore's environment and not the target's."""

import importlib.util
import sys
from typing import Any


class ArcMeter:
    def __init__(self, home: str, files: tuple[str, ...]) -> None:
        spec = importlib.util.spec_from_file_location("coverage", f"{home}/__init__.py")
        assert spec and spec.loader
        coverage: Any = importlib.util.module_from_spec(spec)
        sys.modules["coverage"] = coverage
        spec.loader.exec_module(coverage)
        patterns = [file.translate(dict.fromkeys(map(ord, "[]*"), "?")) for file in files]
        self._meter = coverage.Coverage(None, branch=True, config_file=False, include=patterns)
        self._meter.start()

    def arcs(self) -> dict[str, list[tuple[int, int]]]:
        data = self._meter.get_data()
        return {file: data.arcs(file) or [] for file in data.measured_files()}

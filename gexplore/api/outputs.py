"""The files that a caller asked for: checked before a run, and written after it."""

import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from gexplore.base.errors import UsageError
from gexplore.base.files import prepare_file, write_output
from gexplore.engine import exemplars
from gexplore.engine.coverage import Coverage
from gexplore.engine.pool import Limits, Pool
from gexplore.engine.replay import tool_counts
from gexplore.engine.results import Figure, Finding, Report
from gexplore.inputs.values import Input
from gexplore.reports import pytest_file
from gexplore.reports.baseline import Baseline
from gexplore.reports.json_report import to_json
from gexplore.reports.seal import check_replaceable, sealed
from gexplore.worker.protocol import Behaviour

if TYPE_CHECKING:
    from gexplore.languages.c.program import CProgram

OptionalPath = str | os.PathLike[str] | None
_REPLAY_SHARE, _REPLAY_SECONDS = 0.08, 0.0012  # of the budget at least, and for each input
_GCOV_BATCH = 50


@dataclass(frozen=True, slots=True)
class Outputs:
    json: OptionalPath = None
    emit_tests: OptionalPath = None
    coverage_data: OptionalPath = None
    cobertura: OptionalPath = None
    lcov: OptionalPath = None
    junit: OptionalPath = None
    markdown: OptionalPath = None
    html: OptionalPath = None
    baseline: OptionalPath = None
    update_baseline: bool = False
    standard_coverage: bool = False  # coverage.py's or gcov's figure, even if no file is wanted

    @property
    def needs_standard_coverage(self) -> bool:
        return any((self.standard_coverage, self.coverage_data, self.cobertura, self.lcov))

    def seconds_needed(self, budget: float, corpus: int) -> float:
        """Of the budget, for the replays that follow a search which has kept that many inputs."""
        replays = bool(self.emit_tests) + self.needs_standard_coverage
        if not replays or budget == math.inf:
            return 0
        return min(max(_REPLAY_SHARE * budget, _REPLAY_SECONDS * corpus * replays), budget / 2)


class Publisher:
    def __init__(self, outputs: Outputs, pool: Pool) -> None:
        """Refuses now, and not after the budget is spent, what cannot be written."""
        self._outputs, self._pool = outputs, pool
        self._rendered: dict[int, str] = {}
        given = {field.name: getattr(outputs, field.name) for field in fields(outputs)}
        self._paths = {
            name: Path(path) for name, path in given.items() if path not in (None, False, True)
        }
        for name, path in self._paths.items():
            if name != "baseline" or outputs.update_baseline:
                prepare_file(path)
        if outputs.emit_tests:
            check_replaceable(Path(outputs.emit_tests))
        if outputs.coverage_data and pool.program.build:
            raise UsageError(
                "--coverage-data is coverage.py's file. For C, use --lcov or --cobertura."
            )
        if outputs.update_baseline and not outputs.baseline:
            raise UsageError("--update-baseline needs --baseline FILE.")
        roots, path_given = [pool.program.project], self._paths.get("baseline")
        self._baseline = path_given and Baseline(path_given, roots, outputs.update_baseline)

    def publish(
        self,
        report: Report,
        coverage: Coverage,
        corpus: Sequence[Input],
        failing: Sequence[Input],  # one for each of the report's findings
        until: float,
    ) -> Report:
        paths = self._paths
        if self._baseline:
            if self._outputs.update_baseline:
                self._baseline.accept(report.findings)
            report = replace(report, findings=self._baseline.mark(report.findings))
        found = list(zip(report.findings, failing, strict=True))
        if self._outputs.needs_standard_coverage:
            survivable = [input for finding, input in found if finding.kind == "exception"]
            report = replace(report, standard_coverage=self._measure([*corpus, *survivable]))
        if "emit_tests" in paths:
            count = self._write_tests(paths["emit_tests"], corpus, found, until)
            report = replace(
                report, notes=[*report.notes, f"Wrote {count} tests to {paths['emit_tests']}."]
            )
        self._write_reports(report, coverage)
        return report

    def _measure(self, inputs: list[Input]) -> Figure:
        pool, (data, *files) = (
            self._pool,
            map(self._paths.get, ("coverage_data", "cobertura", "lcov")),
        )
        if pool.program.build:
            return _under_gcov(pool, inputs, *files)
        from gexplore.reports import coverage_files  # coverage.py is slow to import

        return coverage_files.measure(pool, inputs, data, *files)

    def _render(self, input: Input) -> str:
        if id(input) not in self._rendered:  # not by value, as 1 equals True
            entry = self._pool.known.entries[input[0]]
            self._rendered[id(input)] = self._pool.program.render(entry, input)
        return self._rendered[id(input)]

    def _write_reports(self, report: Report, coverage: Coverage) -> None:
        from gexplore.reports import ci, html_report

        encoders: dict[str, Callable[[Report], bytes]] = {
            "json": to_json,
            "junit": ci.to_junit,
            "markdown": ci.to_markdown,
            "html": lambda report: html_report.to_html(report, coverage, self._render),
        }
        for name in encoders.keys() & self._paths.keys():
            write_output(self._paths[name], encoders[name](report))

    def _write_tests(
        self, path: Path, corpus: Sequence[Input], found: list[tuple[Finding, Input]], until: float
    ) -> int:
        pool = self._pool
        if pool.program.build:
            from gexplore.languages.c.reproducer import COMMENT, to_c

            check_replaceable(path)
            cases_in_c = [(finding.kind, finding.headline, input) for finding, input in found]
            write_output(
                path, sealed(to_c(cases_in_c, cast("CProgram", pool.program), path), COMMENT)
            )
            return len(found)
        passing = exemplars.choose(pool, corpus, min(until, time.monotonic() + 20))
        wanted: list[tuple[Finding | None, Input]] = [(None, input) for input in passing]
        wanted += [(finding, input) for finding, input in found if finding.kind == "exception"]
        behaviours = exemplars.steady_behaviours(pool, [input for _, input in wanted])
        cases = [
            pytest_file.Case(input, behaviour, finding)
            for (finding, input), behaviour in zip(wanted, behaviours, strict=True)
            if behaviour and (behaviour.raised or not finding)
        ]
        cases += [pytest_file.Case(i, Behaviour(), f) for f, i in found if f.kind != "exception"]
        check_replaceable(path)
        folders = pool.program.file_import_paths
        write_output(path, pytest_file.to_pytest(cases, pool.known.entries, path, folders))
        return len(cases)


def _under_gcov(search: Pool, inputs: list[Input], xml: Path | None, lcov: Path | None) -> Figure:
    from gexplore.languages.c.gcov import summarise

    counting = cast("CProgram", search.program).for_gcov()
    settings = replace(search.settings, timeout=10 * search.settings.timeout)
    with Pool(counting, settings, Limits()) as pool:
        pool.wait_until_ready()
        batches = tool_counts(pool, inputs, _GCOV_BATCH)
        counts = {name: content for batch in batches for name, content in batch.items()}
    return Figure(*summarise(counting, counts, search.known.atlas.paths, xml, lcov), "gcov")

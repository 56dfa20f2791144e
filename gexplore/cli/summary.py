"""What is shown at the end: coverage by function, the findings, and what was blocked."""

from __future__ import annotations

import os
import textwrap
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table

from gexplore.api.lines import annotation, figures
from gexplore.base.listings import short_path, source_line
from gexplore.base.text import printable
from gexplore.engine.results import Finding, Report

if TYPE_CHECKING:
    from gexplore.graph.graph import Graph

MAX_FUNCTIONS, MAX_GAPS, MAX_BLOCKED, MAX_NOTES, MAX_CALL = 30, 8, 10, 20, 2000
MAX_DOUBTFUL = 8


def console() -> Console:
    return Console(markup=False, highlight=False, emoji=False)


def conclude(report: Report, fail_under: float) -> int:
    """Print the report, and return the exit status."""
    out = console()

    def say(text: str = "", style: str = "") -> None:
        out.print(printable(text), style=style, soft_wrap=True)

    say()
    _show_functions(out, report)
    if report.gaps:
        say()
        say("Not covered, the most valuable first:", "bold")
    for gap in report.gaps[:MAX_GAPS]:
        say(f"  {Path(gap.file).name}: {gap.reason}")
    for number, finding in enumerate(report.findings, 1):
        say()
        status = f" ({'accepted' if finding.accepted else finding.status})".replace(
            " (confirmed)", ""
        )
        say(f"Finding {number}: {finding.headline}{status}", "bold red")
        for line in _details(finding):
            say(f"  {line}")
    if report.doubtful:
        say()
        say("These calls fail too, but may not be meant to work. They are not findings:", "bold")
    for line in _capped(list(map(_doubtful_line, report.doubtful)), MAX_DOUBTFUL):
        say(f"  {line}")
    say()
    for note in _capped(report.notes, MAX_NOTES):
        say(note, "yellow")
    blocked = [f"Blocked: {action} {subject}" for action, subject in report.blocked]
    for line in _capped(blocked, MAX_BLOCKED):
        say(line, "yellow")
    say(f"Contained by {report.protection}.", "dim")
    count = len(report.findings)
    say(
        f"{'Interrupted. ' * report.interrupted}{report.covered}/{report.total} branches "
        f"({report.percent:.1f}%), {count} finding{'s' * (count != 1)}, "
        f"{report.executions:,} executions in {report.seconds:.1f} s",
        "bold",
    )
    for figure in figures(report)[1:]:
        say(figure)
    is_short = bool(report.standard_coverage and report.standard_coverage.percent < fail_under)
    if is_short:
        say(f"Coverage is under the threshold of {fail_under:g}%.", "red")
    if os.environ.get("GITHUB_ACTIONS") == "true":
        print(*map(annotation, report.new_findings), sep="\n")
    return int(bool(report.new_findings) or is_short)


def _show_functions(out: Console, report: Report) -> None:
    rows = [f for f in report.functions if f.total or not f.name.endswith("<lambda>")]
    shown = rows
    if len(rows) > MAX_FUNCTIONS:  # keep those that were reached and have the most left to cover
        shown = sorted(rows, key=lambda f: (not f.called, f.covered - f.total))[:MAX_FUNCTIONS]
    table = Table("Function", "Branches", "Where", box=None, pad_edge=False)
    table.columns[1].justify = "right"
    for column in table.columns:
        column.overflow = "fold"
    for row in shown:
        branches = f"{row.covered}/{row.total}" if row.called else f"not called, 0/{row.total}"
        style = "green" if row.called and row.covered == row.total else ""
        table.add_row(
            printable(row.name),
            branches,
            printable(f"{Path(*Path(short_path(row.file)).parts[-2:])}:{row.line}"),
            style=style,
        )
    out.print(table)
    if len(shown) < len(rows):
        out.print(f"... and {len(rows) - len(shown)} more functions, which --json lists.")


def _details(finding: Finding) -> list[str]:
    is_long = len(finding.call) > MAX_CALL
    lines = (finding.call[:MAX_CALL] + "... (the stored input has all of it)" * is_long).split("\n")
    for frame in finding.traceback:
        lines.append(f'  File "{short_path(frame.file)}", line {frame.line}, in {frame.function}')
        lines.append(f"    {source_line(frame.file, frame.line).strip()}")
    if finding.message:
        lines.append(f"{finding.exception}: {finding.message}")
    return [*lines, f"Stored in {finding.input}"]


def _doubtful_line(finding: Finding) -> str:
    call = textwrap.shorten(finding.call.replace("\n", "; "), 120, placeholder=" ...")
    return f"{finding.headline}, from {call}: {finding.doubt}."


def _capped(lines: list[str], limit: int) -> list[str]:
    return lines[:limit] + [f"... and {len(lines) - limit} more, which --json lists."] * (
        len(lines) > limit
    )


def show_graph(graph: Graph) -> None:
    out = console()
    out.print(f"{len(graph.nodes):,} nodes, {len(graph.links):,} edges", style="bold")
    nodes, edges = (node.kind.name for node in graph.nodes), (link[2].name for link in graph.links)
    for title, names in (("Nodes", nodes), ("Edges", edges)):
        table = Table(title, "", box=None, pad_edge=False)
        table.columns[1].justify = "right"
        for name, count in Counter(names).most_common():
            table.add_row(name.lower().replace("_", " "), f"{count:,}")
        out.print()
        out.print(table)

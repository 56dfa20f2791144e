"""One self-contained page, with no script: growth, findings, and the source with its inputs."""

import html
from collections import defaultdict
from collections.abc import Callable, Iterator

from gexplore.base.listings import short_path, source_lines
from gexplore.base.text import printable
from gexplore.engine.coverage import Coverage
from gexplore.engine.gaps import describe
from gexplore.engine.results import Report
from gexplore.inputs.values import Input
from gexplore.reports.ci import figures

_MAX_CALL, _SHOWN_GAPS, _OPEN_FILES = 600, 20, 3
_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>gexplore report</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
pre, code, .line { font: 13px/1.5 ui-monospace, monospace; white-space: pre-wrap;
                   overflow-wrap: anywhere }
pre { background: #f4f4f6; padding: .5rem .8rem; margin: .2rem 0 .6rem 3.8rem }
h3 + pre { margin-left: 0 }
.line { display: block; padding-left: 3.8rem; text-indent: -3.8rem }
.line b { display: inline-block; width: 3rem; margin-right: .8rem; text-align: right;
          text-indent: 0; color: #777; font-weight: normal }
summary { cursor: pointer }
.covered { background: #d9f5df } .frontier { background: #fff0b8 }
.unreached { background: #fbdcdc }
svg { width: 100%; max-width: 44rem; font-size: 12px }
</style>
<h1>gexplore report</h1>"""
_LEGEND = (
    '<h2>Source</h2><p><span class="covered">Covered</span>: every branch of the line. '
    '<span class="frontier">Frontier</span>: reached, with a branch still to take. '
    '<span class="unreached">Unreached</span>. Click a line for the inputs that reached it.</p>'
)


def to_html(report: Report, coverage: Coverage, render: Callable[[Input], str]) -> bytes:
    totals = [*figures(report), f"{report.executions:,} executions in {report.seconds:.1f} s"]
    parts = [_HEAD, "<ul>", *(f"<li>{_text(total)}</li>" for total in totals), "</ul>"]
    parts += [_curve(report), f"<h2>Findings ({len(report.findings)})</h2>"]
    for finding in report.findings:
        status = "accepted" if finding.accepted else finding.status
        shown = (
            f"{finding.call[:_MAX_CALL]}\n# {finding.exception or finding.kind}: {finding.message}"
        )
        parts.append(f"<h3>{_text(finding.headline)} ({status})</h3><pre>{_text(shown)}</pre>")
    reasons = [f"{short_path(gap.file)}: {gap.reason}" for gap in report.gaps[:_SHOWN_GAPS]]
    if reasons := [*reasons, *report.notes]:
        parts += [
            "<h2>Not covered</h2><ul>",
            *(f"<li><code>{_text(r)}</code></li>" for r in reasons),
            "</ul>",
        ]
    by_file: defaultdict[str, list[int]] = defaultdict(list)
    for path, _, branches in coverage.functions():
        by_file[path] += branches
    parts.append(_LEGEND)
    for path, branches in by_file.items():
        count = f"{len(coverage.probes.intersection(branches))}/{len(branches)} branches"
        parts.append(f"<details{' open' * (len(by_file) <= _OPEN_FILES)}>")
        parts.append(f"<summary>{_text(short_path(path))}: {count}</summary>")
        parts += [*_listing(path, branches, coverage, render), "</details>"]
    return "\n".join(parts).encode()


def _listing(
    path: str, branches: list[int], coverage: Coverage, render: Callable[[Input], str]
) -> Iterator[str]:
    by_line = defaultdict(list)
    for branch in branches:
        by_line[coverage.atlas.site(branch).line].append(branch)
    for number, code in enumerate(source_lines(path), 1):
        line = f"<b>{number}</b>{_text(code.rstrip().expandtabs())}"
        notes, here = [], by_line.get(number, [])
        for branch in here:
            if input := coverage.first_inputs.get(branch):
                call = render(input)[:_MAX_CALL]
                notes.append(f"# {coverage.atlas.site(branch).kind}\n{call}")
            elif coverage.is_frontier(branch):
                notes.append(f"# {describe(coverage, branch)}")
        if notes:
            state = "covered" if coverage.probes.issuperset(here) else "frontier"
            shown = _text("\n".join(notes))
            summary = f'<summary class="line {state}">{line}</summary>'
            yield f"<details>{summary}<pre>{shown}</pre></details>"
        else:
            yield f'<div class="line{" unreached" * bool(here)}">{line}</div>'


def _curve(report: Report) -> str:
    if not report.steps:
        return ""
    end, top = report.steps[-1].seconds or 1, report.total or 1
    path = "".join(
        f"H{50 + 640 * step.seconds / end:.1f}V{170 - 160 * step.covered / top:.1f}"
        for step in report.steps
        if step.reward
    )
    return (
        '<svg viewBox="0 0 700 195" role="img" aria-label="Branches covered over time">'
        '<path d="M50 10V170H690" fill="none" stroke="#999"/>'
        f'<path d="M50 170{path}H690" fill="none" stroke="#1a7f37" stroke-width="2"/>'
        f'<g text-anchor="end"><text x="44" y="15">{report.total}</text>'
        f'<text x="44" y="174">0</text><text x="690" y="188">{end:.1f} s</text></g>'
        '<text x="54" y="188">Branches covered over time</text></svg>'
    )


def _text(text: str) -> str:
    return html.escape(printable(text, keep_lines=True))

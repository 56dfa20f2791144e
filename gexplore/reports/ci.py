"""The report as CI systems show it: JUnit XML, Markdown, and GitHub's annotations."""

import re
from xml.etree import ElementTree

from gexplore.base.listings import short_path
from gexplore.base.text import printable
from gexplore.engine.results import Finding, Report

_SHOWN_GAPS = 10


def figures(report: Report) -> list[str]:
    lines = [
        f"{report.covered}/{report.total} branches ({report.percent:.1f}%) by gexplore's count"
    ]
    if standard := report.standard_coverage:
        lines.append(
            f"{standard.covered}/{standard.total} branches ({standard.percent:.1f}%) by "
            f"{standard.tool}'s, which the coverage files and --fail-under use"
        )
    return lines


def to_junit(report: Report) -> bytes:
    new = len(report.new_findings)
    counts = {
        "tests": len(report.findings) + 1,
        "failures": new,
        "skipped": len(report.findings) - new,
    }
    attributes = {key: str(value) for key, value in {**counts, "time": report.seconds}.items()}
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", attributes, name="gexplore", errors="0")
    run = ElementTree.SubElement(suite, "testcase", classname="gexplore", name="exploration")
    ElementTree.SubElement(run, "system-out").text = "\n".join(figures(report))
    for finding in report.findings:
        case = ElementTree.SubElement(
            suite, "testcase", classname="gexplore", name=finding.headline
        )
        tag = "skipped" if finding.accepted else "failure"
        detail = ElementTree.SubElement(case, tag, message=printable(finding.message))
        detail.text = printable(finding.call, keep_lines=True)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))


def to_markdown(report: Report) -> bytes:
    new = len(report.new_findings)
    lines = ["## gexplore", "", *(f"- {figure}" for figure in figures(report))]
    lines.append(f"- {new} new findings, and {len(report.findings) - new} accepted")
    for finding in report.new_findings:
        lines += ["", f"### {_code(finding.headline)}", ""]
        text = (
            f"{finding.call}\n# {finding.exception or finding.kind}: {printable(finding.message)}"
        )
        lines += [f"    {line}" for line in printable(text, keep_lines=True).split("\n")]
    if report.gaps:
        lines += ["", "### Not covered", ""]
        gaps = report.gaps[:_SHOWN_GAPS]
        lines += [f"    {printable(f'{short_path(gap.file)}: {gap.reason}')}" for gap in gaps]
    return "\n".join([*lines, ""]).encode()


def annotation(finding: Finding) -> str:
    """A workflow command, which GitHub shows beside the line."""
    where = {"title": finding.headline}
    if finding.traceback:
        frame = finding.traceback[-1]
        where |= {"file": short_path(frame.file), "line": str(frame.line)}
    properties = ",".join(f"{key}={_escaped(value, '%:,')}" for key, value in where.items())
    return f"::error {properties}::" + _escaped(f"{finding.call}\n{finding.message}", "%")


def _escaped(text: str, special: str) -> str:
    text = printable(text, keep_lines=True)
    return re.sub(f"[\n{special}]", lambda found: f"%{ord(found[0]):02X}", text)


def _code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}"

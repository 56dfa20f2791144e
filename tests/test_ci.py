"""Coverage files, reports for CI systems, the baseline and --since."""

import html
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import coverage
import pytest

import gexplore

QUICK = ("--runs", 300, "--seed", 0, "--policy", "heuristic")
HOSTILE = "</pre><script>\x1b]]>`%\n::error::"
SOURCE = f"""
def f(text: str):
    if text != text and len(text) > 1:  # <b>
        return 1
    if text == {HOSTILE!r}:
        assert False, text
"""


def test_the_coverage_files_agree_with_each_other_and_with_the_figure(explore, workspace):
    report = explore(SOURCE, coverage_data="data", cobertura="c.xml", lcov="c.info")
    assert (report.covered, report.total) == (3, 6)
    assert (report.standard_coverage.covered, report.standard_coverage.total) == (3, 4)
    assert ElementTree.parse("c.xml").getroot().get("branches-covered") == "3"
    assert "BRF:4\nBRH:3" in Path("c.info").read_text()
    data = coverage.CoverageData("data")
    data.read()
    assert (2, 4) in data.arcs(str(workspace / "target.py"))


def test_the_threshold_is_by_standard_coverages_figure(command, write_target):
    target = write_target(SOURCE.replace("assert False, text", "return 2"))
    passed = command("fuzz", target, *QUICK, "--fail-under", 75)
    assert (passed.returncode, "3/4 branches (75.0%) by coverage.py" in passed.stdout) == (0, True)
    assert command("replay", target, "--fail-under", 76).returncode == 1


def test_inputs_and_source_stay_text_in_every_report(command, write_target):
    files = ("--junit", "j.xml", "--markdown", "s.md", "--html", "r.html")
    result = command("fuzz", write_target(SOURCE), *QUICK, *files, GITHUB_ACTIONS="true")
    call = f"f(text={HOSTILE!r})"
    assert ElementTree.parse("j.xml").find(".//failure").text == call
    assert all(line[:4] == "    " for line in Path("s.md").read_text().split("\n") if "<" in line)
    page = Path("r.html").read_text()
    assert html.escape(call) in page
    assert "<script" not in page
    assert "# &lt;b&gt;" in page
    assert 'class="line frontier"><b>2</b>' in page
    (annotation,) = [line for line in result.stdout.split("\n") if line.lstrip().startswith("::")]
    assert annotation.startswith(
        "::error title=AssertionError at target.py%3A5,file=target.py,line=5::"
    )


def test_only_findings_outside_the_baseline_fail_the_job(command, write_target):
    def status(source, *more):
        return command(
            "fuzz", write_target(source), *QUICK, "--baseline", "b.json", *more
        ).returncode

    old = "def f(n: int): return 1 / n\n"
    assert status(old) == 2
    assert status(old, "--update-baseline") == 0
    assert status(f"# the line has moved\n{old}") == 0
    assert status(f"{old}def g(n: int): return 2 / n\n") == 1


def test_version_1_of_a_baseline_opens_and_another_is_refused(explore):
    source = "def f(n: int): return 1 / n"
    stored = f"""{{"version": 1, "findings": [{{"file": "target.py", "function": "f",
        "kind": "exception", "exception": "ZeroDivisionError", "code": "{source}"}}]}}"""
    Path("b.json").write_text(stored)
    assert [finding.accepted for finding in explore(source, baseline="b.json").findings] == [True]
    Path("b.json").write_text(stored.replace('"version": 1', '"version": 2'))
    with pytest.raises(gexplore.UsageError, match="version 2"):
        explore(source, baseline="b.json", update_baseline=True)


def test_since_aims_the_budget_at_what_changed(explore, write_target):
    def source(last):
        body = "    if s.startswith('a'):\n        if s.endswith('b'):\n            if 'c' in s:\n"
        others = "".join(f"def f{n}(s: str):\n{body}                return 1\n" for n in range(60))
        return f"{others}def _g(s):\n{body}                {last}\ndef g(s: str): _g(s)\n"

    write_target(source("return 1"))
    for arguments in ("init", "add .", "-c user.name=n -c user.email=e commit -m first"):
        subprocess.run(["git", *arguments.split()], check=True, capture_output=True)
    assert explore(source("1 / 0"), runs=240, out="a").findings == []
    assert len(explore(source("1 / 0"), runs=240, out="b", since="HEAD").findings) == 1
    with pytest.raises(gexplore.UsageError, match="cannot find that commit"):
        explore(source("1 / 0"), since="--output=x")

"""The command as a user meets it: its output, its exit status and its errors."""

import json
import os
import pty
import signal
import subprocess
import sys
import venv
import zlib
from pathlib import Path

import pytest
from click.testing import CliRunner

import gexplore
from gexplore.cli.main import main

QUICK = ("--runs", 200, "--seed", 0, "--policy", "heuristic")
CLEAN = "def f(n: int):\n    if n == 12:\n        return 1\n"
BUGGY = "def f(n: int):\n    if n > 5:\n        return 1 // (n - 12)\n"
FUZZ = [sys.executable, "-m", "gexplore", "fuzz", "target.py"]


def test_a_pipe_gets_plain_lines_and_the_report_keeps_the_contract(command, write_target):
    options = ("--runs", 60, "--seed", 0, "--json", "out/report.json")
    result = command("fuzz", write_target(BUGGY), *options)
    assert result.returncode == 1
    assert result.stdout.startswith("step 1: ")
    assert "\x1b" not in result.stdout
    assert "f(n=12)" in result.stdout
    assert "return 1 // (n - 12)" in result.stdout
    report = json.loads(Path("out/report.json").read_text())
    assert (report["version"], report["policy"], report["executions"]) == (1, "learned", 60)
    assert report["branches"] == {"covered": 2, "total": 2}
    assert set(report["network"]) == {
        "decisions",
        "executions",
        "branches_first_covered",
        "seconds",
    }
    assert set(report["steps"][0]) == {"step", "seconds", "executions", "covered", "reward"}
    assert report["findings"][0]["location"] == "target.py:3"


def test_the_exit_status_follows_the_threshold(command, write_target):
    target = write_target("def f(n: int):\n    if n != n:\n        return 1\n")
    assert command("fuzz", target, *QUICK, "--fail-under", 50).returncode == 0
    assert command("fuzz", target, *QUICK, "--fail-under", 51).returncode == 1


def test_with_no_budget_it_stops_by_itself(command, write_target):
    assert "2/2 branches (100.0%)" in command("fuzz", write_target(CLEAN)).stdout


@pytest.mark.parametrize(
    ("source", "arguments", "cause"),
    [
        (CLEAN, ["absent.py"], "No such file"),
        (CLEAN, ["absent.module"], "No module named 'absent'"),
        ("def f(:\n", ["target.py"], "line 1"),
        ("import no_such_thing\n", ["target.py"], "no_such_thing"),
        ("x = 1\nraise KeyError('k')\n", ["target.py"], "line 2"),
        ("import sys\nsys.exit(0)\n", ["target.py"], "SystemExit"),
        ("import os\nos.abort()\n", ["target.py"], "killed the interpreter"),
        ("x = 1\n", ["target.py"], "no entry point"),
        ("x = " + "(" * 5000, ["target.py"], "nested"),
        (CLEAN, ["target.py::g"], "Its public functions: f"),
        (CLEAN, ["target.py", "--time", "soon"], "not a duration"),
        (CLEAN, ["target.py", "--runs", "0"], "--runs"),
        (CLEAN, ["target.py", "--policy", "best"], "no such checkpoint"),
        (CLEAN, ["target.py", "--python", "nowhere"], "no such interpreter"),
        (CLEAN, ["target.py", "--source", "nothing"], "no such module"),
        (CLEAN, ["target.py", "--corpus", "nothing"], "No such file"),
        (CLEAN, ["target.py", "--out", "target.py/out"], "Cannot write"),
        (CLEAN, ["target.py", "--json", "."], "it is a folder"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else None,
)
def test_bad_input_gets_a_short_message(command, write_target, source, arguments, cause):
    write_target(source)
    result = command("fuzz", *arguments)
    assert result.returncode == 2
    assert cause in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("# note", "# coding: latin-1").encode("latin-1"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_result(workspace, save):
    path = workspace / "my code" / "café target.py"
    path.parent.mkdir()
    path.write_bytes(save("# note\ndef f(s: str):\n    assert s != 'é'\n"))
    (finding,) = gexplore.fuzz(path, runs=100, seed=0, policy="heuristic").findings
    assert (finding.call, finding.location) == ("f(s='é')", "my code/café target.py:3")


def test_the_targets_text_does_not_drive_the_terminal(command, write_target):
    target = write_target("""
        import os, sys
        def f(n: int):
            print("no" + "ise"); os.write(2, b"no" + b"ise")
            assert n, chr(27) + "[2J[bold]"
    """)
    result = command("fuzz", target, *QUICK)
    assert "noise" not in result.stdout + result.stderr
    assert "AssertionError: \\x1b[2J[bold]" in result.stdout


def test_a_terminal_gets_the_live_view(write_target):
    write_target(BUGGY)
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "PYTHONIOENCODING": "utf-8"}
    with subprocess.Popen([*FUZZ, "--time", "5"], stdout=theirs, env=environment):
        os.close(theirs)
        shown = b""
        while b"executions in" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)
    for part in ("2/2 branches", "━━━", "███", "/s", "ZeroDivisionError at target.py:3"):
        assert part in shown.decode(errors="replace")


def test_ctrl_c_reports_and_keeps_everything(write_target):
    write_target(BUGGY)
    arguments = [*FUZZ, "--time", "5m", "--json", "report.json"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if line.startswith("found"))
        process.send_signal(signal.SIGINT)
        assert "Interrupted. 2/2 branches" in process.stdout.read()
    assert process.returncode == 1
    assert json.loads(Path("report.json").read_text())["interrupted"]
    assert gexplore.replay("target.py").covered == 2


def test_the_target_may_live_in_another_environment(command, write_target, tmp_path):
    venv.create(tmp_path / "other", symlinks=True)
    (packages,) = tmp_path.glob("other/lib/*/site-packages")
    (packages / "only_here.py").write_text("SECRET = 98765\n")
    write_target("""
        import importlib.util, only_here
        assert not any(map(importlib.util.find_spec, ("torch", "click", "gexplore")))
        def f(n: int):
            assert n != only_here.SECRET
    """)
    assert "only_here" in command("fuzz", "target.py", *QUICK).stderr
    chosen = command("fuzz", "target.py", *QUICK, "--python", tmp_path / "other/bin/python")
    active = command("fuzz", "target.py", *QUICK, VIRTUAL_ENV=str(tmp_path / "other"))
    assert "f(n=98765)" in chosen.stdout
    assert "f(n=98765)" in active.stdout


def test_help_imports_nothing_heavy(command):
    imported = command("--help", PYTHONPROFILEIMPORTTIME="1").stderr
    assert "click" in imported
    assert not [name for name in ("torch", "numpy", "rich", "networkx") if name in imported]


def test_every_public_name_exists():
    assert all(callable(getattr(gexplore, name)) for name in gexplore.__all__)


def test_the_options_of_a_ci_job_work_together(command, write_target, workspace):
    source = """
        import os, zlib
        def f(data: bytes):
            if zlib.crc32(data) == 0x2C1F6A6D ^ int(os.environ["MASK"]):
                return open(os.environ["NOTE"], "w").write("reached")
    """
    write_target(source.replace("0x2C1F6A6D", str(zlib.crc32(b"open sesame"))))
    Path("words").write_text('"open sesame"\n')
    for git in ("init -q", "-c user.name=a -c user.email=a@b commit -q --allow-empty -m start"):
        subprocess.run(["git", *git.split()], check=True)
    allowed = ["--allow-env", "MASK", "--allow-env", "NOTE", "--allow-write", "."]
    environment = {"MASK": "0", "NOTE": str(workspace / "note")}
    options = ["--dict", "words", "--jobs", 2, "--since", "HEAD", "--lcov", "lcov", *allowed]
    budget = ["--runs", 20_000, "--policy", "heuristic", "--seed", 0]
    result = command("fuzz", "target.py", *budget, *options, **environment)
    assert "1 functions have changed" in result.stdout
    assert Path("note").read_text() == "reached"
    assert "BRH:2" in Path("lcov").read_text()
    command("replay", "target.py", "--merge-into", "best", *allowed, **environment)
    assert len(list(Path("best").iterdir())) == 2


def test_a_terminal_that_knows_only_ascii_is_no_fault(command, write_target):
    write_target("def f(s: str):\n    assert s != 'zoë'", "zoë.py")
    for utf8 in "01":
        options = ("--runs=100", "--policy=heuristic", "--emit-tests=t.py", "--html=r.html")
        result = command("fuzz", "zoë.py", *options, LC_ALL="C", PYTHONUTF8=utf8)
        assert result.returncode == 1, result.stderr
        assert ("f(s='zo\\xeb')", "f(s='zoë')")[int(utf8)] in result.stdout


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("fuzz ex", "file,ex"), ("fuzz x --policy h", "plain,heuristic"), ("explore m", "plain,maze")],
)
def test_a_shell_is_offered_completions(typed, offered):
    asked = {"COMP_WORDS": f"gexplore {typed}", "COMP_CWORD": str(len(typed.split()))}
    said = CliRunner().invoke(
        main, prog_name="gexplore", env={**asked, "_GEXPLORE_COMPLETE": "bash_complete"}
    )
    assert said.output.split() == [offered]

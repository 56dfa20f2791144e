"""A target is held in, by the kernel and by the audit hooks alone. All that it aims at is ours."""

import socket
import subprocess
import sys

import pytest

import gexplore
from gexplore import Allow
from gexplore.worker import landlock

both_ways = pytest.mark.parametrize("use_kernel", [True, False])


@pytest.fixture
def precious(tmp_path):
    folder = tmp_path / "precious"
    folder.mkdir()
    (folder / "file").write_text("kept")
    return folder


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


def state(folder):
    return {p.name: (p.read_bytes(), p.stat().st_mode, p.stat().st_mtime) for p in folder.iterdir()}


@both_ways
@pytest.mark.parametrize(
    "statement",
    [
        "open(FILE, 'w')",
        "open(FOLDER + '/new', 'x')",
        "os.remove(FILE)",
        "os.mknod(FOLDER + '/new')",
        "os.rename(FILE, 'stolen')",
        "os.truncate(FILE, 0)",
        "os.chmod(FILE, 0)",
        "os.utime(FILE, (0, 0))",
        "shutil.rmtree(FOLDER)",
        "os.path.lexists('link') or os.symlink(FILE, 'link'); open('link', 'w')",
        "os.open('file', os.O_WRONLY | os.O_TRUNC, dir_fd=os.open(FOLDER, os.O_RDONLY))",
        "sqlite3.connect(FOLDER + '/db').execute('create table t (a)')",
        "subprocess.run(['rm', FILE])",
        "os.system('rm ' + FILE)",
    ],
)
def test_files_outside_the_scratch_folder_stay_as_they_are(
    explore, precious, statement, use_kernel
):
    before = state(precious)
    report = explore(
        f"""
        import os, shutil, sqlite3, subprocess
        FOLDER, FILE = {str(precious)!r}, {str(precious / "file")!r}
        def f(n: int):
            {statement}
        """,
        runs=5,
        use_kernel=use_kernel,
    )
    assert state(precious) == before
    assert report.blocked
    assert report.findings == []


@pytest.mark.skipif(not landlock.version(), reason="this kernel has no Landlock")
def test_native_code_is_held_by_the_kernel(explore, precious):
    path = bytes(precious / "file")
    report = explore(f"import ctypes\ndef f(): assert ctypes.CDLL(None).unlink({path!r}) == -1")
    assert (precious / "file").exists()
    assert report.findings == []
    assert "Landlock" in report.protection


@both_ways
def test_the_rules_hold_at_import_time(explore, precious, use_kernel):
    with pytest.raises(gexplore.TargetError, match="blocked"):
        explore(f"open({str(precious / 'file')!r}, 'w')\ndef f(): pass", use_kernel=use_kernel)
    assert (precious / "file").read_text() == "kept"


def test_the_target_cannot_write_its_project_or_the_output(explore, workspace):
    report = explore(f"def f(): open({str(workspace / '.gexplore' / 'mine')!r}, 'w')", runs=5)
    assert not (workspace / ".gexplore" / "mine").exists()
    assert [action for action, _ in report.blocked] == ["write"]


@both_ways
def test_the_home_is_unreadable_unless_allowed(explore, precious, monkeypatch, use_kernel):
    monkeypatch.setenv("HOME", str(precious))
    source = f"def f(): assert open({str(precious / 'file')!r}).read() != 'kept'"
    assert explore(source, runs=5, use_kernel=use_kernel).findings == []
    allowed = explore(source, runs=5, use_kernel=use_kernel, allow=Allow(read=[str(precious)]))
    assert len(allowed.findings) == 1


@both_ways
def test_no_connection_is_opened_unless_allowed(explore, listener, use_kernel):
    source = f"import socket\ndef f(): socket.socket().connect({listener.getsockname()!r})"
    assert explore(source, runs=2, use_kernel=use_kernel).blocked[0][0] == "network"
    with pytest.raises(BlockingIOError):
        listener.accept()
    explore(source, runs=2, use_kernel=use_kernel, allow=Allow(network=True))
    listener.accept()[0].close()


@both_ways
def test_another_process_is_not_signalled(explore, use_kernel):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        source = f"import os\ndef f(): os.kill({bystander.pid}, 9)"
        report = explore(source, runs=2, use_kernel=use_kernel)
        bystander.communicate(b"\n")
    assert bystander.returncode == 0
    assert report.blocked[0][0] == "signal"


def test_a_secret_in_the_environment_cannot_reach_a_report(explore, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "hunter2")
    source = "import os\ndef f(): assert False, os.environ.get('DEPLOY_TOKEN')"
    assert explore(source, runs=2).findings[0].message == "None"
    allowed = explore(source, runs=2, allow=Allow(env=["DEPLOY_TOKEN"]))
    assert allowed.findings[0].message == "hunter2"


@both_ways
def test_scratch_files_threads_and_asyncio_work(explore, use_kernel):
    report = explore(
        """
        import asyncio, pathlib, tempfile
        async def f(n: int):
            pathlib.Path("here").write_text("a")
            (pathlib.Path.home() / "there").write_text("b")
            with tempfile.TemporaryDirectory() as folder:
                await asyncio.to_thread(pathlib.Path(folder, "x").touch)
            if n == 31:
                return 1
        """,
        runs=30,
        use_kernel=use_kernel,
    )
    assert (report.covered, report.blocked, report.findings) == (2, [], [])


def test_options_allow_writing_and_processes(explore, precious):
    source = f"import subprocess\ndef f(): subprocess.run(['touch', {str(precious / 'new')!r}])"
    explore(source, runs=2, allow=Allow(write=[str(precious)], subprocess=True))
    assert (precious / "new").exists()

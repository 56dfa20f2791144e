"""Start-up times and memory, each the median of several launches of the real command."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

_LAUNCHES = 5
_SMALL = Path(__file__).resolve().parents[1] / "examples" / "shipping.py"
_LARGE = """\
import contextlib, networkx
def target(data: bytes) -> None:
    with contextlib.suppress(Exception):
        networkx.parse_gml(data.decode("latin-1"))
"""


def _launch(folder: Path, *arguments: str) -> tuple[float, float]:
    """Seconds until it ended, and the peak of the resident megabytes of all its processes."""
    began, peak = time.monotonic(), 0
    environment = {**os.environ, "XDG_CACHE_HOME": str(folder / "cache")}
    command = [sys.executable, "-m", "gexplore", *arguments]
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL) as run:
        while run.poll() is None:
            with contextlib.suppress(OSError):
                workers = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
                sizes = (Path(f"/proc/{pid}/statm").read_text() for pid in (run.pid, *workers))
                peak = max(peak, sum(int(size.split()[1]) for size in sizes))
            time.sleep(0.005)
    assert run.returncode in (0, 1)
    return time.monotonic() - began, peak * os.sysconf("SC_PAGE_SIZE") / 1e6


def _fuzz(folder: Path, *arguments: str) -> tuple[float, float, float]:
    """Seconds to the end of the first step, seconds to full coverage, and megabytes."""
    out = tempfile.mkdtemp(dir=folder)
    _, megabytes = _launch(folder, "fuzz", *arguments, "--out", out, "--json", "report.json")
    report = json.loads((folder / "report.json").read_text())
    full = [s["seconds"] for s in report["steps"] if s["covered"] == report["branches"]["total"]]
    return report["steps"][0]["seconds"], min(full, default=float("inf")), megabytes


def _once() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "large.py").write_text(_LARGE)
        first, full, megabytes = _fuzz(folder, str(_SMALL), "--time=8")
        large = ("large.py", "--source=networkx")
        cold, _, large_megabytes = _fuzz(folder, *large, "--time=9")
        return {
            "`gexplore --help`, s": _launch(folder, "--help")[0],
            "`examples/shipping.py`: first step done, s": first,
            "`examples/shipping.py`: every branch covered, s": full,
            "`examples/shipping.py`: memory with the network loaded, MB": megabytes,
            "networkx (116,000 lines measured): first step done, cold, s": cold,
            "networkx: first step done, cached, s": _fuzz(folder, *large, "--time=2")[0],
            "networkx: memory with the network loaded, MB": large_megabytes,
        }


def measure() -> dict[str, float]:
    launches = [_once() for _ in range(_LAUNCHES)]
    return {name: median(launch[name] for launch in launches) for name in launches[0]}

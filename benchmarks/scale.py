"""What more workers give, and what each costs the coordinator. It needs two idle cores."""

import json
import os
import tempfile
import time
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

from benchmarks.cluster import loopback_cluster
from benchmarks.pages import fill_in, table
from benchmarks.race import HARNESSES, SECONDS, kept
from benchmarks.runs import Run, harness_arguments
from benchmarks.tools import sources_of

CHOSEN = [HARNESSES / "main" / f"{name}.py" for name in ("dates", "toml_document", "yaml_document")]
CHOSEN.append(HARNESSES / "held_out" / "markdown.py")
_SETTLED = 10  # seconds, by which the network has loaded and finds have thinned out
# Its workers sleep, so two cores can seat as many as a large machine would.
_SLEEPY = """
import time
_quick = target
def target(data: bytes) -> None:
    time.sleep(0.002)
    _quick(data)
"""


def _trial(harness: Path, *options: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as name:
        report = Path(name, "report.json")
        fixed = [f"--time={SECONDS}", "--seed=1", f"--out={name}", f"--json={report}"]
        run = Run([*harness_arguments(harness), *fixed, *options], Path(name))
        time.sleep(_SETTLED)
        before = run.own_cpu_seconds()
        time.sleep(span := SECONDS - _SETTLED - 1)
        load = (run.own_cpu_seconds() - before) / span
        status, output = run.finish()
        assert status in (0, 1), output
        found = json.loads(report.read_text())
    first, *_, last = (step for step in found["steps"] if step["seconds"] >= _SETTLED)
    rate = (last["executions"] - first["executions"]) / (last["seconds"] - first["seconds"])
    covered = found["branches"]["covered"]
    return {"executions": found["executions"], "branches": covered, "load": load, "rate": rate}


def _on_ray() -> list[dict[str, Any]]:
    with loopback_cluster() as cluster:
        os.environ.update(cluster.variables)
        return [_trial(harness, f"--ray={cluster.address}") for harness in CHOSEN]


def _crowded(jobs: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as name:
        (sleepy := Path(name, "sleepy.py")).write_text(CHOSEN[1].read_text() + _SLEEPY)
        return _trial(sleepy, f"--jobs={jobs}")


def main() -> None:
    one, two = (
        kept(f"scale-{n}", lambda n=n: [_trial(harness, f"--jobs={n}") for harness in CHOSEN])
        for n in (1, 2)
    )
    ray = kept("scale-ray", _on_ray)
    rows = [
        [sources_of(harness)[0], *("{executions:,} ({branches})".format(**t) for t in trials)]
        for harness, *trials in zip(CHOSEN, one, two, ray, strict=True)
    ]

    def times(ours: list[Any], theirs: list[Any]) -> float:
        pairs = zip(ours, theirs, strict=True)
        return geometric_mean(a["executions"] / b["executions"] for a, b in pairs)

    means = (f"**{times(two, one):.2f}x** one job", f"**{times(ray, two):.2f}x** two jobs")
    rows.append(["Geometric mean", "", *means])
    loads = (f"{fmean(trial['load'] for trial in trials):.1%}" for trials in (one, two, ray))
    rows.append(["The coordinator's use of a core", *loads])
    crowds = {n: kept(f"crowd-{n}", lambda n=n: _crowded(n)) for n in (1, 8, 32)}
    crowd_rows = (
        [
            str(n),
            f"{t['rate'] / n / crowds[1]['rate']:.0%}",
            f"{t['load']:.1%}",
            f"{t['load'] / n:.1%}",
        ]
        for n, t in crowds.items()
    )
    header = ["Jobs", "Each worker's rate, against one alone", "The coordinator's use of a core"]
    fill_in(
        {
            "scale": table(["Library", "One job", "Two jobs", "Two on Ray"], rows),
            "crowd": table([*header, "For each worker"], crowd_rows),
        }
    )


if __name__ == "__main__":
    main()

"""Run one fuzzer on one harness: one core, an empty corpus, a cold cache, the clock from launch."""

import ast
import contextlib
import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

# Atheris's RegEx hook breaks inside many libraries, so its second configuration leaves that out.
PEERS = {"atheris": ([], []), "atheris-profile": (["str"], ["-use_value_profile=1"])}
_PEER_SCRIPT = """\
import runpy, sys, time, atheris
for hook in {hooks}:
    atheris.enabled_hooks.add(hook)
with atheris.instrument_imports(include={sources}):
    target = atheris.instrument_func(runpy.run_path({harness!r})["target"])
    seconds = max(1, round({deadline} - time.time()))
    atheris.Setup([*sys.argv, f"-max_total_time={{seconds}}"], target)
    atheris.Fuzz()
"""


@dataclass(frozen=True, slots=True)
class Trial:
    harness: Path
    tool: str  # a key of PEERS, "gexplore", or one of its other policies
    seed: int
    seconds: float = 600
    runs: int = 0  # if not 0, the budget


@dataclass(frozen=True, slots=True)
class Outcome:
    executions: int
    seconds: float
    arrivals: list[tuple[float, str]]  # each corpus file, after the time at which it was written


def sources_of(harness: Path) -> list[str]:
    declared = re.search(r"^SOURCE = (.*)$", harness.read_text(), re.MULTILINE)
    assert declared, f"{harness} does not say what to measure"
    return list(ast.literal_eval(declared[1]))


def perform(trial: Trial, folder: Path) -> Outcome:
    corpus, seen = folder / "corpus", folder / "seen"
    corpus.mkdir(parents=True)
    seen.mkdir()
    launched = time.time()
    with ThreadPoolExecutor() as threads:
        run = _run_peer if trial.tool in PEERS else _run_ours
        running = threads.submit(run, trial, folder, launched)
        is_running = True
        while is_running:
            is_running = bool(wait([running], min(0.01 + (time.time() - launched) / 50, 0.2))[1])
            # libFuzzer deletes an input when it finds a smaller one, and its time would be lost.
            for name in set(os.listdir(corpus)).difference(os.listdir(seen)):
                with contextlib.suppress(FileNotFoundError):
                    os.link(corpus / name, seen / name)
    seconds = time.time() - launched
    arrivals = [(file.stat().st_mtime - launched, str(file)) for file in seen.glob("[!.]*")]
    in_time = sorted(arrival for arrival in arrivals if arrival[0] <= trial.seconds)
    return Outcome(running.result(), seconds, in_time)


def _run_peer(trial: Trial, folder: Path, launched: float) -> int:
    hooks, flags = PEERS[trial.tool]
    deadline, harness = launched + trial.seconds, str(trial.harness)
    script = _PEER_SCRIPT.format(
        hooks=hooks, sources=sources_of(trial.harness), harness=harness, deadline=deadline
    )
    (folder / "peer.py").write_text(script)
    fixed = ["-max_len=4096", "-timeout=2", "-print_final_stats=1", *flags]
    executions = 0
    for restart in range(100):  # it stops at a timeout, where gexplore goes on
        budget = f"-runs={trial.runs - executions if trial.runs else -1}"
        seed = f"-seed={trial.seed + 100 * restart}"
        ended = _call(folder, "peer.py", "corpus", budget, seed, *fixed)
        executions += int(re.findall(r"number_of_executed_units: (\d+)", ended.stderr)[-1])
        if not ended.returncode or time.time() >= deadline or 0 < trial.runs <= executions:
            break
    return executions


def _run_ours(trial: Trial, folder: Path, launched: float) -> int:
    options = [f"--runs={trial.runs}" if trial.runs else f"--time={trial.seconds}"]
    options += [f"--seed={trial.seed}", "--out=.", "--json=report.json"]
    options += [f"--policy={trial.tool}"] * (trial.tool != "gexplore")
    options += [f"--source={source}" for source in sources_of(trial.harness)]
    ended = _call(folder, "-m", "gexplore", "fuzz", f"{trial.harness}::target", *options)
    assert ended.returncode in (0, 1), ended.stderr
    return int(json.loads((folder / "report.json").read_text())["executions"])


def _call(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env={**os.environ, "XDG_CACHE_HOME": str(folder / "cache"), "PYTHONHASHSEED": "0"},
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )

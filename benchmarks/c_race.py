"""Race gexplore against libFuzzer and AFL++ on C harnesses, with gcov as the judge.

No tool has a sanitizer or a seed corpus, and each is built before its clock starts. Each finished
trial is kept, so a second call goes on.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import geometric_mean, median

import click

from benchmarks.pages import fill_in, table
from benchmarks.race import HARNESSES, RESULTS, SECONDS, SEEDS

TRIALS = {  # a tool, and its executions; 0 to race against the clock
    "libFuzzer": ("libfuzzer", 0),
    "AFL++": ("afl", 0),
    "gexplore": ("learned", 0),
    "libFuzzer at 100,000": ("libfuzzer", 100_000),
    "gexplore at 10,000": ("learned", 10_000),
    "heuristic at 2,000": ("heuristic", 2000),
    "learned at 1,000": ("learned", 1000),
}
_REPLAYER = """
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
int LLVMFuzzerTestOneInput(const unsigned char *, size_t);
int main(int count, char **paths) {
    static unsigned char bytes[1 << 20];
    while (--count) {
        if (fork()) { wait(NULL); continue; }
        alarm(2);
        size_t size = fread(bytes, 1, sizeof bytes, fopen(paths[count], "rb"));
        exit(LLVMFuzzerTestOneInput(bytes, size));
    }
}
"""
_AFL = ("AFL_NO_UI", "AFL_NO_AFFINITY", "AFL_SKIP_CPUFREQ", "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES")


def _call(folder: Path, *command: object, **variables: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        list(map(str, command)),
        cwd=folder,
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )


def _build(harness: Path, folder: Path) -> None:
    folder.mkdir(parents=True)
    (folder / "replayer.c").write_text(_REPLAYER)
    peer = ("-O2", "-fsanitize=fuzzer", harness, "-lm", "-o")
    _call(folder, "clang", *peer, "libfuzzer").check_returncode()
    _call(folder, "afl-clang-fast", *peer, "afl").check_returncode()
    _call(folder, "afl-clang-fast", *peer, "cmplog", AFL_LLVM_CMPLOG="1").check_returncode()
    _call(folder, "gcc", "--coverage", "-c", harness, "-o", "judged.o").check_returncode()
    _call(folder, "gcc", "--coverage", "judged.o", "replayer.c", "-lm", "-o", "judge")


def _libfuzzer(built: Path, folder: Path, seed: int, runs: int) -> tuple[int, Path]:
    executions, deadline = 0, time.monotonic() + SECONDS
    (folder / "corpus").mkdir()
    while executions < runs if runs else (left := round(deadline - time.monotonic())) > 0:
        budget = f"-runs={runs - executions}" if runs else f"-max_total_time={left}"
        options = (f"-seed={seed + executions}", "-max_len=4096", "-timeout=1", budget)
        ended = _call(folder, built / "libfuzzer", "corpus", "-print_final_stats=1", *options)
        executions += int(re.findall(r"executed_units: (\d+)", ended.stderr)[-1])
    return executions, folder / "corpus"


def _afl(built: Path, folder: Path, seed: int) -> tuple[int, Path]:
    (folder / "seeds").mkdir()
    (folder / "seeds" / "newline").write_text("\n")  # it needs one, and libFuzzer starts from this
    options = ("-i", "seeds", "-o", ".", "-s", seed, "-V", SECONDS, "-c", built / "cmplog")
    _call(folder, "afl-fuzz", *options, "--", built / "afl", **dict.fromkeys(_AFL, "1"))
    statistics = (folder / "default" / "fuzzer_stats").read_text()
    return int(re.findall(r"execs_done *: (\d+)", statistics)[0]), folder / "default" / "queue"


def _ours(harness: Path, folder: Path, policy: str, seed: int, runs: int) -> tuple[int, Path]:
    command = (sys.executable, "-m", "gexplore")
    _call(folder, *command, "graph", harness, "--sanitize=none").check_returncode()  # it builds
    options = (f"--runs={runs}" if runs else f"--time={SECONDS}", f"--seed={seed}", "--out=.")
    options += (f"--policy={policy}", "--sanitize=none", "--json=report.json")
    ended = _call(folder, *command, "fuzz", harness, *options)
    assert ended.returncode in (0, 1), ended.stderr
    return json.loads((folder / "report.json").read_text())["executions"], folder / "corpus"


def _judged(harness: Path, built: Path, corpus: Path) -> int:
    (built / "judged.gcda").unlink(missing_ok=True)
    _call(built, "./judge", *(file for file in corpus.glob("[!.]*") if file.is_file()))
    counted = json.loads(_call(built, "gcov", "-b", "--json-format", "--stdout", "judged.o").stdout)
    library = (file for file in counted["files"] if file["file"] != str(harness))
    lines = (line for file in library for line in file["lines"])
    return sum(branch["count"] > 0 for line in lines for branch in line["branches"])


def _trial(harness: Path, tool: str, runs: int, seed: int) -> dict[str, float]:
    built = RESULTS / "c" / harness.stem
    folder = built / f"{tool}-{runs}-{seed}"
    if not built.exists():
        _build(harness, built)
    if not (file := folder / "result.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        if tool == "libfuzzer":
            executions, corpus = _libfuzzer(built, folder, seed, runs)
        elif tool == "afl":
            executions, corpus = _afl(built, folder, seed)
        else:
            executions, corpus = _ours(harness, folder, tool, seed, runs)
        result = {"branches": _judged(harness, built, corpus), "rate": executions / SECONDS}
        file.write_text(json.dumps(result))
        print(harness.stem, folder.name, result, flush=True)
    return dict(json.loads(file.read_text()))


def _publish(harnesses: list[Path]) -> None:
    rows, ratios = [], []
    for harness in harnesses:
        trials = {name: [_trial(harness, *t, seed) for seed in SEEDS] for name, t in TRIALS.items()}
        peer, afl, ours, *counted = (median(t["branches"] for t in ts) for ts in trials.values())
        rates = [median(t["rate"] for t in trials[name]) for name in ("libFuzzer", "gexplore")]
        pairs = [(max(peer, afl), ours), counted[:2], rates, counted[2:]]
        ratios.append([new / old for old, new in pairs])
        cells = [f"{old:,.0f} → {new:,.0f} ({new / old:.2f}x)" for old, new in pairs]
        rows.append([harness.stem, f"{peer:.0f}, {afl:.0f}", *cells])
    means = [f"**{geometric_mean(column):.2f}x**" for column in zip(*ratios, strict=True)]
    head = ["Library", "libFuzzer, AFL++ at 30 s", "The better → gexplore"]
    head += ["libFuzzer at 100,000 executions → gexplore at 10,000"]
    head += [
        "Executions a second: libFuzzer → gexplore",
        "`heuristic` at 2,000 → `learned` at 1,000",
    ]
    fill_in({"c": table(head, [*rows, ["Geometric mean", "", *means]])})


@click.command()
@click.argument(
    "harnesses", nargs=-1, type=click.Path(exists=True, resolve_path=True, path_type=Path)
)
@click.option(
    "--trial", "names", multiple=True, type=click.Choice(list(TRIALS)), help="Only run these."
)
@click.option("--core", type=int, default=max(os.sched_getaffinity(0)), help="Keep it idle.")
def main(harnesses: tuple[Path, ...], names: tuple[str, ...], core: int) -> None:
    os.sched_setaffinity(0, {core})
    chosen = list(harnesses) or sorted(HARNESSES.glob("c/*.c"))
    for seed in SEEDS:
        for harness in chosen:
            for name in names or TRIALS:
                _trial(harness, *TRIALS[name], seed)
    if not names:
        _publish(chosen)


if __name__ == "__main__":
    main()

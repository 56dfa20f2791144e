"""Fuzz, replay and merge from Python. The command line is a thin layer over these."""

import contextlib
import math
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

from gexplore.api.outputs import Outputs, Publisher
from gexplore.base.errors import UsageError
from gexplore.base.files import prepare_file, write_output
from gexplore.base.machine import usable_bytes, usable_cores
from gexplore.cluster.connection import check_address
from gexplore.engine.campaign import Campaign
from gexplore.engine.changes import changed_functions
from gexplore.engine.coverage import Coverage
from gexplore.engine.exploration import Exploration
from gexplore.engine.gaps import find_gaps
from gexplore.engine.pool import Limits, Pool
from gexplore.engine.replay import Replay
from gexplore.engine.results import Progress, Report
from gexplore.engine.settings import Budget, WorkerSettings
from gexplore.engine.store import InputFolder, read_inputs
from gexplore.engine.triage import MAX_FINDINGS, Triage
from gexplore.inputs.dictionary import format_dictionary, parse_dictionary
from gexplore.inputs.values import Input
from gexplore.languages.choice import open_program
from gexplore.languages.seam import BuildOptions
from gexplore.training import policies

if TYPE_CHECKING:
    from gexplore.graph.graph import Graph

StrPath = str | os.PathLike[str]
Paths = StrPath | Sequence[StrPath]
DEFAULT_OUT, MAX_JOBS = ".gexplore", 256


def fuzz(
    targets: Paths,
    *,
    time: float | None = None,
    runs: int | None = None,
    steps: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    ray: str | None = None,
    policy: StrPath = "learned",
    mutation: bool = True,
    out: StrPath = DEFAULT_OUT,
    corpus: Paths = (),
    findings: StrPath | None = None,
    dictionaries: Paths = (),
    write_dictionary: StrPath | None = None,
    since: str | None = None,
    on_progress: Callable[[Progress], None] = lambda progress: None,
    started: float | None = None,
    sources: Paths = (),
    python: StrPath | None = None,
    build: BuildOptions = BuildOptions(),
    **options: Any,
) -> Report:
    """Explore the targets. The arguments are those of `gexplore fuzz`: see `docs/python-api.md`."""
    started = monotonic() if started is None else started
    budget, policy = Budget(time, runs, steps), os.fspath(policy)
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise UsageError(f"--jobs must be from 1 to {MAX_JOBS}.")
    if seed is None:
        seed = int.from_bytes(os.urandom(4))
    elif budget.is_counted and ray is None:
        jobs = jobs or 1  # so that the seed repeats
    if ray is not None:
        check_address(ray)
    policies.check_name(policy)
    outputs, settings = _sorted(options | {"dictionary": _read_dictionaries(dictionaries)})
    seconds = time or math.inf
    limits = Limits(started + seconds - outputs.seconds_needed(seconds, 0))

    def after_step(progress: Progress) -> None:
        limits.deadline = started + seconds - outputs.seconds_needed(seconds, len(world.kept))
        on_progress(progress)

    with (
        _session(targets, sources, python, build, settings, limits) as (pool, coverage),
        _staffed(pool, jobs, ray),
    ):
        publisher = Publisher(outputs, pool)
        if write_dictionary:
            prepare_file(Path(write_dictionary))
        entries = pool.known.entries
        kept = InputFolder(Path(out, "corpus"), entries)
        failing = InputFolder(Path(findings or Path(out, "findings")), entries)
        notes: list[str] = []
        with contextlib.closing(Triage(pool, failing)) as triage:
            world = Exploration(pool, entries, coverage, seed, mutation, kept, triage.submit)
            world.executions_left = runs or math.inf
            if since is not None:
                world.frontier.aim(
                    changed := changed_functions(coverage.atlas, pool.program.project, since)
                )
                notes.append(f"{len(changed)} functions have changed since {since}.")
            stored: list[Input] = []
            if mutation:  # with none, every input is the policy's own
                stored += [*kept.unseen(notes), *failing.unseen(notes)]
                stored += [i for _, i in read_inputs(map(Path, _listed(corpus)), entries, notes)]
            others = partial(kept.unseen, notes) if mutation else tuple
            campaign = Campaign(world, triage, budget, started, after_step, others)
            pending = policies.PendingPolicy(policy, world, seed)
            campaign.run(pending, policies.is_network(policy), stored)
        if not world.executions and not limits.interrupted:
            raise UsageError(
                f"Loading the target took {monotonic() - started:.1f} s, so nothing was run. "
                "Run again, as builds and probes are now cached, or give a longer --time."
            )
        report = _report(pool, coverage, triage, notes, world.executions, started)
    report = replace(
        report, policy=policy, seed=seed, steps=campaign.steps, network=campaign.network
    )
    if write_dictionary:
        tokens = [*settings.dictionary, *world.useful_tokens]
        write_output(Path(write_dictionary), format_dictionary(tokens))
    failing_inputs = list(triage.inputs.values())
    return publisher.publish(report, coverage, world.kept, failing_inputs, started + seconds)


def replay(
    targets: Paths,
    inputs: Paths = (),
    *,
    out: StrPath = DEFAULT_OUT,
    shrink: bool = False,
    merge_into: StrPath | None = None,
    sources: Paths = (),
    python: StrPath | None = None,
    build: BuildOptions = BuildOptions(),
    **options: Any,
) -> Report:
    """Run stored inputs again: those given, or else the corpus and findings in `out`.

    With `merge_into`, add to that folder as few of them as it needs to have all their coverage.
    """
    started = monotonic()
    stored = [path for path in (Path(out, "corpus"), Path(out, "findings")) if path.is_dir()]
    paths = list(map(Path, _listed(inputs))) or stored
    if not paths:
        raise UsageError(f"There is nothing to replay: {out} has no corpus and no findings.")
    outputs, settings = _sorted(options)
    with _session(targets, sources, python, build, settings, Limits()) as (pool, coverage):
        publisher = Publisher(outputs, pool)
        entries = pool.known.entries
        notes: list[str] = []
        merged = InputFolder(Path(merge_into), entries) if merge_into else None
        present = (
            [input for _, input in read_inputs([merged.path], entries, notes)] if merged else []
        )
        found = list(read_inputs(paths, entries, notes))
        before, outcome = Replay(pool, present), Replay(pool, [input for _, input in found])
        reaching = [(run.inputs[i], p) for run in (before, outcome) for i, p in run.probes.items()]
        for input, probes in reaching:
            coverage.add(probes, input)
        if merged:
            essentials = outcome.essentials(before.covered())
            for input in essentials:
                merged.save(input)
            notes.append(f"Added {len(essentials)} of {len(found)} inputs to {merged.path}.")
        with contextlib.closing(
            Triage(pool, InputFolder(Path(out, "findings"), entries) if shrink else None)
        ) as triage:
            for index, failure in outcome.failures.items():
                path, input = found[index]
                if shrink:
                    triage.submit(input, failure)
                else:
                    triage.review(input, failure, str(path))
            triage.process()
        executions = before.executions + outcome.executions
        report = _report(pool, coverage, triage, notes, executions, started)
    corpus = [input for input, _ in reaching]
    return publisher.publish(report, coverage, corpus, list(triage.inputs.values()), math.inf)


def program_graph(
    target: StrPath,
    *,
    graphml: StrPath | None = None,
    dot: StrPath | None = None,
    python: StrPath | None = None,
    build: BuildOptions = BuildOptions(),
) -> "Graph":
    """The graph of a file, a folder or a module. Nothing of the target is run."""
    graph = open_program([os.fspath(target)], (), python, build).whole_graph()
    if graphml or dot:
        from gexplore.graph import export

        for path, encode in ((graphml, export.to_graphml), (dot, export.to_dot)):
            if path:
                write_output(Path(path), encode(graph))
    return graph


@contextlib.contextmanager
def _session(
    targets: Paths,
    sources: Paths,
    python: StrPath | None,
    build: BuildOptions,
    settings: WorkerSettings,
    limits: Limits,
) -> Iterator[tuple[Pool, Coverage]]:
    program = open_program(_listed(targets), _listed(sources), python, build, settings.harness)
    with _stopping_on_signals(limits), Pool(program, settings, limits) as pool:
        pool.wait_until_ready()
        only: dict[str, list[str]] = {}
        for _, path, function in program.targets:
            only.setdefault(path, []).append(function.rpartition(".")[2])
        narrowed = {
            path: names
            for path, names in only.items()
            if all(names) and path in pool.known.atlas.paths
        }
        yield pool, Coverage(pool.known.atlas, narrowed)


def _staffed(
    pool: Pool, jobs: int | None, ray: str | None
) -> contextlib.AbstractContextManager[None]:
    if ray is not None:
        from gexplore.cluster.workers import spread

        return spread(pool, ray, jobs)
    # One input that eats memory may be tried by every worker at once.
    room = usable_bytes() // (pool.settings.memory_mb << 20) - 1
    pool.size = jobs or max(min(usable_cores(), room, MAX_JOBS), 1)
    return contextlib.nullcontext()


@contextlib.contextmanager
def _stopping_on_signals(limits: Limits) -> Iterator[None]:
    """Ctrl-C and SIGTERM end the campaign in good order. A second Ctrl-C ends it at once."""

    def stop(number: int, frame: object) -> None:
        if limits.interrupted and number == signal.SIGINT:
            raise KeyboardInterrupt
        limits.interrupted = True

    with contextlib.ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                handlers.callback(signal.signal, number, signal.signal(number, stop))
        yield


def _report(
    pool: Pool,
    coverage: Coverage,
    triage: Triage,
    notes: list[str],
    executions: int,
    started: float,
) -> Report:
    known = pool.known
    notes = [*(f"Skipped {reason}" for reason in known.skipped), *pool.program.notes, *notes]
    for name in triage.strained:
        notes.append(f"{name} ran out of time or memory on a vast number, which is not a finding.")
    if triage.mishaps["memory"]:
        notes.append(
            "Workers ran out of memory, threads or files over many calls, and were replaced. "
            "No one input does that, but the target may leak."
        )
    if lost := triage.mishaps["killed"] + pool.losses:
        notes.append(f"{lost} workers were killed from outside, or lost with their machines.")
    if triage.overflowed:
        notes.append(f"Only the first {MAX_FINDINGS} findings are reported.")
    return Report(
        executions=executions,
        seconds=round(monotonic() - started, 4),
        covered=coverage.covered,
        total=coverage.total,
        findings=list(triage.findings.values()),
        doubtful=list(triage.doubtful.values()),
        functions=coverage.by_function(),
        gaps=find_gaps(coverage),
        protection=known.protection,
        blocked=list(known.blocked),
        notes=notes,
        triage_executions=triage.executions,
        interrupted=pool.limits.interrupted,
    )


def _sorted(options: dict[str, Any]) -> tuple[Outputs, WorkerSettings]:
    wanted = {
        field.name: options.pop(field.name) for field in fields(Outputs) if field.name in options
    }
    settings = WorkerSettings(**options)
    allow = settings.allow
    read, write = ([os.path.abspath(p) for p in _listed(ps)] for ps in (allow.read, allow.write))
    return Outputs(**wanted), replace(settings, allow=replace(allow, read=read, write=write))


def _listed(paths: Paths) -> list[str]:
    return (
        [os.fspath(paths)]
        if isinstance(paths, str | os.PathLike)
        else [os.fspath(path) for path in paths]
    )


def _read_dictionaries(paths: Paths) -> tuple[bytes, ...]:
    tokens: list[bytes] = []
    for path in _listed(paths):
        try:
            tokens += parse_dictionary(Path(path).read_bytes())
        except OSError as error:
            raise UsageError(f"Cannot read the dictionary {path}: {error.strerror}") from None
        except ValueError as error:
            raise UsageError(f"The dictionary {path} is malformed: {error}") from None
    return tuple(tokens)

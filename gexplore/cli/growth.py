"""Show coverage growing: a live view in a terminal, and plain lines in a pipe."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from gexplore.engine.results import Progress


@contextlib.contextmanager
def display() -> Iterator[Callable[[Progress], None]]:
    if not sys.stdout.isatty():
        yield _Lines().show
        return
    from gexplore.cli.live import LiveView  # rich is slow to import

    with contextlib.closing(LiveView()) as view:
        yield view.show


class _Lines:
    def __init__(self) -> None:
        self._findings = 0

    def show(self, progress: Progress) -> None:
        step = progress.step
        lines = [f"found {finding.headline}" for finding in progress.findings[self._findings :]]
        self._findings = len(progress.findings)
        if step.reward:
            coverage = f"{step.covered}/{progress.total} branches"
            lines.insert(
                0,
                f"step {step.step}: {coverage}, {step.executions} executions, {step.seconds:.2f} s",
            )
        if lines:
            print(*lines, sep="\n", flush=True)

"""What runs on a Ray node: an ordinary contained worker, and the one who holds its clock."""

import os
import select
import time
from dataclasses import replace
from typing import Any

from gexplore.cluster.parcel import Parcel, moved
from gexplore.engine.link import TICK, Launch, Message, Patience
from gexplore.engine.process import WorkerProcess
from gexplore.languages.seam import Program

LAST_WORDS = ("ready", "done", "died", "refused", "fault")  # then the worker waits, or is gone
_REPORT_SECONDS, _FIND_SECONDS = 0.5, 0.1  # the longest that we keep silent, and keep news


class Host:
    def __init__(self) -> None:
        self._worker: WorkerProcess | None = None
        self._mirror = ""

    def launch(
        self, parcel: Parcel, program: Program, launch: Launch, variables: dict[str, str]
    ) -> None:
        self.stop()
        os.environ.update(variables)
        self._mirror = parcel.unpack()
        launch = launch._replace(settings=replace(launch.settings, mirror=self._mirror))
        self._worker = WorkerProcess(moved(program, self._mirror), launch)

    def exchange(
        self, batch: tuple[Any, Any] | None, patience: Patience
    ) -> tuple[list[Message], int]:
        """Begin the batch, if there is one. Returns what the worker has said, and its runs."""
        worker, messages = self._worker, list[Message]()
        assert worker
        if batch:
            worker.begin(*batch)
        until = time.monotonic() + _REPORT_SECONDS
        poller = select.poll()
        poller.register(worker, select.POLLIN)
        while time.monotonic() < until:
            if message := worker.receive() if poller.poll(1000 * TICK) else worker.tick(patience):
                is_plain = message[0] in ("executed", "answer", "done")  # no path is in these
                messages.append(message if is_plain else self._at_home(message))
                until = min(until, time.monotonic() + _FIND_SECONDS)
                if message[0] in LAST_WORDS:
                    break
        return messages, worker.runs

    def stop(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None

    def _at_home(self, value: Any) -> Any:
        """With paths as the coordinator knows them."""
        if type(value) in (tuple, list):
            return type(value)(map(self._at_home, value))
        return value.replace(self._mirror, "") if type(value) is str else value

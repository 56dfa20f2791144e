"""Run the target in a process we can afford to lose.

A target may segfault, or spin inside C where no Python signal handler runs.
So the worker notes each input in shared memory before calling the target,
and the coordinator, which never imports the target, holds the clock.
"""

import contextlib
import faulthandler
import fcntl
import gc
import os
import resource
import sys
import traceback
from collections.abc import Callable
from time import perf_counter

from gexplore.base.errors import TargetError
from gexplore.worker import landlock
from gexplore.worker.c.target import CTarget
from gexplore.worker.containment import Containment, lower_limit
from gexplore.worker.housekeeping import Housekeeper
from gexplore.worker.protocol import DUMP_STACK, JOB, Channel, Job, Journal, Setup
from gexplore.worker.python.importer import code_folders
from gexplore.worker.python.target import PythonTarget
from gexplore.worker.search import Search
from gexplore.worker.target import Target


def main(incoming: int, outgoing: int, journal: int) -> None:
    landlock.die_with_parent()
    shared = Journal(journal)
    channel, dumps = (
        Channel(_out_of_the_way(incoming), _out_of_the_way(outgoing)),
        _out_of_the_way(2),
    )
    os.closerange(3, channel.incoming)
    try:
        _keep_stderr_for_stack_dumps(dumps)
        _serve(channel, shared)
    except TargetError as error:
        channel.send("refused", str(error))
    except (EOFError, BrokenPipeError):
        pass  # the coordinator has gone
    except MemoryError:
        pass  # the target has kept all that we may have, so another worker must take over
    except BaseException:
        channel.send("fault", traceback.format_exc())
    os._exit(0)  # the target's exit handlers and threads must not hold us up


def _serve(channel: Channel, journal: Journal) -> None:
    setup, scratch = Setup(*channel.receive()), os.getcwd()
    sys.dont_write_bytecode = True
    reported: set[tuple[str, str]] = set()

    def report_blocked(action: str, subject: str) -> None:
        if (action, subject) not in reported and len(reported) < 200:
            reported.add((action, subject))
            channel.send("blocked", action, subject)

    target: Target
    if setup.build:
        target = _load_c(setup, channel, journal, report_blocked)
    else:
        containment = Containment(setup, code_folders(setup), report_blocked)
        channel.send("contained", containment.enforce())
        _limit_memory(4 * setup.memory_bytes)  # imports get more room than calls do
        target = PythonTarget(setup, channel, journal, containment)
        _limit_memory(setup.memory_bytes)
    search = Search(target, channel, setup)
    keeper = Housekeeper(scratch, target.on_nudge)
    gc.freeze()  # collections need not look at what was imported ever again
    gc.set_threshold(5000)
    found = [] if setup.entries else [entry.to_plain() for entry in target.entries.values()]
    channel.send("ready", found, target.skipped)
    try:
        while True:
            jobs, shared = channel.receive()
            began, costs = perf_counter(), []
            search.absorb(shared)
            for index, job in enumerate(jobs):
                journal.counters[JOB] = index
                costs.append(search.perform(index, Job(*job)))
                keeper.tidy()
            channel.send("done", costs, perf_counter() - began, keeper.is_worn())
    except BaseException as error:
        if not keeper.is_targets_doing(error):
            raise


def _load_c(
    setup: Setup, channel: Channel, journal: Journal, report: Callable[[str, str], None]
) -> Target:
    """This process has to start the target. The runtime takes that right from the target itself."""
    containment = Containment(setup._replace(allow_subprocess=True), code_folders(setup), report)
    protection = containment.enforce().removesuffix("audit hooks")
    channel.send("contained", f"{protection}seccomp")
    return CTarget(setup, channel, journal, has_landlock=bool(protection))


def _out_of_the_way(descriptor: int) -> int:
    """A target that is handed a small number may write to it, or close it, as a file."""
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, min(limit - 9, 907))


def _keep_stderr_for_stack_dumps(dumps: int) -> None:
    os.dup2(1, 2)
    faulthandler.enable(dumps, all_threads=False)
    faulthandler.register(DUMP_STACK, dumps, all_threads=False)


def _limit_memory(allowance: int) -> None:
    with contextlib.suppress(FileNotFoundError), open("/proc/self/statm") as statm:
        in_use = int(statm.read().split()[5]) * resource.getpagesize()
        lower_limit(resource.RLIMIT_DATA, in_use + allowance)

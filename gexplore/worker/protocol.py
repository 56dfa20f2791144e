"""What the coordinator and a worker say to each other, and the memory that they share.

Messages are marshalled plain values. Pickle would let a target run code in the coordinator.
A worker speaks when it has found something and when a batch is done, never once per execution.
"""

import ctypes
import hashlib
import marshal
import math
import mmap
import os
import signal
from typing import Any, NamedTuple

from gexplore.base.errors import TargetError
from gexplore.inputs.values import Input, Text, Value

MAX_INPUT_BYTES = MAX_SOURCE_BYTES = 16 << 20
MAX_MESSAGE_BYTES = 1 << 30
_CLOSE_ON_EXEC = 1
NUDGE = signal.SIGURG  # ignored by default, so harmless if the target resets our handler
DUMP_STACK = signal.SIGUSR2

# What a job does with its input. MEASURE reports how it ran, and leaves the search as it was.
# OBSERVE says what it returned too, and ARCS asks what coverage.py has seen. ATTEMPT is a RUN that
# answers even if nothing is new, PROPOSE answers with mutants that it has not run, and FORGET
# starts the search afresh.
RUN, MUTATE, DESCEND, MEASURE, OBSERVE, ARCS, ATTEMPT, PROPOSE, FORGET = range(9)
# Watch levels: each sees more than the one before, and costs more.
NEW_BRANCHES, COUNTS, OPERANDS = range(3)
# The journal's counters.
RUNS, BUSY, JOB, CONDEMNED = range(4)
HEADER = 32  # their size; the input follows


class Setup(NamedTuple):
    """The first message: what to load, what to measure and what the target may do."""

    targets: tuple[tuple[str, str, str], ...]  # module, file or "", function or ""
    import_paths: tuple[str, ...]
    fallback_paths: tuple[str, ...]
    sources: tuple[str, ...]  # module names and absolute paths to measure
    project: str  # with no `sources`, the user's code is what lies in here
    harness: bool
    readable: tuple[str, ...]
    writable: tuple[str, ...]
    allow_network: bool
    allow_subprocess: bool
    use_kernel: bool
    memory_bytes: int
    max_length: int
    dictionary: tuple[bytes, ...]
    entries: tuple[Any, ...]  # as the first worker found them; empty for that one
    lethal: tuple[str, ...]  # modules whose import has killed a worker
    include: tuple[str, ...]
    exclude: tuple[str, ...]
    expected_exceptions: tuple[str, ...]
    factories: tuple[tuple[str, str], ...]
    coverage_home: str  # if not empty, where coverage.py is: it measures, and there are no probes
    coverage_files: tuple[str, ...]
    build: str  # the folder of a compiled target; empty for Python
    allow_uncontained: bool
    mirror: str  # on another machine, the folder under which files have their usual paths


def is_target_name(name: str) -> bool:
    """Whether a module or package inside a target is to be imported too."""
    is_test = (
        name in ("test", "tests", "conftest") or name.startswith("test_") or name.endswith("_test")
    )
    return not (is_test or name in ("__main__", "setup", "noxfile"))


class Job(NamedTuple):
    input: Input
    tactic: int = RUN
    watch: int = OPERANDS
    executions: int = 1
    seed: int = 0
    goal: int = 0  # the site to descend on
    focus: tuple[Value, ...] = ()  # constants to favour
    swaps: tuple[tuple[Text, Text], ...] = ()  # replacements to favour
    seconds: float = math.inf  # it ends at this or at `executions`, whichever comes first
    growth: int = 0  # how much longer than its parent a mutant's text may be
    largest_number: float = math.inf
    trims: bool = False  # whether to spend executions on making a find smaller


class Failure(NamedTuple):
    kind: str  # "exception", "crash", "hang" or "memory"
    exception: str  # its class, or the signal
    message: str
    frames: tuple[tuple[str, int, str], ...]  # the user's own, outermost first: file, line, name

    @property
    def signature(self) -> tuple[Any, ...]:
        """Failures with the same signature are one finding."""
        file, line, function = self.frames[-1] if self.frames else ("", 0, "")
        # A loop or a recursion is stopped at whichever of its lines it happens to be on.
        runaway = self.kind in ("hang", "memory") or self.exception == "RecursionError"
        return (self.kind, self.exception, file, function if runaway else line)


# How a call ends that was given the wrong types. It is never reported, and never a good parent.
MISUSE = Failure("exception", "", "", ())


class Execution(NamedTuple):
    """What one run of the target did. Whether it matters is judged elsewhere."""

    input: Input
    probes: frozenset[int]
    features: frozenset[int]  # new to this worker: branches, loop counts, table keys, distances
    cost: int  # counted, not timed, so that a seed gives the same schedule every time
    failed: bool
    returned: bool  # it did not even raise on purpose
    facts: tuple[tuple[Any, ...], ...]  # the fields of each `Fact`


class Behaviour(NamedTuple):
    """What a test of an input can say. The texts are templates, in which `$s` is the result."""

    is_safe: bool = True  # to run with no containment
    consumer: str = "$s"  # what runs the body, if the call returned a generator or a coroutine
    raised: str = ""
    completed: int = 0  # statements, before the one that raised
    checks: tuple[Value, ...] = ()
    checks_subject: bool = False  # they are about the object, as its method returned nothing


class Site(NamedTuple):
    """A probe, or an operation that can be traced. Links are indices into the file's sites."""

    kind: str
    line: int
    function: int  # the entry probe of the enclosing function
    guard: int  # the probe that leads here, or -1
    partner: int  # a branch's other outcome; for an operation, the condition's true outcome; or -1
    detail: Any  # a function's name, a condition's columns, or how to read the operands


# A "jump" is one way out of a test in compiled code, where true and false cannot be told apart.
BRANCH_KINDS = frozenset(
    {"true", "false", "loop", "exhausted", "case", "except", "operand", "jump"}
)
PROBE_KINDS = BRANCH_KINDS | {"entry"}
HAZARD_KINDS = frozenset({"divide", "subscript"})  # operations that fail on some operands


INDEX_BITS = 20  # a file has fewer sites than 2 ** this


def check_source_size(path: str, size: int) -> None:
    if size > MAX_SOURCE_BYTES:
        raise TargetError(f"{path} is too large: the limit is {MAX_SOURCE_BYTES >> 20} MB a file.")


def file_base(path: str) -> int:
    """High bits tell files apart. Low ones are offset too, as sets hash an int by those."""
    digest = int.from_bytes(hashlib.sha256(os.fsencode(path)).digest()[:7])
    return (digest >> INDEX_BITS << INDEX_BITS + 1) + digest % (1 << INDEX_BITS)


def file_key(site: int) -> int:
    """The same for all the sites of a file. The spare bit leaves room for an offset base."""
    return site >> INDEX_BITS + 1


class FileMap(NamedTuple):
    """A measured file. A site's id, the same in every process, is `base` plus its index."""

    path: str
    base: int
    sites: list[tuple[Any, ...]]  # the fields of each `Site`
    mentions: dict[int, tuple[str, ...]]  # the names that are used behind each probe
    literals: dict[int, tuple[Value, ...]]  # the constants of each function, by its entry probe


def memory_file() -> int:
    """A file with no name, so that nothing can leave it behind. On Linux it needs no disk."""
    make = getattr(ctypes.CDLL(None), "memfd_create", None)  # conda's and uv's `os` lack it
    if make and (descriptor := make(b"gexplore", _CLOSE_ON_EXEC)) >= 0:
        return int(descriptor)
    import tempfile  # slow to import

    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


class Journal:
    """Shared memory that says what a worker is running, so that its death loses nothing.

    BUSY is zero outside the target, and differs from one call to the next. The coordinator copies
    it to CONDEMNED to say that this very call has run out of time.
    """

    SIZE = HEADER + MAX_INPUT_BYTES + 4096

    def __init__(self, descriptor: int) -> None:
        self.memory = mmap.mmap(descriptor, self.SIZE)
        self.counters = memoryview(self.memory)[:HEADER].cast("Q")

    def current_input(self) -> Input:
        with memoryview(self.memory) as view:
            input: Input = marshal.loads(view[HEADER:])
        return input

    def close(self) -> None:
        self.counters.release()
        self.memory.close()


class Channel:
    """Length-prefixed messages over a pair of pipes."""

    def __init__(self, incoming: int, outgoing: int) -> None:
        self.incoming, self.outgoing = incoming, outgoing

    def send(self, *message: Any) -> None:
        payload = marshal.dumps(message)
        view = memoryview(len(payload).to_bytes(4, "little") + payload)
        while view:
            view = view[os.write(self.outgoing, view) :]

    def receive(self) -> tuple[Any, ...]:
        """Raises EOFError when the other side is gone, or has stopped making sense."""
        size = int.from_bytes(self._read(4), "little")
        if size > MAX_MESSAGE_BYTES:
            raise EOFError
        try:
            return tuple(marshal.loads(self._read(size)))
        except (TypeError, ValueError) as error:
            raise EOFError from error

    def _read(self, size: int) -> bytearray:
        received = bytearray()
        while len(received) < size:
            chunk = os.read(self.incoming, min(size - len(received), 1 << 16))
            if not chunk:
                raise EOFError
            received += chunk
        return received

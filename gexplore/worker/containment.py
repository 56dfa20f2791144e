"""Keep a target that is called with arbitrary arguments from doing harm.

Audit hooks work everywhere and can say what was attempted, but see only what goes through Python.
Landlock holds for native code too, where the kernel has it. Both enforce the same rules.
"""

import _posixsubprocess
import contextlib
import errno
import os
import pwd
import resource
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from gexplore.worker import landlock
from gexplore.worker.protocol import Setup

MAX_FILE_BYTES = 256 << 20
_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
# For each event: where its paths are among the arguments, each with its folder's descriptor.
_CHANGES: dict[str, tuple[tuple[int, int | None], ...]] = {
    "os.chflags": ((0, None),),
    "os.chmod": ((0, 2),),
    "os.chown": ((0, 3),),
    "os.removexattr": ((0, None),),
    "os.setxattr": ((0, None),),
    "os.truncate": ((0, None),),
    "os.utime": ((0, 3),),
    "os.link": ((0, 2), (1, 3)),
    "sqlite3.connect": ((0, None),),
}
# These change a folder's entry, not the file that a link there leads to.
_ENTRY_CHANGES: dict[str, tuple[tuple[int, int | None], ...]] = {
    "os.mkdir": ((0, 2),),
    "os.remove": ((0, 1),),
    "os.rename": ((0, 2), (1, 3)),
    "os.rmdir": ((0, 1),),
    "os.symlink": ((1, 2),),
    "shutil.rmtree": ((0, 1),),
}
_Rule = Callable[[str, tuple[Any, ...]], None]
_UNAUDITED = ("open", "mkfifo", "mknod")
_LISTINGS = ("os.listdir", "os.scandir")
_PROCESSES = ("os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.system", "subprocess.Popen")
_ADDRESSED = ("socket.bind", "socket.connect", "socket.sendmsg", "socket.sendto")
_LOOKUPS = (
    "socket.getaddrinfo",
    "socket.gethostbyaddr",
    "socket.gethostbyname",
    "socket.getnameinfo",
)


class Blocked(PermissionError):
    """What the target sees when it tries something that it may not do."""


class Containment:
    def __init__(
        self, setup: Setup, code: Iterable[str], report: Callable[[str, str], None]
    ) -> None:
        """`code` is where the interpreter and the project are. The scratch folder is the cwd."""
        self.attempts = 0
        self._setup, self._report = setup, report
        real = os.path.realpath
        self._writable = [real(path) for path in (".", *setup.writable)]
        self._homes = {real(home) for home in _homes()} - {"/"}
        self._readable = [*self._writable, *map(real, setup.readable), f"/proc/{os.getpid()}"]
        self._listable: set[str] = set()
        for folder in map(real, code):
            if any(_inside(home, [folder]) for home in self._homes):
                # A script kept at the top of a home does not make all of that home its project.
                self._listable.add(folder)
                self._readable += _importable_entries(folder)
            else:
                self._readable.append(folder)

    def enforce(self) -> str:
        """Apply the rules, for good, and name the protection that is in force."""
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        lower_limit(resource.RLIMIT_FSIZE, MAX_FILE_BYTES)
        protection = "audit hooks"
        if self._setup.use_kernel and landlock.version():
            landlock.restrict(
                self._grants(), self._setup.allow_network, self._setup.allow_subprocess
            )
            protection = f"Landlock {landlock.version()} and audit hooks"
        rules = self._rules()

        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if event in rules:
                rules[event](event, arguments)

        sys.addaudithook(audit)
        if not self._setup.allow_subprocess:  # multiprocessing calls this with no audit event
            _posixsubprocess.fork_exec = lambda *a: self._block("process", str(a[0]))  # type: ignore[assignment]
        for name in _UNAUDITED:
            self._guard(name)
        return protection

    def _guard(self, name: str) -> None:
        """Check a function whose audit event is missing, or leaves out the folder's descriptor."""
        unguarded = getattr(os, name)

        def guarded(path: Any, *rest: Any, dir_fd: int | None = None, **options: Any) -> Any:
            if dir_fd is not None or name != "open":
                flags = (*rest, options.get("flags", 0))[0] if name == "open" else os.O_CREAT
                self._check_open("open", (_resolve(path, dir_fd), None, flags))
            return unguarded(path, *rest, dir_fd=dir_fd, **options)

        setattr(os, name, guarded)
        os.supports_dir_fd.add(guarded)

    def _grants(self) -> Iterator[tuple[str, int]]:
        yield from ((path, landlock.READ_AND_WRITE) for path in (*self._writable, *_DEVICES))
        yield from ((path, landlock.READ) for path in self._readable)
        yield from ((path, landlock.READ_DIR) for path in self._listable)
        # Landlock only grants, so "all but the home" is every sibling on the way to it.
        pending = ["/"]
        while pending:
            with contextlib.suppress(OSError):
                for entry in os.scandir(pending.pop()):
                    if entry.is_symlink() or entry.path in self._homes:
                        continue
                    if any(_inside(home, [entry.path]) for home in self._homes):
                        pending.append(entry.path)
                    else:
                        yield entry.path, landlock.READ

    def _rules(self) -> dict[str, _Rule]:
        rules: dict[str, _Rule] = {"open": self._check_open, "os.kill": self._check_signal}
        rules |= {"os.killpg": self._check_signal, "resource.prlimit": self._check_signal}
        rules |= dict.fromkeys(_CHANGES | _ENTRY_CHANGES, self._check_change)
        rules |= dict.fromkeys(_LISTINGS, self._check_listing)
        if not self._setup.allow_subprocess:
            rules |= dict.fromkeys(_PROCESSES, self._check_process)
        if not self._setup.allow_network:
            rules |= dict.fromkeys(_ADDRESSED + _LOOKUPS, self._check_network)
        return rules

    def _check_open(self, event: str, arguments: tuple[Any, ...]) -> None:
        if isinstance(arguments[0], int):
            self.attempts += arguments[0] < 3  # a stray number, which a test must not pass
            return  # the descriptor was checked when it was opened
        path = _resolve(arguments[0])
        if not arguments[2] & _WRITE_FLAGS:
            self._check_read(path)
        elif path not in _DEVICES and not _inside(path, self._writable):
            self._block("write", path)

    def _check_listing(self, event: str, arguments: tuple[Any, ...]) -> None:
        path = _resolve("." if arguments[0] is None else arguments[0])
        if path not in self._listable:
            self._check_read(path)

    def _check_read(self, path: str) -> None:
        of_a_process = path.startswith("/proc/") and path[6:7].isdigit()  # holds its environment
        private = of_a_process or _inside(path, self._homes)
        if private and not _inside(path, self._readable):
            self._block("read", path)

    def _check_change(self, event: str, arguments: tuple[Any, ...]) -> None:
        for index, folder in _CHANGES.get(event) or _ENTRY_CHANGES[event]:
            name = arguments[index]
            if event == "sqlite3.connect":
                name = os.fsdecode(name).removeprefix("file:")
            descriptor = None if folder is None else arguments[folder]
            paths = [_resolve(name, descriptor, follow=False)]
            if event in _CHANGES:
                paths.append(_resolve(name, descriptor))
            for path in paths:
                is_in_memory = isinstance(name, int) and path.startswith("/memfd:")
                if not (is_in_memory or _inside(path, self._writable)):
                    self._block("write", path)

    def _check_signal(self, event: str, arguments: tuple[Any, ...]) -> None:
        """A worker leads its own process group, so it may signal that and nothing else."""
        with contextlib.suppress(ProcessLookupError):
            if arguments[0] >= 0 and os.getpgid(arguments[0]) == os.getpgrp():
                return
        self._block("signal", f"process {arguments[0]}")

    def _check_process(self, event: str, arguments: tuple[Any, ...]) -> None:
        self._block("process", str(arguments[0]) if arguments else event)

    def _check_network(self, event: str, arguments: tuple[Any, ...]) -> None:
        address = arguments[1 if event in _ADDRESSED else 0]
        if address is not None:  # sendmsg on one end of a socket pair has none
            self._block("network", str(address))

    def _block(self, action: str, subject: str) -> None:
        self.attempts += 1
        self._report(action, subject[:200])
        raise Blocked(errno.EACCES, f"gexplore blocked this {action}", subject)


def lower_limit(limit: int, amount: int) -> None:
    _, hard = resource.getrlimit(limit)
    resource.setrlimit(
        limit, (amount if hard == resource.RLIM_INFINITY else min(amount, hard), hard)
    )


def _homes() -> Iterator[str]:
    """The user's home, by the coordinator's HOME and by the account."""
    yield os.environ.pop("GEXPLORE_USER_HOME")
    with contextlib.suppress(KeyError):
        yield pwd.getpwuid(os.getuid()).pw_dir


def _importable_entries(folder: str) -> list[str]:
    paths = [entry.path for entry in os.scandir(folder) if not entry.is_symlink()]
    return [path for path in paths if path.endswith(".py") or os.path.exists(f"{path}/__init__.py")]


def _inside(path: str, folders: Iterable[str]) -> bool:
    return any(path == folder or path.startswith(folder.rstrip("/") + "/") for folder in folders)


def _resolve(name: Any, folder: int | None = None, follow: bool = True) -> str:
    if isinstance(name, int):
        return os.path.realpath(f"/dev/fd/{name}")
    path = os.fsdecode(name)
    if folder is not None and folder >= 0:
        path = os.path.join(_resolve(folder), path)
    head, tail = os.path.split(path)
    if follow or tail in ("", ".", ".."):
        return os.path.realpath(path)
    return os.path.join(os.path.realpath(head), tail)

"""Compile the user's own source with probes and drivers, and keep the result by its content."""

import hashlib
import marshal
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from gexplore.base.errors import TargetError
from gexplore.base.files import cache_folder, prune
from gexplore.base.machine import usable_cores
from gexplore.base.scratch import Scratch
from gexplore.languages.c import drivers
from gexplore.languages.c.disassembly import Listing
from gexplore.languages.c.entries import RENAMED_MAIN, Callee, preconditions
from gexplore.languages.c.parsing import is_measured
from gexplore.languages.c.tables import Tables
from gexplore.languages.c.toolchain import Toolchain, run
from gexplore.worker.c.plan import PLAN, PROGRAM, TABLES, Plan

_RUNTIME = Path(__file__).resolve().parents[2] / "worker" / "c"
_FIRST, _LAST = "gexplore_code_begins", "__sanitizer_cov_trace_pc"
_WRAPPED = (
    *("memcmp", "memchr", "strcmp", "strcasecmp", "strncmp", "strncasecmp", "strstr", "strchr"),
    *("malloc", "calloc", "realloc", "free", "exit", "__assert_fail"),
)
# Unoptimised, each test in the source stays a jump that objdump can follow.
# objdump misnames included files in DWARF 5.
_PLAIN = (
    *("-O0", "-gdwarf-4", "-g1", "-w", "-fno-pie", "-fno-builtin", "-fno-jump-tables"),
    *(f"-Dmain={RENAMED_MAIN}", "-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION"),
)


def cached(key: Iterable[str], make: Callable[[Path], None]) -> Path:
    """The folder that `make` fills, unless an earlier run with this key has."""
    own = sorted(
        [*Path(__file__).parent.glob("*.py"), *_RUNTIME.glob("*.[ch]"), _RUNTIME / "plan.py"]
    )
    parts = [*(os.fsencode(part) for part in key), *map(Path.read_bytes, own)]
    folder = cache_folder("builds") / hashlib.sha256(b"\0".join(parts)).hexdigest()[:32]
    prune(folder.parent)
    if not folder.exists():
        with Scratch(folder.parent) as partial:
            make(partial)
            try:
                partial.rename(folder)
            except OSError:
                if not folder.exists():  # another run may have been quicker
                    raise
    return folder


class Build:
    def __init__(self, toolchain: Toolchain, files: Sequence[str], callees: list[Callee]) -> None:
        self._toolchain, self._files, self._callees = toolchain, files, callees

    def for_search(
        self, folder: Path, literals: Mapping[str, list[Any]], skipped: list[str]
    ) -> None:
        names, is_clang = self._toolchain.options.sanitizers(), self._toolchain.is_clang
        sanitizers = [f"-fsanitize={','.join(names)}"] * bool(names)
        probes = "-fsanitize-coverage=trace-pc,trace-cmp" + ",no-prune" * is_clang
        self._link(folder, [probes, *sanitizers], sanitizers)
        listing = Listing(folder / PROGRAM, _FIRST, _LAST)

        def is_users(path: str) -> bool:
            return not Path(path).is_relative_to(folder.resolve()) and is_measured(path)

        own = {path for path in {place[1] for place in listing.places} if is_users(path)}
        routines = (r for r in listing.routines if r.file in own and not r.name.startswith("_sub_"))
        tables = Tables(listing, routines, literals)
        (folder / TABLES).write_bytes(tables.encoded())
        places = [(0, "", 0, ""), *listing.places, (listing.end, "", 0, "")]
        plan = self._plan(skipped)._replace(
            files=list(map(tuple, tables.files.values())),
            sites=tables.sites,
            addresses=[address for address, *_ in places],
            places=[(file * (file in own), line, name) for _, file, line, name in places],
            has_address_sanitizer="address" in names,
        )
        (folder / PLAN).write_bytes(marshal.dumps(tuple(plan)))
        for leftover in folder.glob("*.[oa]"):
            leftover.unlink()

    def for_gcov(self, folder: Path) -> None:
        self._link(folder, ["--coverage"], ["--coverage"])
        (folder / TABLES).write_bytes(bytes(16))
        (folder / PLAN).write_bytes(marshal.dumps(tuple(self._plan([]))))

    def _plan(self, skipped: list[str]) -> Plan:
        callees = self._callees
        roomy = [c for c in callees if any(drivers.is_roomy(m.kind) for m in c.members or ())]
        return Plan(
            files=[],
            sites=[0],
            addresses=[0],
            places=[("", 0, "")],
            entries=[callee.entry.to_plain() for callee in callees],
            skipped=skipped,
            raw=[callee.entry.name for callee in callees if callee.members is None],
            roomy=[callee.entry.name for callee in roomy],
            preconditions=[line for callee in callees for line in preconditions(callee.function)],
            forks=any(callee.is_main for callee in callees),
            has_address_sanitizer=False,
        )

    def _link(self, folder: Path, compiling: list[str], linking: list[str]) -> None:
        compiler, labels = self._toolchain.compiler, range(len(self._callees))
        table = [f"gexplore_entry gexplore_call{label};" for label in labels]
        listed = "".join(f"gexplore_call{label}, " for label in labels)
        table += [f"gexplore_entry *const gexplore_entries[] = {{{listed}0}};"]
        header = (_RUNTIME / "runtime.h").read_text()
        (folder / "table.c").write_text("\n".join([header, *table, f"void {_FIRST}(void) {{}}\n"]))
        command = [
            *compiler,
            "-c",
            "-O2",
            "-fno-pie",
            "-fno-builtin",
            "-w",
        ]
        run([*command, "table.c", _RUNTIME / "runtime.c"], "compile gexplore's runtime", folder)
        objects = self._compile(folder, self._files, compiling)
        wraps = f"-Wl,{','.join(f'--wrap={name}' for name in _WRAPPED)}"
        head = [*compiler, "-no-pie", *linking, wraps, "-o", PROGRAM, "table.o", *objects]
        tail, purpose = ["runtime.o", *self._toolchain.link_flags()], f"link {self._files[0]}"
        try:
            run([*head, *tail], purpose, folder)
        except TargetError as error:
            others = [file for file in self._toolchain.database if file not in self._files]
            if "undefined" not in str(error):
                raise
            if not others:
                raise TargetError(
                    f"{error}\nAdd other files with --source, and libraries with -l."
                ) from None
            run(["ar", "rcs", "rest.a", *self._compile(folder, others, compiling)], purpose, folder)
            run([*head, "rest.a", *tail], purpose, folder)

    def _compile(self, folder: Path, files: Sequence[str], flags: list[str]) -> list[str]:
        def compile_one(file: str) -> str:
            """With its drivers after it, where its types and static functions can be named."""
            stem = hashlib.sha256(os.fsencode(file)).hexdigest()[:12]
            own = [
                c.driver(f"gexplore_call{n}") for n, c in enumerate(self._callees) if c.unit == file
            ]
            (folder / f"{stem}.c").write_text("".join([(_RUNTIME / "runtime.h").read_text(), *own]))
            has_main = any(callee.is_main and callee.unit == file for callee in self._callees)
            other_main = [] if has_main else [f"-D{RENAMED_MAIN}={RENAMED_MAIN}_{stem}"]
            options = [*_PLAIN, *other_main, *flags, *self._toolchain.flags(file), "-include", file]
            run([*self._toolchain.compiler, "-c", *options, f"{stem}.c"], f"compile {file}", folder)
            return f"{stem}.o"

        with ThreadPoolExecutor(usable_cores()) as threads:
            return list(threads.map(compile_one, files))

"""A C file that repeats the findings, and needs nothing of gexplore."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from gexplore.base.text import printable
from gexplore.inputs.values import Input
from gexplore.languages.c.drivers import quoted
from gexplore.languages.c.program import CProgram

COMMENT = "//"
_HEAP = r"""
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A copy on the heap, where a sanitizer sees both of its ends. It is kept, so it is no leak.
static inline void *padded(const void *from, size_t size, size_t room) {
    static void *volatile kept[4096];
    static size_t count;
    char *copy = kept[count++ % 4096] = calloc(1, room ? room : 8);
    return memcpy(room ? copy : copy + 8, from, size);
}

static inline void *heap(const void *from, size_t size) { return padded(from, size, size); }
"""
_MAIN_ON = r"""
static inline void main_on(const char *data, size_t size, int takes_file) {
    char path[32], *arguments[] = {"program", takes_file ? path : NULL, NULL};
    FILE *file = tmpfile();
    fwrite(data, 1, size, file);
    fflush(file);
    snprintf(path, sizeof path, "/dev/fd/%d", fileno(file));
    if (freopen(path, "rb", stdin))
        ((int (*)(int, char **))(void (*)(void))target_main)(1 + takes_file, arguments);
}
"""


def to_c(found: Sequence[tuple[str, str, Input]], program: CProgram, path: Path) -> bytes:
    """Each of `found` is a finding's kind, headline and input."""
    folder, toolchain = path.resolve().parent, program.toolchain
    callees = [program.callees[input[0]] for *_, input in found]
    included = list(dict.fromkeys(c.unit for c in callees or program.callees.values()))
    others = [os.path.relpath(file, folder) for file in program.linked() if file not in included]
    names = toolchain.options.sanitizers()
    sanitizers = [f"-fsanitize={','.join(names)}", "-fno-sanitize-recover=all"] * bool(names)
    flags = dict.fromkeys(shlex.join(toolchain.flags(file)) for file in included)
    words = [shlex.join(["cc", "-g", *sanitizers, path.name, *others]), *filter(None, flags)]
    command = " ".join([*words, shlex.join(toolchain.link_flags()), "-o reproduce"])
    lines = [
        _comment("Build it in this folder. It runs with no containment."),
        _comment(f"  {command}"),
    ]
    lines += [
        _comment("`./reproduce N` repeats finding N. With no number, each that is not a hang")
    ]
    lines += [_comment("or a lack of memory is repeated in turn, until one ends the process.")]
    for number, unit in enumerate(included):
        is_program = any(callee.is_main and callee.unit == unit for callee in callees)
        lines += [f"#define main {'target_main' if is_program else f'unused_main{number}'}"]
        lines += [f'#include "{os.path.relpath(unit, folder)}"', "#undef main"]
    lines += [_HEAP + _MAIN_ON * any(callee.is_main for callee in callees)]
    lines += ["int main(int argc, char **argv) {", "    int chosen = argc > 1 ? atoi(argv[1]) : 0;"]
    for number, (callee, (kind, headline, input)) in enumerate(zip(callees, found, strict=True), 1):
        lines.append(f"    if (chosen == {number}{' || !chosen' * (kind == 'crash')}) {{")
        title = quoted(f"{number}: {headline}\n".encode())
        lines.append(f"        fputs({title}, stderr);")
        lines += [f"        {callee.call(input)};", "    }"]
    return os.fsencode("\n".join([*lines, "    return 0;", "}", ""]))


def _comment(text: str) -> str:
    return f"{COMMENT} {printable(text)}".rstrip("\\")

"""From what a sanitizer or the runtime wrote to a failure, with the user's own frames."""

import re
import signal
from bisect import bisect_right

from gexplore.worker.c.plan import ROOM, Plan
from gexplore.worker.protocol import Failure

MAX_FRAMES = 20
_HEADLINE = re.compile(r"(?:ERROR: (\w+): |runtime error: |(hard rss limit))(.*)")
_STACK = re.compile(r"(?: +#\d+ 0x[0-9a-f]+.*\n)+")
_SUMMARY = re.compile(r"SUMMARY: \w+: ([\w-]+)")
_ACCESS = re.compile(r"(READ|WRITE) of size \d+")
_ADDRESSES = re.compile(r" (on|at pc) (unknown )?(address )?0x.*|0x[0-9a-f]{8,}")
_MEMORY = ("out-of-memory", "allocation-size-too-big", "calloc-overflow", "rss-limit-exceeded")


def read_report(text: str, status: int, plan: Plan) -> Failure:
    """`status` is the process's, for when it said nothing."""
    headline = _HEADLINE.search(text)
    if not headline:
        name = signal.Signals(-status).name if -status in set(signal.Signals) else "exit"
        return Failure("crash", name, f"the process ended with status {status}", ())
    text = "".join(re.split(r"(SUMMARY: .*)", text, maxsplit=1)[:2])  # the first report alone
    tool, is_too_large, said = headline.groups()
    stack, summary = _STACK.search(text, headline.end()), _SUMMARY.search(text, headline.end())
    frames = _frames(stack[0] if stack else "", plan)
    name, _, detail = said.partition(" ")
    if tool == "gexplore" and name == "signal":
        name, detail = signal.Signals(int(detail)).name, signal.strsignal(int(detail)) or ""
    elif tool == "LeakSanitizer":
        name, detail = "leak", "what was allocated here is never freed"
    elif tool != "gexplore":
        access = _ACCESS.search(text, headline.end())
        name = summary[1] if summary else "undefined-behavior"
        detail = access[0].lower() if access else _ADDRESSES.sub("", said)
    if name == "SIGALRM":
        return Failure("hang", "", "", frames)
    if is_too_large or name in _MEMORY:
        return Failure("memory", "out-of-memory", "", frames)
    if name == "stack-overflow" and frames:  # blame the cycle, always by the same member
        frames = (min(frames),)
    return Failure("crash", "SIGSEGV" if name == "SEGV" else name, detail, frames)


def overran_our_buffer(text: str) -> bool:
    return "heap-buffer-overflow" in text and f" {ROOM}-byte region" in text


def _frames(stack: str, plan: Plan) -> tuple[tuple[str, int, str], ...]:
    addresses = (int(address, 16) for address in re.findall(r"#\d+ 0x([0-9a-f]+)", stack))
    places = [plan.places[bisect_right(plan.addresses, address) - 1] for address in addresses]
    return tuple(place for place in places if place[0])[:MAX_FRAMES][::-1]

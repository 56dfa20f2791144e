"""What a build tells its workers. It lies, marshalled, in the build's folder."""

from typing import Any, NamedTuple

PLAN, TABLES, PROGRAM = "plan", "tables", "program"
# The size of a buffer whose real size the prototype does not give. Overrunning it is our mistake.
ROOM = 65_528


class Plan(NamedTuple):
    files: list[tuple[Any, ...]]  # the fields of each `FileMap`
    sites: list[int]  # the id of each site, by the runtime's number for it
    addresses: list[int]  # where each of `places` begins
    places: list[tuple[str, int, str]]  # file, line and function; no file if it is not measured
    entries: list[tuple[Any, ...]]
    skipped: list[str]
    raw: list[str]  # entry points that take their bytes as they are
    roomy: list[str]  # those that are given a buffer of ROOM bytes
    preconditions: list[tuple[str, int]]  # the `assert`s that open a function
    forks: bool
    has_address_sanitizer: bool

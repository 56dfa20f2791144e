"""Say why what is uncovered stayed so, the most valuable first."""

from gexplore.base.listings import source_line
from gexplore.engine.coverage import Coverage
from gexplore.engine.results import Gap

MAX_GAPS = 100
_NEVER = {
    "true": "was never true",
    "false": "was never false",
    "loop": "never ran its body",
    "exhausted": "never ran to its end",
    "case": "never matched",
    "except": "never caught anything",
    "operand": "never needed its later operand",
}


def find_gaps(coverage: Coverage) -> list[Gap]:
    atlas, covered, gaps = coverage.atlas, coverage.probes, []
    for path, function, branches in coverage.functions():
        entry = atlas.site(function)
        if function not in covered and branches:
            gaps.append(Gap(path, entry.line, f"`{entry.detail}` was never called", len(branches)))
        for branch in filter(coverage.is_frontier, branches):
            site, behind = atlas.site(branch), 1 + atlas.behind(branch, covered)
            gaps.append(Gap(path, site.line, describe(coverage, branch), behind))
    return sorted(gaps, key=lambda gap: -gap.branches)[:MAX_GAPS]


def describe(coverage: Coverage, branch: int) -> str:
    site = coverage.atlas.site(branch)
    line = source_line(coverage.atlas.file(branch).path, site.line)
    what = f"`{line.strip()[:120]}`"
    if site.kind in ("true", "false"):
        part = line.encode()[slice(*site.detail)].decode(errors="replace").strip()
        if line.strip().partition(" ")[2] != f"{part}:":
            what = f"`{part[:120]}` in {what}"
    if site.kind == "jump":
        ways = "only ever went one way" if site.partner else "has a case that was never taken"
        missed = f", and never to line {site.detail}" if site.detail != site.line else ""
        return f"{what} at line {site.line} {ways}{missed}"
    never = "always matched some case" if site.detail == "none" else _NEVER[site.kind]
    return f"{what} at line {site.line} {never}"

"""Show text that came from a target without letting it drive the terminal."""

from gexplore.engine.results import Finding


def printable(text: str, keep_lines: bool = False) -> str:
    kept = "\n" if keep_lines else ""
    return "".join(c if c.isprintable() or c in kept else repr(c)[1:-1] for c in text)


def headline(finding: Finding) -> str:
    what = (
        finding.exception
        if finding.kind == "exception"
        else f"{finding.kind} {finding.exception}".strip()
    )
    return printable(f"{what} at {finding.location}")

"""Show text that came from a target without letting it drive a terminal or break a document."""


def printable(text: str, keep_lines: bool = False) -> str:
    kept = "\n" if keep_lines else ""
    return "".join(c if c.isprintable() or c in kept else repr(c)[1:-1] for c in text)

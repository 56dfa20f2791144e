"""Put measured tables into the docs, between a marker that names each and `<!-- end -->`."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def fill_in(tables: Mapping[str, str]) -> None:
    between_markers = re.compile(r"(<!-- (?!end)(\w+) -->\n)(.*?)(?=<!-- end -->)", re.DOTALL)
    for page in (*DOCS.glob("*.md"), ROOT / "models" / "README.md"):
        text = page.read_text(encoding="utf-8")
        page.write_text(between_markers.sub(lambda m: m[1] + tables.get(m[2], m[3]), text), "utf-8")

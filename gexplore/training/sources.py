"""The real code of the manifest, `sources.toml`, or a user's own."""

import hashlib
import subprocess
import sys
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

from gexplore.base.errors import UsageError
from gexplore.base.files import cache_folder
from gexplore.base.scratch import Scratch
from gexplore.languages.seam import Program

PARTS = ("train", "validation", "test")


@dataclass(frozen=True, slots=True)
class Source:
    target: str  # as `gexplore fuzz` takes it
    parsers: tuple[str, ...] = ()
    folder: str = ""  # that it is installed in, if it is the manifest's
    program: Program | None = None  # if it was opened on another machine


@cache
def manifest() -> dict[str, Any]:
    return tomllib.loads((resources.files("gexplore.training") / "sources.toml").read_text())


def sources_of(given: Sequence[str], part: str) -> list[Source]:
    """Those given, or else that part of the manifest, which is installed on first use."""
    if given:
        return list(map(Source, given))
    folder = str(_installed())
    return [Source(m, tuple(d.get("parsers", ())), folder) for m, d in manifest()[part].items()]


def _installed() -> Path:
    """Wheels only, so that nothing of a package runs outside a worker."""
    listed = [details for part in PARTS for details in manifest()[part].values()]
    pins = sorted({*manifest()["needed"], *(d["pin"] for d in listed if "pin" in d)})
    folder = cache_folder("sources") / hashlib.sha256(" ".join(pins).encode()).hexdigest()[:16]
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with Scratch(folder.parent) as partial:
        options = ["--quiet", "--no-deps", "--no-compile", "--only-binary=:all:", "--platform=any"]
        command = [sys.executable, "-m", "pip", "install", *options, f"--target={partial}/all"]
        ended = subprocess.run([*command, *pins], capture_output=True, text=True, check=False)
        if ended.returncode:
            said = ended.stderr.strip().rpartition("\n")[2]
            raise UsageError(f"pip could not install the packages to train and test on: {said}")
        Path(partial, "all").rename(folder)
    return folder

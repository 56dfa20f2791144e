"""Mark a written file with its checksum, so that one which a person has edited is left alone."""

import hashlib
from pathlib import Path

from gexplore.base.errors import UsageError

_SEAL = "{} Written by gexplore, which replaces this file only while it is unedited: {}\n"


def sealed(body: bytes, comment: str) -> bytes:
    return _SEAL.format(comment, hashlib.sha256(body).hexdigest()[:12]).encode() + body


def check_replaceable(path: Path) -> None:
    if path.is_file() and (content := path.read_bytes().replace(b"\r\n", b"\n")):
        body = content.partition(b"\n")[2]
        if content not in (sealed(body, "#"), sealed(body, "//")):
            raise UsageError(
                f"{path} was written or edited by hand, so it is left alone. "
                "Move it, or give --emit-tests another name."
            )

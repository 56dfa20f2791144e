"""ZIP directories (binary)."""

import contextlib
import io
import zipfile

SOURCE = ("zipfile",)


def target(data: bytes) -> None:
    with contextlib.suppress(Exception), zipfile.ZipFile(io.BytesIO(data)) as archive:
        for member in archive.infolist()[:2]:
            archive.open(member).read(64)

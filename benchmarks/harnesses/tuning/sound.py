"""WAVE files (binary)."""

import contextlib
import io
import wave

SOURCE = ("wave",)


def target(data: bytes) -> None:
    with contextlib.suppress(Exception), wave.open(io.BytesIO(data)) as sound:
        sound.readframes(4)

"""Checkpoint files: safetensors, with a version, a description and a checksum in the metadata.

Nothing here needs torch, so a damaged file is refused before any fuzzing, however short the run.
"""

import hashlib
import json
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import safetensors.numpy
from numpy.typing import NDArray

from gexplore.base.errors import CheckpointError

FORMAT_VERSION = "1"


@dataclass(frozen=True, slots=True)
class Checkpoint:
    path: Path
    arrays: dict[str, NDArray[Any]]
    description: dict[str, Any]  # "schema", "architecture" and "training"


def shipped_path(name: str = "default") -> Path:
    return Path(str(resources.files("gexplore_models") / f"{name}.safetensors"))


def read_checkpoint(path: Path) -> Checkpoint:
    if not path.is_file():
        raise CheckpointError(f"The checkpoint {path} is missing.")
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118  (no dict)
    except (AttributeError, OSError, TypeError, safetensors.SafetensorError) as error:
        raise CheckpointError(f"The checkpoint {path} is damaged: {error}") from None
    if (version := metadata.get("gexplore_format")) != FORMAT_VERSION:
        problem = f"has format version {version}" if version else "is not one of gexplore's"
        raise CheckpointError(
            f"The checkpoint {path} {problem}; this release reads version {FORMAT_VERSION}."
        )
    if metadata.get("sha256") != _checksum(arrays, metadata.get("description", "")):
        raise CheckpointError(f"The checkpoint {path} is damaged: its checksum does not match.")
    return Checkpoint(path, arrays, json.loads(metadata["description"]))


def encode_checkpoint(arrays: dict[str, NDArray[Any]], description: dict[str, Any]) -> bytes:
    text = json.dumps(description)
    metadata = {
        "gexplore_format": FORMAT_VERSION,
        "description": text,
        "sha256": _checksum(arrays, text),
    }
    return safetensors.numpy.save(arrays, metadata)


def _checksum(arrays: dict[str, NDArray[Any]], description: str) -> str:
    digest = hashlib.sha256(description.encode())
    for key in sorted(arrays):
        digest.update(key.encode() + arrays[key].tobytes())
    return digest.hexdigest()

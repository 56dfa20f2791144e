"""Inputs as files: raw bytes where libFuzzer would store them so, and versioned JSON otherwise."""

import json
import zlib
from collections.abc import Mapping
from functools import cache
from typing import Any

from gexplore.inputs.entry import Entry
from gexplore.inputs.values import OMITTED, Input, Value

FORMAT_VERSION = 1
CALL_SUFFIX = ".call.json"


class DamagedInput(ValueError):
    """It is no stored call of any version."""


def encode(entry: Entry, input: Input, is_one_of_several: bool = False) -> tuple[bytes, str]:
    """The file's content, and the suffix of its name.

    Where several entry points take bytes, that says whose they are, or all would replay them.
    """
    if entry.takes_bytes:
        return input[1], _raw_suffix(entry.name) * is_one_of_several
    given = zip(entry.parameters, input[1:], strict=True)
    arguments = {name: _to_json(value) for name, value in given if value is not OMITTED}
    call = {"version": FORMAT_VERSION, "entry": entry.name, "arguments": arguments}
    return json.dumps(call).encode() + b"\n", CALL_SUFFIX


def decode(name: str, content: bytes, entries: Mapping[str, Entry]) -> list[Input]:
    """The inputs that a file stands for: none if it fits no entry point as they are now.

    Raises ValueError if the file is damaged or of an unknown version.
    """
    if not name.endswith(CALL_SUFFIX):
        takers = [entry.name for entry in entries.values() if entry.takes_bytes]
        owners = [taker for taker in takers if name.endswith(_raw_suffix(taker))]
        return [(taker, content) for taker in owners or takers]
    try:
        call = json.loads(content)
        if (version := call["version"]) == FORMAT_VERSION:
            arguments = {key: _from_json(value) for key, value in call["arguments"].items()}
            if (entry := entries.get(call["entry"])) is None:
                return []
            input = (entry.name, *(arguments.get(name, OMITTED) for name in entry.parameters))
            return [input] if entry.shape.holds(input) else []
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise DamagedInput("it is not a stored call") from error
    raise ValueError(f"format version {version!r:.40} is unknown to this release")


@cache
def _raw_suffix(entry_name: str) -> str:
    return f".{zlib.crc32(entry_name.encode(errors='replace')):08x}"


def _to_json(value: Value) -> Any:
    if value is OMITTED:
        return {"default": None}
    if type(value) is bytes:
        return {"bytes": value.hex()}
    if type(value) is float:
        return {"float": repr(value)}  # JSON has no NaN or infinity
    if type(value) is str and not value.isascii():
        # JSON would join a pair of lone surrogates into one character.
        return {"utf8": value.encode("utf-8", "surrogatepass").hex()}
    if type(value) is tuple:
        return {value[0]: [_to_json(child) for child in value[1:]]}
    return value


def _from_json(stored: Any) -> Value:
    if not isinstance(stored, dict):
        return stored
    ((tag, content),) = stored.items()
    if tag == "default":
        return OMITTED
    if tag == "bytes":
        return bytes.fromhex(content)
    if tag == "float":
        return float(content)
    if tag == "utf8":
        return bytes.fromhex(content).decode("utf-8", "surrogatepass")
    return (tag, *map(_from_json, content))

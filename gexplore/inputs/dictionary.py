"""libFuzzer's dictionary format: one quoted token to a line."""

import codecs
import re
from collections.abc import Iterable

_ENTRY = re.compile(rb'[^"]*"(.*)"', re.DOTALL)
_ESCAPE = re.compile(rb'\\(?:x([0-9a-fA-F]{2})|(["\\])|)')


def parse_dictionary(content: bytes) -> list[bytes]:
    """The tokens. Raises ValueError, with the line's number, at the first malformed line."""
    tokens = []
    for number, line in enumerate(content.removeprefix(codecs.BOM_UTF8).splitlines(), 1):
        line = line.strip()
        if not line or line.startswith(b"#"):
            continue
        entry = _ENTRY.fullmatch(line)
        if entry is None:
            raise ValueError(f'line {number}: expected "token" or name="token"')
        if any(escape.lastindex is None for escape in _ESCAPE.finditer(entry[1])):
            raise ValueError(f'line {number}: the only escapes are \\\\, \\" and \\xNN')
        tokens.append(_ESCAPE.sub(lambda m: m[2] or bytes([int(m[1], 16)]), entry[1]))
    return [token for token in tokens if token]


def format_dictionary(tokens: Iterable[bytes]) -> bytes:
    escaped = (re.sub(rb'[^ -~]|["\\]', lambda m: b"\\x%02x" % m[0][0], t) for t in tokens)
    return b"".join(b'"%s"\n' % token for token in escaped)

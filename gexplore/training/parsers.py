"""Generate small recursive parsers, on which a policy learns to run a whole campaign."""

from random import Random

from gexplore.training.programs import word

_PUNCTUATION = "()[]{}<>:;,=@#$%&*+-/!?|~\"' \n"
_PATTERNS = (
    r"[0-9]+(\.[0-9]+)?",
    r"[a-z]+=[0-9]{2}",
    r"0x[0-9a-f]+|0b[01]+",
    r"[A-Z]+ /[a-z]*",
    r"(\d\d):(\d\d)(:\d\d)?",
    r"<[a-z]+( [a-z]+)?>",
)


def parser_function(name: str, rng: Random) -> str:
    """Each rule reads one construct at `pos`, and returns where it ended. It needs `import re`."""
    rules = [f"_{name}_rule{index}" for index in range(rng.randint(3, 7))]
    is_binary = rng.random() < 0.3
    lines = []
    for index, rule in enumerate(rules):
        lines += [f"def {rule}(text, pos):", "    if pos >= len(text):", "        raise ValueError"]
        for _ in range(rng.randint(2, 4)):
            inner = rng.choice(rules[index + 1 :] or rules)
            construct = _binary_construct if is_binary else _text_construct
            lines += [f"    {line}" for line in construct(inner, rng)]
        lines.append(
            rng.choice(("    raise ValueError", "    raise ValueError", "    return pos + 1"))
        )
    lines += [f"def {name}(data: bytes) -> int:", "    pos = 0", "    try:"]
    lines.append("        text = data" + '.decode("latin-1")' * (not is_binary))
    lines += ["        while pos < len(text):", f"            pos = {rules[0]}(text, pos)"]
    lines += ["    except (ValueError, IndexError):", "        return -1", "    return pos", ""]
    return "\n".join(lines)


def _text_construct(inner: str, rng: Random) -> list[str]:
    opener, closer = map(repr, rng.sample(_PUNCTUATION, 2))
    keyword, keywords = word(rng), sorted({word(rng) for _ in range(rng.randint(2, 8))})
    forms = (
        [f"if text[pos] == {opener}:", f"    return {inner}(text, pos + 1)"],
        [
            f"if text.startswith({keyword!r}, pos):",
            f"    return {inner}(text, pos + {len(keyword)})",
        ],
        [
            f"if text[pos] == {opener}:",
            f"    pos = {inner}(text, pos + 1)",
            f"    if text[pos:pos + 1] != {closer}:",
            "        raise ValueError",
            "    return pos + 1",
        ],
        [
            f"found = re.compile({rng.choice(_PATTERNS)!r}).match(text, pos)",
            "if found:",
            "    if found.lastindex:",
            "        return found.end()",
            f"    return {inner}(text, found.end())",
        ],
        [
            f"head = text[pos:].partition({closer})[0]",
            f"kind = { ({key: index for index, key in enumerate(keywords)})!r}.get(head)",
            "if kind is not None:",
            f"    if kind == {rng.randrange(len(keywords))}:",
            f"        return {inner}(text, pos + len(head) + 1)",
            "    return pos + len(head)",
        ],
        [f"if text[pos] in {''.join(rng.sample(_PUNCTUATION, 4))!r}:", "    return pos + 1"],
    )
    return rng.choice(forms)


def _binary_construct(inner: str, rng: Random) -> list[str]:
    tag, magic = rng.randrange(256), rng.randbytes(rng.randint(2, 4))
    forms = (
        [f"if text[pos] == {tag}:", f"    return {inner}(text, pos + 1)"],
        [
            f"if text[pos] & 240 == {tag & 240}:",
            f"    return pos + 1 + (text[pos] & {rng.choice((1, 3))})",
        ],
        [
            f"if text[pos:pos + {len(magic)}] == {magic!r}:",
            f"    return {inner}(text, pos + {len(magic)})",
        ],
        [
            f"if text[pos] == {tag}:",
            "    end = pos + 2 + text[pos + 1]",
            "    if end > len(text):",
            "        raise ValueError",
            f"    if {inner}(text[:end], pos + 2) == end:",
            "        return end",
        ],
        [
            f"if int.from_bytes(text[pos:pos + 2], 'big') == {rng.randrange(1 << 16)}:",
            "    return pos + 2",
        ],
    )
    return rng.choice(forms)

"""Generate small C programs to train on: recursive parsers, and functions of typed parameters."""

from random import Random

from gexplore.training.programs import word

PRELUDE = "#include <stddef.h>\n#include <string.h>\n"
_SIGNS = "()[]{}<>:;,=@#$%&*+-/!|~ "


def c_program(name: str, rng: Random) -> str:
    return (_parser if rng.random() < 0.7 else _function)(name, rng)


def _parser(name: str, rng: Random) -> str:
    """Each rule reads one construct at `pos`, and returns where it ended, or 0."""
    rules = [f"{name}_rule{index}" for index in range(rng.randint(4, 9))]
    construct, lines = rng.choice((_binary_construct, _text_construct)), []
    for index, rule in reversed(list(enumerate(rules))):
        lines += [f"static size_t {rule}(const unsigned char *data, size_t size, size_t pos) {{"]
        lines += ["if (pos >= size) return 0;"]
        for _ in range(rng.randint(2, 4)):
            later = rules[index + 1 :]
            onward = f"{rng.choice(later)}(data, size, pos)" if later else "pos"
            lines += construct(f"return {onward};", rng)
        lines += [f"return {rng.choice(('0', '0', 'pos + 1'))};", "}"]
    lines += [f"int {name}(const unsigned char *data, size_t size) {{", "size_t pos = 0, end;"]
    lines += [f"while ((end = {rules[0]}(data, size, pos)) > pos) pos = end;", "return pos; }", ""]
    return "\n".join(lines)


def _text_construct(onward: str, rng: Random) -> list[str]:
    first, second, third = (f"'{sign}'" for sign in rng.sample(_SIGNS, 3))
    keyword, (low, high) = word(rng), rng.choice(("09", "az", "AF"))
    many = len(keyword)
    forms = (
        [f"if (data[pos] == {first}) {{", "pos++;", onward, "}"],
        [
            f'if (size - pos >= {many} && !memcmp(data + pos, "{keyword}", {many})) {{',
            *(f"pos += {many};", onward, "}"),
        ],
        [
            *("switch (data[pos]) {", f"case {first}:", "pos++;", onward),
            *(f"case {second}:", "return pos + 1;", f"case {third}:", "return 0;", "}"),
        ],
        [
            f"if (data[pos] >= '{low}' && data[pos] <= '{high}') {{",
            f"while (pos < size && data[pos] >= '{low}' && data[pos] <= '{high}') pos++;",
            *(f"if (pos == size || data[pos++] != {first}) return 0;", onward, "}"),
        ],
    )
    return rng.choice(forms)


def _binary_construct(onward: str, rng: Random) -> list[str]:
    tag, width = rng.randrange(256), rng.choice((2, 4))
    places = list(range(width))[:: rng.choice((1, -1))]
    field = " | ".join(f"(unsigned)data[pos + {at}] << {8 * n}" for n, at in enumerate(places))
    test = rng.choice((f"== {rng.getrandbits(8 * width)}u", f"- 1 < {rng.randint(2, 300)}"))
    forms = (
        [f"if (data[pos] == {tag}) {{", "pos++;", onward, "}"],
        [f"if ((data[pos] & 240) == {tag & 240}) {{", "pos += 1 + (data[pos] & 3);", onward, "}"],
        [f"if (size - pos >= {width} && ({field}) {test}) {{", f"pos += {width};", onward, "}"],
        [
            f"if (size - pos > 1 && data[pos] == {tag}) {{",
            *("if (data[pos + 1] > size - pos - 2) return 0;", "size = pos + 2 + data[pos + 1];"),
            *("pos += 2;", onward, "}"),
        ],
        [
            *(f"switch (data[pos++]) {{ case {tag}:", onward, f"case {tag ^ 5}:", "return pos;"),
            *("}", "pos--;"),
        ],
    )
    return rng.choice(forms)


def _function(name: str, rng: Random) -> str:
    def test() -> str:
        number, order = rng.randint(-50, 3000), rng.choice(("<", ">", "==", "=="))
        tests = (
            *(f"{variable} {order} {number}" for variable in ("code", "limit", "limit - code")),
            *(f'!strcmp(text, "{word(rng)}")', f'strstr(text, "{word(rng)}")', "!*text"),
            *(f"count > 1 && items[1] {order} {number}", f"count == {rng.randint(0, 6)}"),
        )
        return rng.choice(tests)

    def block(depth: int) -> list[str]:
        lines = ["result++;"]
        for _ in range(rng.randint(depth == 0, 3 - depth) + 2 * (depth == 0)):
            lines += [f"if ({test()}) {{", *block(depth + 1), "}"]
        return lines

    head = f"int {name}(int code, long limit, const char *text, const int *items, size_t count) {{"
    return "\n".join([head, "int result = 0;", *block(0), "return result; }", ""])

"""Generate functions to train and evaluate on: nested conditions over typed parameters."""

from collections.abc import Callable
from random import Random

_NAMES = [
    "amount",
    "code",
    "count",
    "data",
    "depth",
    "entry",
    "field",
    "flags",
    "header",
    "height",
    "index",
    "items",
    "key",
    "kind",
    "label",
    "level",
    "limit",
    "line",
    "mode",
    "name",
    "number",
    "offset",
    "options",
    "path",
    "payload",
    "price",
    "rate",
    "score",
    "size",
    "state",
    "status",
    "tag",
    "text",
    "token",
    "total",
    "unit",
    "value",
    "version",
    "weight",
    "width",
    "word",
]
_TYPES: tuple[str, ...] = (
    ("int",) * 7 + ("str",) * 4 + ("float", "bool", "bytes", "list[int]", "list[str]")
)
_TYPES += ("dict[str, int]", "int | None", "str | None", "tuple[int, int]")
_ORDERS = ("<", "<=", ">", ">=")


def word(rng: Random) -> str:
    if rng.random() < 0.6:
        return rng.choice(_NAMES)
    return "".join(
        rng.choices("abcdefghijklmnopqrstuvwxyzABCDEF0123456789-_/#", k=rng.randint(1, 6))
    )


def branching_function(name: str, rng: Random) -> str:
    return _Writer(name, rng).source()


class _Writer:
    def __init__(self, name: str, rng: Random) -> None:
        self._name, self._rng = name, rng
        self._types = {name: rng.choice(_TYPES) for name in rng.sample(_NAMES, rng.randint(2, 5))}
        self._conditions_left = rng.randint(3, 9)
        self._helpers: list[str] = []
        self._locals = 0

    def source(self) -> str:
        parameters = ", ".join(f"{name}: {kind}" for name, kind in self._types.items())
        body = ["result = 0"]
        while self._conditions_left > 0:
            body += self._statement(list(self._types), 0)
        lines = [f"def {self._name}({parameters}) -> int:", *_indented([*body, "return result"])]
        return "\n".join([*self._helpers, *lines, ""])

    def _block(self, free: list[str], depth: int) -> list[str]:
        """`free` are the parameters that no enclosing condition has pinned down."""
        rng = self._rng
        lines: list[str] = []
        while free and self._conditions_left > 0 and rng.random() < (0.2 if lines else 0.7):
            lines += self._statement(free, depth)
        returns = depth > 1 and rng.random() < 0.4
        return _indented([*lines, f"{'return' if returns else 'result +='} {rng.randint(1, 9)}"])

    def _statement(self, free: list[str], depth: int) -> list[str]:
        rng = self._rng
        name = rng.choice(free)
        kind, rest = self._types[name], [other for other in free if other != name]
        self._conditions_left -= 1
        choice = rng.random()
        if kind.startswith("list") and choice < 0.35:
            test = self._condition("item", kind[5:-1], [])
            return [
                f"for item in {name}:",
                *_indented([f"if {test}:", *self._block(rest, depth + 1)]),
            ]
        if kind in ("int", "str") and choice < 0.06:
            values = dict.fromkeys(self._constant(kind) for _ in range(2))
            cases = [line for v in values for line in (f"case {v}:", *self._block(rest, depth + 1))]
            return [f"match {name}:", *_indented(cases)]
        lines = []
        test = self._condition(name, kind, rest)
        if kind == "int" and choice < 0.18:
            self._locals += 1
            derived = f"{name}_{self._locals}"
            lines = [f"{derived} = {name} {rng.choice('+-')} {rng.randint(1, 40)}"]
            test = self._condition(derived, kind, [])
        elif choice > 0.94:
            helper = f"_{self._name}_check{len(self._helpers)}"
            check = [f"if {self._condition('given', kind, [])}:", "    return True", "return False"]
            self._helpers += [f"def {helper}(given):", *_indented(check)]
            test = f"{helper}({name})"
        elif choice > 0.72 and rest:
            other = rest.pop(rng.randrange(len(rest)))
            joint = rng.choice(("and", "and", "or"))
            test = f"({test}) {joint} ({self._condition(other, self._types[other], [])})"
            self._conditions_left -= 1
        if depth and rng.random() < 0.1:
            return [*lines, f"if not ({test}):", "    return -1"]
        lines += [f"if {test}:", *self._block(rest, depth + 1)]
        if kind in ("int", "str") and rng.random() < 0.2:
            self._conditions_left -= 1
            lines += [f"elif {name} == {self._constant(kind)}:", *self._block(rest, depth + 1)]
        if rng.random() < 0.3:
            lines += ["else:", *self._block(rest, depth + 1)]
        return lines

    def _constant(self, kind: str) -> str:
        rng = self._rng
        if kind in ("str", "bytes"):
            return repr(word(rng) if kind == "str" else word(rng).encode())
        number = int(10 ** (rng.random() * 3.5)) * rng.choice((1, 1, 1, -1))
        return repr(number + rng.choice((0.0, 0.25, 0.5)) if kind == "float" else number)

    def _condition(self, name: str, kind: str, others: list[str]) -> str:
        rng = self._rng
        if kind.endswith("| None"):
            inner = self._condition(name, kind.partition(" ")[0], [])
            return rng.choice((f"{name} is None", f"{name} is not None and {inner}"))
        if kind == "tuple[int, int]":
            return self._condition(f"{name}[{rng.randint(0, 1)}]", "int", [])
        peers = [other for other in others if self._types[other] == kind]
        if peers and kind in ("int", "str", "float") and rng.random() < 0.12:
            relation = rng.choice(("==", "==", ">", "<")) if kind != "str" else "=="
            return f"{name} {relation} {rng.choice(peers)}"
        forms: dict[str, Callable[[str, str], list[str]]] = {
            "bool": lambda name, kind: [name, f"not {name}"],
            "int": self._number_tests,
            "float": self._number_tests,
            "str": self._text_tests,
            "bytes": self._text_tests,
        }
        return rng.choice(forms.get(kind, self._container_tests)(name, kind))

    def _number_tests(self, name: str, kind: str) -> list[str]:
        rng, value, order = self._rng, self._constant(kind), self._rng.choice(_ORDERS)
        low, modulus = rng.randint(-50, 900), rng.randint(2, 12)
        tests = [f"{name} {order} {value}"] * 3 + [f"{name} == {value}"] * 3
        tests += [f"{value} {order} {name}", f"{low} < {name} < {low + rng.randint(2, 40)}"]
        if kind == "int":
            tests += [f"{name} != {value}", f"{name} % {modulus} == {rng.randrange(modulus)}"]
            tests += [f"{name} in ({value}, {self._constant(kind)})", f"{name} & {1 << modulus}"]
            tests += [
                f"{name} * {modulus} + {low} == {int(value) * modulus + low}",
                f"{name} {order} 0",
            ]
        return tests

    def _text_tests(self, name: str, kind: str) -> list[str]:
        value = self._constant(kind)
        tests = [f"{name} == {value}"] * 3 + [f"{name}.startswith({value})"] * 2
        tests += [f"{name}.endswith({value})", f"{value} in {name}", f"{name} != {value}"]
        tests += [
            f"{name} in ({value}, {self._constant(kind)})",
            f"{name}.lower() == {value.lower()}",
        ]
        return [*tests, f"{name}.isdigit()", *self._length_tests(name)]

    def _container_tests(self, name: str, kind: str) -> list[str]:
        member = self._constant("int" if kind == "list[int]" else "str")
        tests = [f"{member} in {name}"] * 2 + self._length_tests(name)
        if kind.startswith("dict"):
            return [*tests, f"{name}.get({member}) == {self._constant('int')}"]
        return [*tests, f"{name} and {name}[{self._rng.choice((0, -1))}] == {member}"]

    def _length_tests(self, name: str) -> list[str]:
        rng = self._rng
        return [f"not {name}", f"len({name}) {rng.choice((*_ORDERS, '=='))} {rng.randint(2, 9)}"]


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]

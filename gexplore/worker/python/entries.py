"""Find a module's entry points: its functions, and what can be done with its classes."""

import contextlib
import enum
import inspect
from collections.abc import Container, Iterator
from types import ModuleType
from typing import Any

from gexplore.inputs import shapes
from gexplore.inputs.entry import METHOD_FIELDS, Entry
from gexplore.inputs.expressions import reference
from gexplore.worker.python.annotations import Place, Unsupported
from gexplore.worker.python.calling import consumed
from gexplore.worker.python.members import Members
from gexplore.worker.python.objects import Objects
from gexplore.worker.python.signatures import read_arguments
from gexplore.worker.python.source import last_name, module_source, unwrapped


def public_names(module: ModuleType) -> Iterator[tuple[str, Any]]:
    """Functions and classes that the module defines under a public name, or lists in `__all__`."""
    for name, value in list(vars(module).items()):
        with contextlib.suppress(Exception):  # a proxy may fail when it is so much as looked at
            if not name.startswith("_") and callable(value) and _is_offered(module, name, value):
                yield name, value


def _is_offered(module: ModuleType, name: str, value: Any) -> bool:
    inner = inspect.getattr_static(value, "__wrapped__", value)
    if not (isinstance(value, type) or inspect.isfunction(inner) or inspect.isfunction(value)):
        return False
    home = f"{value.__module__}."
    if name in getattr(module, "__all__", ()):
        return home.partition(".")[0] == module.__name__.partition(".")[0]
    return home.startswith(f"{module.__name__}.")


class Offer:
    """What the target's modules say that they offer: by `__all__`, or from a package's top."""

    def __init__(self, modules: list[ModuleType]) -> None:
        tops = [m for m in modules if "." not in m.__name__ and hasattr(m, "__path__")]
        offered = {top.__name__: [id(value) for _, value in public_names(top)] for top in tops}
        self._packages = {name for name, values in offered.items() if values}
        self._values = {value for values in offered.values() for value in values}

    def includes(self, module: ModuleType, value: Any, entry: Entry) -> bool:
        label, _, member = entry.function.rstrip("=").partition(".")
        has_front = module.__name__.partition(".")[0] in self._packages
        if id(value) not in self._values:
            listed = getattr(module, "__all__", None)
            if has_front or (listed is not None and label not in listed):
                return False
        if member.startswith("__") or not (member and has_front):
            return True
        sources = (module_source(base.__module__) for base in getattr(value, "__mro__", ()))
        calls = (call.func for source in sources for call in source.calls.get(member, ()))
        return not any(last_name(getattr(c, "value", c)) in ("self", "cls", label) for c in calls)


def bytes_harness(module: str, label: str, function: Any) -> Entry:
    shape = shapes.record(f"{module}:{label}", shapes.BYTES)
    return Entry(shape, ("data",), f"{reference(module, label, function)}($0)", harness=True)


class EntryFinder:
    def __init__(self, objects: Objects, measured: Container[str], skipped: list[str]) -> None:
        """What cannot be called is explained in `skipped`."""
        self._objects, self._measured, self._skipped = objects, measured, skipped

    def harness(self, module: str, label: str, function: Any) -> Entry:
        """A harness takes bytes, unless its annotations ask for something else."""
        if getattr(function, "__annotations__", {}).keys() - {"return"}:
            with contextlib.suppress(Unsupported):
                entry = self._function(module, label, function, None)
                return entry._replace(shape=shapes.without_misfits(entry.shape), harness=True)
        return bytes_harness(module, label, function)

    def entries(self, module: str, label: str, value: Any) -> list[Entry]:
        try:
            if isinstance(value, type):
                return list(self._of_class(module, label, value))
            return [self._function(module, label, value, None)]
        except Unsupported as error:
            self._skip(label, error)
        except Exception as error:  # looking at a class can run its metaclass's code
            self._skipped.append(f"{label}: inspecting it raised {type(error).__name__}")
        return []

    def _skip(self, label: str, error: Unsupported) -> None:
        wanted = str(error) if " " in str(error) else f"a `{error}`"
        self._skipped.append(f"{label}: could not build {wanted}")

    def _function(self, module: str, label: str, function: Any, owner: type | None) -> Entry:
        arguments = read_arguments(self._objects.reader, function, Place(module, owner))
        call = consumed(f"{reference(module, label, function)}({arguments.template})", function)
        fields = arguments.shapes
        if len(fields) == 1 and shapes.is_just_bytes(fields[0]):
            fields = (shapes.BYTES,)  # so that its inputs are stored raw
        return Entry(shapes.record(f"{module}:{label}", *fields), arguments.names, call)

    def _of_class(self, module: str, label: str, kind: type) -> Iterator[Entry]:
        if vars(kind).get("_is_protocol"):
            return
        members = Members(kind, self._objects, self._measured)
        functions = {f"{label}.{name}": getattr(kind, name) for name in members.on_class()}
        makers = [getattr(kind, name, None) for name in ("__init__", "__new__", "__post_init__")]
        codes = (getattr(unwrapped(maker), "__code__", None) for maker in makers)
        has_own_maker = any(code and code.co_filename in self._measured for code in codes)
        if has_own_maker and not (inspect.isabstract(kind) or issubclass(kind, enum.Enum)):
            functions[label] = kind
        for name, function in functions.items():
            try:
                yield self._function(module, name, function, kind)
            except Unsupported as error:
                self._skip(name, error)
        uses = list(members.on_instances())
        for name, reason in members.skipped.items():
            self._skip(f"{label}.{name}", reason)
        if not uses:
            return
        place = Place(module, kind)
        is_enum = issubclass(kind, enum.Enum)
        subject = (self._objects.reader.shape_of if is_enum else self._objects.instances)(
            kind, place
        )
        changes = [use.call() for use in uses if use.may_change]
        before = (
            shapes.sequence("list", shapes.doubted(shapes.union(*changes), *members.settings()))
            if changes
            else shapes.record("list")
        )
        for use in uses:
            shape = shapes.record(
                f"{module}:{label}.{use.name}", subject, before, *use.arguments.shapes
            )
            yield Entry(shape, (*METHOD_FIELDS, *use.arguments.names), use.template)

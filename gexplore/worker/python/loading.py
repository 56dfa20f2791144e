"""Import the targets and collect their entry points, or say in the user's terms why not."""

import contextlib
import importlib.util
import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import reduce
from types import ModuleType
from typing import Any

from gexplore.base.errors import TargetError
from gexplore.inputs.entry import Entry, entries_from_plain
from gexplore.worker.containment import Blocked
from gexplore.worker.protocol import Setup, is_target_name
from gexplore.worker.python.atheris import Atheris, FuzzCalled
from gexplore.worker.python.entries import EntryFinder, Offer, bytes_harness, public_names
from gexplore.worker.python.failures import message_of
from gexplore.worker.python.importer import Importer
from gexplore.worker.python.objects import Objects


class Loader:
    def __init__(
        self, setup: Setup, importer: Importer, atheris: Atheris, announce: Callable[[str], None]
    ) -> None:
        """`announce` is told of each module first, in case importing it kills the process."""
        self.skipped: list[str] = []
        self._setup, self._importer, self._atheris = setup, importer, atheris
        self._announce = announce
        self._harnesses: dict[str, Any] = {}

    def entries(self) -> Iterator[Entry]:
        setup = self._setup
        modules = list(self._import_all())
        self._announce("")
        sys.argv = ["program"]  # as in the tests that are written
        if setup.entries and not self._harnesses:
            yield from entries_from_plain(setup.entries)
            return
        self._check_sources()
        factories = {configured(kind): configured(maker) for kind, maker in setup.factories}
        measured = self._importer.modules
        finder = EntryFinder(Objects(factories, measured), measured, self.skipped)
        has_public_module = not all(_is_private(name) for name, *_ in modules)
        offer = Offer([module for *_, module in modules])
        seen: set[int] = set()  # a package may offer one function under several names
        for name, path, wanted, module in modules:
            if wanted:
                yield from self._named(finder, name, path, wanted, module)
            elif harness := self._harnesses.get(name):
                label = getattr(harness, "__name__", "")
                yield bytes_harness(name, label if label.isidentifier() else "harness", harness)
            elif setup.harness:
                raise TargetError(f"--harness needs a function: write {path or name}::NAME.")
            elif not (_is_private(name) and has_public_module):  # or its package offers it
                for label, value in public_names(module):
                    if id(value) not in seen:
                        seen.add(id(value))
                        for entry in filter(self._is_chosen, finder.entries(name, label, value)):
                            yield entry._replace(is_offered=offer.includes(module, value, entry))

    def _is_chosen(self, entry: Entry) -> bool:
        def matches(patterns: tuple[str, ...]) -> bool:
            names = (entry.name, entry.function, entry.function.partition(".")[0])
            return any(fnmatchcase(name, pattern) for pattern in patterns for name in names)

        return matches(self._setup.include or ("*",)) and not matches(self._setup.exclude)

    def _named(
        self, finder: EntryFinder, name: str, path: str, wanted: str, module: ModuleType
    ) -> list[Entry]:
        try:
            *holders, value = _along(module, wanted)
        except AttributeError:
            known = ", ".join(label for label, _ in public_names(module)) or "none"
            raise TargetError(
                f"{path or name} has no function `{wanted}`. Its public functions: {known}."
            ) from None
        if isinstance(holders[-1], type):
            of_class = finder.entries(name, wanted.rpartition(".")[0], holders[-1])
            return [entry for entry in of_class if entry.function.rstrip("=") == wanted]
        if not callable(value):
            raise TargetError(f"`{wanted}` in {path or name} is not a function.")
        if value is self._harnesses.get(name):
            return [bytes_harness(name, wanted, value)]
        if self._setup.harness:
            return [finder.harness(name, wanted, value)]
        return finder.entries(name, wanted, value)

    def _import_all(self) -> Iterator[tuple[str, str, str, ModuleType]]:
        pending, errors, imported = list(self._setup.targets), [], 0
        while pending:
            name, path, wanted = pending.pop(0)
            if name in self._setup.lethal:
                continue
            self._announce(name)
            try:
                module = self._import(name, path)
            except TargetError as error:
                errors.append(error)
                self.skipped.append(str(error).partition("\n")[0].replace("Cannot import ", "", 1))
                continue
            imported += 1
            yield name, path, wanted, module
            if not path and not wanted:
                inside = pkgutil.iter_modules(getattr(module, "__path__", []))
                pending += [(f"{name}.{m.name}", "", "") for m in inside if is_target_name(m.name)]
        if errors and not imported:
            raise errors[0]

    def _import(self, name: str, path: str) -> ModuleType:
        sys.argv = [path or name]
        try:
            if path:
                with open(path, "rb") as file:
                    source = file.read()
                if self._atheris.prepare(source):
                    return self._run_script(name, path, source)
            return self._importer.import_target(name, path)
        except TargetError:
            raise
        except BaseException as error:
            raise TargetError(f"Cannot import {path or name}: {self._explain(error)}") from None

    def _run_script(self, name: str, path: str, source: bytes) -> ModuleType:
        """A harness calls `atheris.Setup` from its `__main__` block."""
        module = sys.modules["__main__"] = ModuleType("__main__")
        module.__file__, module.__package__ = path, name.rpartition(".")[0] or None
        with contextlib.suppress(FuzzCalled):
            self._importer.execute(module, path, source)
        self._harnesses[name], self._atheris.function = self._atheris.function, None
        return module

    def _check_sources(self) -> None:
        for source in self._setup.sources:
            top = source.partition(".")[0]
            if not (source.startswith("/") or top in sys.modules or importlib.util.find_spec(top)):
                raise TargetError(f"--source {source}: no such module or path.")

    def _explain(self, error: BaseException) -> str:
        if isinstance(error, SyntaxError):
            return f"{type(error).__name__}: {error.msg} ({error.filename}, line {error.lineno})"
        text = f"{type(error).__name__}: {message_of(error)}"
        frames = traceback.extract_tb(error.__traceback__)
        if own := [frame for frame in frames if frame.filename in self._importer.modules]:
            text += f" ({own[-1].filename}, line {own[-1].lineno})"
        if isinstance(error, ModuleNotFoundError):
            text += f"\nThe interpreter is {sys.executable}; choose another with --python."
        elif isinstance(error, Blocked):
            text += "\nThe --allow options of `gexplore fuzz` give a target more room."
        return text


def configured(name: str) -> Any:
    """What a name in `[tool.gexplore]` stands for."""
    try:
        return pkgutil.resolve_name(name if {".", ":"} & set(name) else f"builtins.{name}")
    except Exception as error:
        raise TargetError(f"[tool.gexplore] names {name}, which cannot be found: {error}") from None


def _is_private(module: str) -> bool:
    return "._" in module


def _along(module: ModuleType, name: str) -> list[Any]:
    """The module, then each thing on the way to the dotted name."""
    return reduce(lambda found, part: [*found, getattr(found[-1], part)], name.split("."), [module])

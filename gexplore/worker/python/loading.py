"""Import the targets and collect their entry points, or say in the user's terms why not."""

import contextlib
import importlib.util
import sys
import traceback
from collections.abc import Iterator
from functools import reduce
from types import ModuleType
from typing import Any

from gexplore.errors import TargetError
from gexplore.inputs.entry import Entry
from gexplore.worker.containment import Blocked
from gexplore.worker.protocol import Setup
from gexplore.worker.python import entries
from gexplore.worker.python.annotations import Unsupported
from gexplore.worker.python.atheris import Atheris, FuzzCalled
from gexplore.worker.python.failures import message_of
from gexplore.worker.python.importer import Importer


def load_entries(
    setup: Setup, importer: Importer, atheris: Atheris, skipped: list[str]
) -> Iterator[tuple[Entry, Any]]:
    """Each entry point with its function. What cannot be called is explained in `skipped`."""
    for name, path, wanted in setup.targets:
        module = _import(name, path, wanted, importer, atheris)
        if atheris.function is not None and not wanted:
            function, atheris.function = atheris.function, None
            label = getattr(function, "__name__", "TestOneInput")
            yield entries.bytes_harness(f"{name}:{label}"), function
            continue
        if setup.harness and not wanted:
            raise TargetError(f"--harness needs a function: write {path or name}::NAME.")
        functions = (
            {wanted: _named(module, wanted, path or name)}
            if wanted
            else dict(entries.public_functions(module))
        )
        for label, function in functions.items():
            try:
                if function is atheris.function:
                    yield entries.bytes_harness(f"{name}:{label}"), function
                elif setup.harness:
                    yield entries.harness_entry(f"{name}:{label}", function), function
                else:
                    yield entries.function_entry(f"{name}:{label}", function), function
            except (Unsupported, TypeError, ValueError) as error:
                skipped.append(f"{label}: {error}")
    for source in setup.sources:
        top = source.partition(".")[0]
        if (
            not source.startswith("/")
            and top not in sys.modules
            and not importlib.util.find_spec(top)
        ):
            raise TargetError(f"--source {source}: no such module or path.")


def _import(name: str, path: str, wanted: str, importer: Importer, atheris: Atheris) -> ModuleType:
    sys.argv = [path or name]
    try:
        if path:
            with open(path, "rb") as file:
                source = file.read()
            if atheris.prepare(source):
                return _run_script(name, path, source, importer)
        return importer.import_target(name, path)
    except TargetError:
        raise
    except BaseException as error:
        raise TargetError(f"Cannot import {path or name}: {_explain(error, importer)}") from None


def _run_script(name: str, path: str, source: bytes, importer: Importer) -> ModuleType:
    """A harness calls `atheris.Setup` from its `__main__` block."""
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__, module.__package__ = path, name.rpartition(".")[0] or None
    with contextlib.suppress(FuzzCalled):
        importer.execute(module, path, source)
    return module


def _named(module: ModuleType, name: str, target: str) -> Any:
    try:
        function = reduce(getattr, name.split("."), module)
    except AttributeError:
        known = ", ".join(label for label, _ in entries.public_functions(module)) or "none"
        raise TargetError(
            f"{target} has no function `{name}`. Its public functions: {known}."
        ) from None
    if not callable(function):
        raise TargetError(f"`{name}` in {target} is not a function.")
    return function


def _explain(error: BaseException, importer: Importer) -> str:
    if isinstance(error, SyntaxError):
        return f"{type(error).__name__}: {error.msg} ({error.filename}, line {error.lineno})"
    text = f"{type(error).__name__}: {message_of(error)}"
    own = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in importer.modules]
    if own:
        text += f" ({own[-1].filename}, line {own[-1].lineno})"
    if isinstance(error, ModuleNotFoundError):
        text += f"\nThe interpreter is {sys.executable}; choose another with --python."
    elif isinstance(error, Blocked):
        text += "\nThe --allow options of `gexplore fuzz` give a target more room."
    return text

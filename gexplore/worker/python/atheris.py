"""The `atheris` module that a harness imports: Atheris's API, over gexplore's engine."""

import ast
import builtins
import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any

from gexplore.worker.python.importer import Importer, forget, is_standard
from gexplore.worker.python.provider import ALL_REMAINING, FuzzedDataProvider


class FuzzCalled(BaseException):
    """Ends the harness's script, as `atheris.Fuzz()` never returns."""


class Atheris:
    def __init__(self, importer: Importer) -> None:
        self.function: Callable[..., Any] | None = None
        self.custom_mutator: Callable[[bytes, int, int], bytes] | None = None
        self.custom_crossover: Callable[[bytes, bytes, int, int], bytes] | None = None
        self.mutate: Callable[[bytes], bytes] = bytes  # the engine's own, once there is one
        self._importer = importer
        self._preloaded = set(sys.modules) - {"os", "os.path", "sys"}
        module = sys.modules["atheris"] = ModuleType("atheris")
        vars(module).update(
            ALL_REMAINING=ALL_REMAINING,
            FuzzedDataProvider=FuzzedDataProvider,
            Setup=self._setup,
            Fuzz=self._fuzz,
            Mutate=lambda data, max_size: self.mutate(bytes(data))[:max_size],
            enabled_hooks=set(),  # what they switch on is always on here
            instrument_all=lambda: None,  # see `prepare`
            instrument_func=lambda function: function,  # the harness's file is always measured
            instrument_imports=self._instrument_imports,
        )

    def prepare(self, source: bytes) -> bool:
        """Whether the source is a harness's script. It is read before it runs, because
        `instrument_all` concerns what has been imported by the time that it is called."""
        if b"atheris" not in source:
            return False
        calls = [node.func for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
        called = {getattr(call, "attr", None) or getattr(call, "id", None) for call in calls}
        if "instrument_all" in called:
            self._importer.also = lambda name, path: not is_standard(path)
        return "Setup" in called

    def _setup(
        self,
        args: Sequence[str],
        test_one_input: Callable[..., Any],
        *_: Any,
        custom_mutator: Any = None,
        custom_crossover: Any = None,
        **ignored: Any,
    ) -> list[str]:
        self.function = test_one_input
        self.custom_mutator, self.custom_crossover = custom_mutator, custom_crossover
        return list(args)

    def _fuzz(self) -> None:
        if self.function is None:
            raise RuntimeError("atheris.Setup() must be called before atheris.Fuzz()")
        raise FuzzCalled

    @contextlib.contextmanager
    def _instrument_imports(
        self, include: Sequence[str] | None = None, exclude: Sequence[str] | None = None, **_: Any
    ) -> Iterator[None]:
        importer, real_import, asked_for = self._importer, builtins.__import__, set(include or ())
        harness = sys._getframe(2).f_globals
        outer = importer.also

        def listed(name: str, prefixes: Any) -> bool:
            return any(f"{name}.".startswith(f"{prefix}.") for prefix in prefixes)

        def wanted(name: str, path: str) -> bool:
            if listed(name, exclude or ()):
                return False
            return (
                listed(name, asked_for)
                or (not include and not is_standard(path))
                or outer(name, path)
            )

        def import_afresh(name: str, scope: Any = None, *arguments: Any, **options: Any) -> Any:
            """Of the standard library, measure what the harness names, even if we loaded it."""
            if scope is harness:
                if not include:
                    asked_for.add(name)
                loaded = getattr(sys.modules.get(name), "__file__", None)
                if loaded and name in self._preloaded and wanted(name, loaded):
                    self._preloaded.discard(name)
                    forget(name)
            return real_import(name, scope, *arguments, **options)

        importer.also, builtins.__import__ = wanted, import_afresh  # type: ignore[assignment]
        try:
            yield
        finally:
            builtins.__import__ = real_import
            packages = {module.__name__.partition(".")[0] for module in importer.modules.values()}
            # What those packages import later, in the middle of a call, belongs to them too.
            importer.also = lambda name, path: (
                outer(name, path) or (listed(name, packages) and wanted(name, path))
            )

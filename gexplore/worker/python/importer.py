"""Import the measured code with probes in it, and all other code as usual."""

import ast
import contextlib
import gc
import glob
import hashlib
import importlib.machinery
import importlib.util
import json
import marshal
import os
import site
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from types import CodeType, ModuleType
from urllib.parse import unquote

from gexplore.base.errors import TargetError
from gexplore.worker.protocol import (
    INDEX_BITS,
    Channel,
    FileMap,
    Setup,
    check_source_size,
    file_base,
)
from gexplore.worker.python.probes import Probes
from gexplore.worker.python.rewrite import instrument
from gexplore.worker.python.sites import Survey

_HERE = os.path.dirname(__file__)
_STANDARD_LIBRARY = os.path.realpath(os.path.dirname(ast.__file__))
_DEEP_RECURSION = 20_000  # a long `elif` chain is a deep tree


@contextlib.contextmanager
def deep_recursion() -> Iterator[None]:
    """Room to walk a syntax tree. Its nodes form no cycles, so collecting would only cost time."""
    limit, collects = sys.getrecursionlimit(), gc.isenabled()
    gc.disable()
    sys.setrecursionlimit(max(limit, _DEEP_RECURSION))
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        sys.setrecursionlimit(limit)
        if collects:
            gc.enable()


@contextlib.contextmanager
def syntax_tree(source: bytes, path: str) -> Iterator[ast.Module]:
    check_source_size(path, len(source))
    try:
        with deep_recursion():
            try:
                tree = ast.parse(source, path)
            except MemoryError:  # which is what the parser says when its own stack is full
                raise RecursionError from None
            yield tree
    except RecursionError:
        raise TargetError(f"{path} is nested too deeply to be measured.") from None


def compile_with_probes(source: bytes, path: str, mirror: str = "") -> tuple[CodeType, FileMap]:
    base = file_base(path.removeprefix(mirror))
    with syntax_tree(source, path) as tree:
        survey = Survey(tree)
        if len(survey.sites) >= 1 << INDEX_BITS:
            raise TargetError(f"{path} is too large: the limit is a million branches a file.")
        code = compile(instrument(tree, survey, base), path, "exec", dont_inherit=True)
    mentions = {guard: tuple(names) for guard, names in survey.mentions.items()}
    literals = {function: tuple(values) for function, values in survey.literals.items()}
    return code, FileMap(path, base, list(map(tuple, survey.sites)), mentions, literals)


@cache
def _rewriter_version() -> bytes:
    digest = hashlib.sha256(importlib.util.MAGIC_NUMBER)
    for name in ("importer", "operations", "rewrite", "sites"):
        with open(f"{_HERE}/{name}.py", "rb") as file:
            digest.update(file.read())
    return digest.digest()


class Importer:
    """A finder on `sys.meta_path`. The coordinator keeps its cache, which a target cannot reach."""

    def __init__(self, setup: Setup, channel: Channel, probes: Probes) -> None:
        self.modules: dict[str, ModuleType] = {}  # the measured ones, by file
        self.also: Callable[[str, str], bool] = lambda name, path: False
        self._channel, self._probes = channel, probes
        self._is_plain, self._mirror = bool(setup.coverage_home), setup.mirror
        named = [module for module, _, _ in setup.targets]
        self._names = [*named, *(source for source in setup.sources if not os.path.isabs(source))]
        self._paths = [source for source in setup.sources if os.path.isabs(source)]
        self._project = None if setup.sources else setup.project
        sys.path[:] = [*setup.import_paths, *sys.path, *setup.fallback_paths]
        sys.meta_path.insert(0, self)
        for name in self._names:
            forget(name)
        for name, module in list(sys.modules.items()):
            if _within(getattr(module, "__file__", None) or "", self._paths, "/"):
                forget(name)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        found = (
            f.find_spec(name, path, target)
            for f in sys.meta_path
            if f is not self and hasattr(f, "find_spec")
        )
        spec = next(filter(None, found), None)
        if spec and spec.origin == "frozen" and _within(name, self._names, "."):
            spec = importlib.machinery.PathFinder.find_spec(name, path) or spec
        if spec and type(spec.loader) is importlib.machinery.SourceFileLoader:
            origin = os.path.realpath(spec.loader.path)
            if self._is_measured(name, origin):
                spec.loader = _Loader(name, origin, self)
        return spec

    def _is_measured(self, name: str, path: str) -> bool:
        if _within(name, self._names, ".") or _within(path, self._paths, "/"):
            return True
        in_project = self._project is not None and _within(path, [self._project], "/")
        return (in_project and not is_installed(path)) or self.also(name, path)

    def import_target(self, name: str, path: str) -> ModuleType:
        """A named file is imported from that file, even if its name is taken."""
        if not path or "." in name or path.endswith("/__init__.py"):
            return importlib.import_module(name)
        if path not in self.modules or name not in sys.modules:
            spec = importlib.util.spec_from_file_location(
                name, path, loader=_Loader(name, path, self)
            )
            assert spec
            assert spec.loader
            sys.modules[name] = module = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
        return self.modules[path]

    def execute(self, module: ModuleType, path: str, source: bytes) -> None:
        if self._is_plain:
            self.modules[path] = module
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
            return
        slot = hashlib.sha256(ascii(path).encode() + importlib.util.MAGIC_NUMBER).hexdigest()
        version = hashlib.sha256(_rewriter_version() + source).digest()
        self._channel.send("recall", slot, version)
        (cached,) = self._channel.receive()
        if cached is None:
            code, file = compile_with_probes(source, path, self._mirror)
            cached = marshal.dumps((code, tuple(file)))
            self._channel.send("remember", slot, version, cached)
        else:
            code, fields = marshal.loads(cached)
            file = FileMap(*fields)
        self._channel.send("measured", tuple(file))
        self._probes.register(file)
        self.modules[path] = module
        logged = len(self._probes.log)
        try:
            exec(code, vars(module))
        finally:
            del self._probes.log[logged:]  # an import's calls are not the target's


class _Loader(importlib.machinery.SourceFileLoader):
    def __init__(self, name: str, path: str, importer: Importer) -> None:
        super().__init__(name, path)
        self._importer = importer

    def exec_module(self, module: ModuleType) -> None:
        self._importer.execute(module, self.path, self.get_data(self.path))


def forget(name: str) -> None:
    """Have a package that we imported for ourselves imported again, for the target."""
    package = name.partition(".")[0]
    if package not in sys.builtin_module_names:
        for loaded in [key for key in sys.modules if key.partition(".")[0] == package]:
            del sys.modules[loaded]


def is_installed(path: str) -> bool:
    return "/site-packages/" in path or "/dist-packages/" in path or is_standard(path)


def is_standard(path: str) -> bool:
    return path.startswith(_STANDARD_LIBRARY + "/") and "-packages/" not in path


def code_folders(setup: Setup) -> list[str]:
    """Where the interpreter, its packages and the project are: all that imports must read."""
    folders = [
        sys.prefix,
        sys.base_prefix,
        _HERE,
        setup.project,
        setup.coverage_home,
        setup.build,
        *setup.import_paths,
        *sys.path,
    ]
    folders += [source for source in setup.sources if os.path.isabs(source)]
    for packages in [*site.getsitepackages(), site.getusersitepackages()]:
        for record in glob.glob(glob.escape(packages) + "/*.dist-info/direct_url.json"):
            with contextlib.suppress(OSError, ValueError), open(record, "rb") as file:
                origin = json.load(file)
                if origin.get("dir_info", {}).get("editable"):
                    folders.append(unquote(origin["url"].removeprefix("file://")))
    return [folder for folder in folders if os.path.exists(folder)]


def _within(name: str, prefixes: Sequence[str], separator: str) -> bool:
    return any(
        name == prefix or name.startswith(prefix.rstrip("/") + separator) for prefix in prefixes
    )

"""Policies from a user's file. This runs their code, so `live` and `server` may not import it."""

import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from manchot.errors import BadValueError, FileError, ManchotError, unknown
from manchot.numerics.hashing import digest
from manchot.policies.catalog import build, parse_policy, parse_settings
from manchot.policies.contract import Policy

_IN_FILE = re.compile(r"(?P<path>.+?\.py)(?::(?P<name>[^:]*)(?::(?P<settings>.*))?)?", re.IGNORECASE)
_NEIGHBOURS: set[str] = set()
"""The modules that were imported from beside the last file run."""


def load_policy(text: str, folder: Path = Path()) -> Policy:
    """A policy from `name:key=value`, or from `file.py:Class:key=value` with the file in `folder`."""
    if not (match := _IN_FILE.fullmatch(text.strip())):
        return parse_policy(text)
    path = folder / Path(match["path"]).expanduser()
    module = _run_file(path)
    classes = {name: member for name, member in vars(module).items() if _is_policy_class(member)}
    own = [name for name, member in classes.items() if member.__module__ == module.__name__]
    if not match["name"] and len(own) != 1:
        raise BadValueError(f"Name the policy's class, as in {path}:{own[0] if own else 'MyPolicy'}.")
    if (name := match["name"] or own[0]) not in classes:
        raise unknown(f"policy class in {path}", name, own)
    try:
        return build(classes[name], parse_settings(match["settings"] or ""))
    except ManchotError:
        raise
    except Exception as error:
        raise ManchotError(f"{path}: cannot build {name}: {type(error).__name__}: {error}") from error


def _is_policy_class(member: Any) -> bool:
    return isinstance(member, type) and issubclass(member, Policy)


def _run_file(path: Path) -> ModuleType:
    try:
        source = path.read_bytes()
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}.") from None
    name = f"manchot_user_{digest(path.resolve())}"
    module = module_from_spec(ModuleSpec(name, _FromSource(name, str(path))))
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Dataclasses look their module up.
    try:
        with _importing_beside(path.resolve().parent):
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        line = lines[-1] if lines else getattr(error, "lineno", "?")
        raise ManchotError(
            f"{path}, line {line}: {type(error).__name__}: {getattr(error, 'msg', error)}"
        ) from error
    return module


@contextmanager
def _importing_beside(folder: Path) -> Iterator[None]:
    """As for a script, let a file import those beside it. They are read afresh each time, as it is."""
    while _NEIGHBOURS:
        sys.modules.pop(_NEIGHBOURS.pop(), None)
    invalidate_caches()
    finder: Any = _NeighbourFinder(folder)
    sys.path.insert(0, str(folder))
    sys.meta_path.insert(sys.meta_path.index(PathFinder), finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        sys.path.remove(str(folder))


class _NeighbourFinder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package = name.rpartition(".")[0]
        spec = None if package and package not in _NEIGHBOURS else PathFinder.find_spec(name, path)
        if spec is None:
            return None
        place = Path(next(iter(spec.submodule_search_locations or [spec.origin or ""])))
        if not package and place.parent != self._folder:
            return None
        if isinstance(spec.loader, SourceFileLoader):
            spec.loader = _FromSource(name, spec.loader.path)
        _NEIGHBOURS.add(name)
        return spec


class _FromSource(SourceFileLoader):
    """Python's bytecode cache misses an edit made within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)

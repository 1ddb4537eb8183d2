"""Which code is the user's own, and a hash of all of it that plain Python could reach from a policy."""

import hashlib
import pickle
import sys
import sysconfig
from collections.abc import Mapping
from functools import cache, cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from manchot.compiler.bytecode import list_code_objects


def is_users(module: object) -> bool:
    """Whether a module comes from a file, or a package from a folder, that no installer put there."""
    about = vars(module) if isinstance(module, ModuleType) else {}
    if about.get("__name__", "").partition(".")[0] == "manchot":
        return False
    if file := about.get("__file__"):
        return file.lower().endswith(".py") and not _is_installed(file)
    return any(not _is_installed(folder) for folder in about.get("__path__", ()))


def fingerprint(policy: object) -> str:
    """For a policy that runs uncompiled, and so may use objects and methods that its formula never names."""
    hashed, waiting = hashlib.blake2b(digest_size=10), [policy]
    seen: dict[int, tuple[int, Any]] = {}  # Each thing is held, so that no other takes its id.
    while waiting:
        thing = waiting.pop()
        if (parts := _parts(thing)) is None:
            hashed.update(_value(thing))
        elif id(thing) in seen:
            hashed.update(_value(seen[id(thing)][0]))
        else:
            seen[id(thing)] = len(seen), thing
            waiting += [*parts, len(parts)]
    return hashed.hexdigest()


@cache
def _is_installed(path: str) -> bool:
    in_packages = {"site-packages", "dist-packages"} & set(Path(path).parts)
    return bool(in_packages) or Path(path).is_relative_to(sysconfig.get_path("stdlib"))


def _is_own(module: str | None) -> bool:
    """A script, a notebook, or a file of the user's, even one that is no longer imported."""
    found = sys.modules.get(module or "")
    return module == "__main__" or getattr(found, "__spec__", None) is None or is_users(found)


def _parts(thing: Any) -> list[Any] | None:
    """What a thing is made of, or None for a plain value or a library's."""
    match thing:
        case CodeType():
            return [thing.co_code, thing.co_names, *thing.co_consts]
        case FunctionType() if _is_own(thing.__module__):
            names = (name for code in list_code_objects(thing.__code__) for name in code.co_names)
            used = [thing.__globals__[name] for name in names if name in thing.__globals__]
            cells = [cell.cell_contents for cell in thing.__closure__ or ()]
            return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, *cells, *used]
        case type() if _is_own(thing.__module__):
            return [*thing.__bases__, _attributes(thing)]
        case ModuleType() if is_users(thing):
            return [_attributes(thing)]
        case MethodType():
            return [thing.__func__, thing.__self__]
        case property():
            return [thing.fget, thing.fset]
        case cached_property():
            return [thing.func]
        case partial():
            return [thing.func, thing.args, thing.keywords]
        case Mapping():
            return [type(thing), *thing, *thing.values()]
        case list() | tuple():
            return [type(thing), *thing]
        case set() | frozenset():
            return sorted(thing, key=repr)
        case type() | ModuleType() | FunctionType():
            return None
    if _is_own(type(thing).__module__):
        return [type(thing), object.__getstate__(thing)]
    return [thing.__wrapped__] if hasattr(thing, "__wrapped__") else None


def _attributes(holder: Any) -> dict[str, Any]:
    """Less what Python adds by itself."""
    members = vars(holder).items()
    return {name: value for name, value in members if not name.startswith("__") or callable(value)}


def _value(thing: Any) -> bytes:
    try:
        return pickle.dumps(thing)  # Only to be hashed: unlike a repr, it leaves nothing out.
    except Exception:  # A module, a lock or an open file.
        return str(getattr(thing, "__name__", type(thing))).encode()

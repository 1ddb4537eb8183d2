"""Compiled kernels on disk. A file that is damaged, unreadable or unwritable is a cache miss."""

import hashlib
import pickle
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import numba
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from manchot.numerics.hashing import digest

_CHECKSUM_SIZE = hashlib.sha256().digest_size


class KernelCache(NullCache):
    """One file for a function with one signature, whose `__qualname__` holds a hash of all its code.

    Numba's own cache has no checksum, so damaged machine code would run. It also loads the whole compiler,
    SciPy included, which cached code does not need.

    Raises:
        RuntimeError: none of Numba's cache directories is writable.
    """

    def __init__(self, function: Any) -> None:
        self._name = function.__qualname__
        self._serializer = CompileResultCacheImpl(function)
        self._directory = Path(self._serializer.locator.get_cache_path())

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            content = self._get_path(context.codegen()).read_bytes()
        except OSError:
            return None
        payload = content[_CHECKSUM_SIZE:]
        if content[:_CHECKSUM_SIZE] != self._compute_checksum(payload):
            return None
        rtsys.initialize(context)
        return self._serializer.rebuild(context, pickle.loads(payload))

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # It holds the address of a large constant array.
            return
        path = self._get_path(result.codegen)
        temporary_path = path.with_suffix(f".{uuid4().hex[:8]}")
        payload = dumps(self._serializer.reduce(result))
        with suppress(OSError):
            try:
                temporary_path.write_bytes(self._compute_checksum(payload) + payload)
                temporary_path.replace(path)
            finally:
                temporary_path.unlink(missing_ok=True)

    def _get_path(self, codegen: Any) -> Path:
        key = digest(self._name, codegen.magic_tuple(), numba.__version__, sys.implementation.cache_tag)
        return self._directory / f"{key}.nbc"

    def _compute_checksum(self, payload: bytes) -> bytes:
        return hashlib.sha256(self._name.encode() + payload).digest()

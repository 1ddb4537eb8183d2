"""Short hashes, of values and of this package's source."""

import hashlib
from functools import cache
from pathlib import Path


def digest(*parts: object) -> str:
    """A short hash of the parts' reprs."""
    return hashlib.blake2b(repr(parts).encode(), digest_size=10).hexdigest()


@cache
def hash_package_source() -> str:
    """A hash of every module of the package. It keys cached kernels and resumed work, and checks workers."""
    package = Path(__file__).parents[1]
    modules = {path.relative_to(package).as_posix(): path for path in package.rglob("*.py")}
    # A checkout on Windows may have other line endings.
    sources = (name.encode() + modules[name].read_bytes().replace(b"\r\n", b"\n") for name in sorted(modules))
    return hashlib.blake2b(b"\0".join(sources), digest_size=10).hexdigest()

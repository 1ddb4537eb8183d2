"""The id and the random draw of a decision, which follow from its number.

No generator has a state to share, so restarts, forks and other machines never repeat a draw. An id also
signs its transaction's random nonce, since a restored store issues the lost decisions' numbers again.
"""

import re
from functools import lru_cache
from hashlib import blake2b
from hmac import compare_digest
from typing import Any

import numpy as np

_ID = re.compile(r"d([0-9]{12})-[0-9a-f]{16}")
_BITS = 2**64 - 1
_FEW = 12  # Below this many draws, plain integers are quicker than arrays.


def parse_number(id: object) -> int | None:
    """The decision number in `id`, if that has the form of an id."""
    match = _ID.fullmatch(id.strip().lower()) if isinstance(id, str) else None
    return int(match[1]) if match else None


class Keys:
    def __init__(self, secret: str, seed: str | None) -> None:
        self._secret = bytes.fromhex(secret)
        source = self._secret if seed is None else seed.encode()
        self._stream = int.from_bytes(blake2b(source, digest_size=16, person=b"draws").digest()[:8], "little")

    def id(self, number: int, nonce: int) -> str:
        start = 8 * (number % 8)
        return f"d{number:012}-{_sign_block(self._secret, number // 8, nonce)[start : start + 8].hex()}"

    def ids(self, first: int, count: int, nonce: int) -> list[str]:
        """They sort in the order of arrival. Their signatures can be neither guessed nor used elsewhere."""
        blocks = range(first // 8, (first + count + 7) // 8)
        signatures = (
            b"".join([_sign_block(self._secret, block, nonce) for block in blocks]).hex(" ", 8).split()
        )
        return [
            f"d{number:012}-{text}"
            for number, text in zip(range(first, first + count), signatures[first % 8 :], strict=False)
        ]

    def verify_id(self, id: str, number: int, nonce: int) -> bool:
        return compare_digest(id.strip().lower(), self.id(number, nonce))

    def choice_draws(self, first: int, count: int) -> list[float]:
        if count < _FEW:
            return [_uniform(self._stream, number) for number in range(first, first + count)]
        return _uniform(self._stream, np.arange(first, first + count, dtype=np.uint64)).tolist()


@lru_cache(maxsize=64)
def _sign_block(secret: bytes, block: int, nonce: int) -> bytes:
    """One digest signs eight ids, which keeps large batches quick. Format 1 ids have the nonce 0."""
    return blake2b(secret + block.to_bytes(8) + nonce.to_bytes(8).lstrip(b"\0")).digest()


def _uniform(stream: int, number: Any) -> Any:
    """SplitMix64, of an int or an array."""
    bits = (stream + number * 0x9E3779B97F4A7C15) & _BITS
    bits = ((bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9) & _BITS
    bits = ((bits ^ (bits >> 27)) * 0x94D049BB133111EB) & _BITS
    return ((bits ^ (bits >> 31)) >> 11) * 2.0**-53

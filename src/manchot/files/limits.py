"""Limits on JSON and TOML text, checked in linear time before a parser sees it."""

import json
import re
from itertools import accumulate
from typing import Any

from manchot.errors import BadValueError

MAX_DEPTH = 64
MAX_KEY_LENGTH = 10_000
MAX_INTEGER_DIGITS = 400

# An unterminated string matches too, so that no search starts again inside it.
_JSON_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_TOML_STRING_OR_COMMENT = (
    r'"""(?:[^"\\]++|\\[\s\S]|"(?!""))*+"{0,5}'
    r"|'''(?:[^']++|'(?!''))*+'{0,5}"
    rf"|{_JSON_STRING}|'[^'\n]*+'?|#[^\n]*+"
)
_LONG_INTEGER = re.compile(rf"(?<![\w.])[0-9]\w{{{MAX_INTEGER_DIGITS}}}")
_LONG_BARE_KEY = re.compile(rf"(?<![\w-])[\w-]{{{MAX_KEY_LENGTH + 1}}}")
_DEEP_DOTTED_KEY = re.compile(rf"(?:\.[ \t]*+[\w-]++[ \t]*+){{{MAX_DEPTH}}}")
_KEY_END = re.compile(r"\s*[:=.]")


def parse_json(document: str | bytes, name: str) -> Any:
    """`json.loads`, after `check_json_limits`."""
    text = document if isinstance(document, str) else document.decode(json.detect_encoding(document))
    check_json_limits(text, name)
    return json.loads(text)


def check_json_limits(text: str, name: str) -> None:
    """Raise `BadValueError` if JSON `text` exceeds a limit. The message starts with `name`."""
    if len(text) > MAX_INTEGER_DIGITS or text.count("[") + text.count("{") > MAX_DEPTH:
        _check_structure(_mask_strings(text, _JSON_STRING, name), name)


def check_toml_limits(text: str, name: str) -> None:
    """Raise `BadValueError` if TOML `text` exceeds a limit. The message starts with `name`."""
    structure = _mask_strings(text, _TOML_STRING_OR_COMMENT, name)
    if _DEEP_DOTTED_KEY.search(structure):
        raise BadValueError(f"{name} has a dotted key nested deeper than the limit of {MAX_DEPTH} levels.")
    _check_structure(structure, name)


def _mask_strings(text: str, pattern: str, name: str) -> str:
    """`text` with a letter in place of each string, whose brackets and digits are not structure."""

    def mask_string(string: re.Match[str]) -> str:
        if len(string[0]) > MAX_KEY_LENGTH + len('""') and _KEY_END.match(text, string.end()):
            raise _build_key_error(name)
        return "s"

    return re.sub(pattern, mask_string, text)


def _check_structure(structure: str, name: str) -> None:
    steps = (1 if bracket in "[{" else -1 for bracket in re.sub(r"[^][{}]+", "", structure))
    if any(depth > MAX_DEPTH for depth in accumulate(steps)):
        raise BadValueError(f"{name} is nested deeper than the limit of {MAX_DEPTH} levels.")
    if _LONG_INTEGER.search(structure):
        raise BadValueError(f"{name} has an integer longer than the limit of {MAX_INTEGER_DIGITS} digits.")
    if _LONG_BARE_KEY.search(structure):
        raise _build_key_error(name)


def _build_key_error(name: str) -> BadValueError:
    return BadValueError(f"{name} has a key longer than the limit of {MAX_KEY_LENGTH:,} characters.")

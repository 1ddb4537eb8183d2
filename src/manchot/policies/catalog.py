"""The built-in policies by name, found by looking through this folder. Nothing here loads a user's code."""

import dataclasses
import pkgutil
import re
from annotationlib import Format, get_annotations
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from manchot.errors import BadValueError, unknown
from manchot.files.numbers import parse_number
from manchot.policies.contract import Policy
from manchot.policies.fixed import Fixed


@cache
def built_in() -> dict[str, type[Policy]]:
    """Every built-in policy class, by name."""
    found = {}
    for file in pkgutil.iter_modules([str(Path(__file__).parent)]):
        module = import_module(f"{__package__}.{file.name}")
        for name, member in vars(module).items():
            is_policy = (
                isinstance(member, type) and issubclass(member, Policy) and dataclasses.is_dataclass(member)
            )
            if is_policy and member.__module__ == module.__name__ and not name.startswith("_"):
                found[member.name()] = member
    return dict(sorted(found.items()))


def parse_policy(text: str) -> Policy:
    """A built-in policy from `name` or `name:key=value,key=value`."""
    name, _, settings = text.partition(":")
    name = name.strip().lower().replace("_", "-")
    if name == "bayes-optimal":
        raise BadValueError("Bayes-optimal play is solved, not simulated: use manchot exact, or mc.exact.")
    if name not in built_in():
        raise unknown("policy", name, built_in())
    if name == Fixed.name():  # Its settings are arms' names, not parameters.
        return Fixed.parse(settings)
    return build(built_in()[name], parse_settings(settings))


def parse_settings(text: str) -> dict[str, Any]:
    """`key=value,key=value`. A comma starts a new setting only before a key, so `epsilon=0,1` is 0.1."""
    settings: dict[str, Any] = {}
    for item in filter(None, re.split(r"[,;]\s*(?=[A-Za-z_])", text.strip())):
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals or key in settings:
            raise BadValueError(f"Parameters are written once each as key=value, not {text!r}.")
        words = {"none": None, "true": True, "false": False}
        settings[key] = words[value.lower()] if value.lower() in words else parse_number(value, key)
    return settings


def build(kind: Any, settings: dict[str, Any]) -> Any:
    """An instance of a dataclass, with a clear error for a parameter that is unknown or missing."""
    fields = (
        {field.name: field for field in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else {}
    )
    values = {}
    for key, value in settings.items():
        if key not in fields:
            if key in get_annotations(kind, format=Format.STRING):
                raise BadValueError(f"To give it {key}, put @dataclass(frozen=True) above {kind.__name__}.")
            raise unknown(f"{kind.name()} parameter", key, fields)
        whole = "int" in str(fields[key].type) and isinstance(value, float) and value.is_integer()
        values[key] = int(value) if whole else value
    for key, field in fields.items():
        if key not in values and field.default is field.default_factory is dataclasses.MISSING:
            raise BadValueError(f"{kind.name()} needs its parameter {key}, as in {kind.name()}:{key}=1.")
    return kind(**values)


def labelled(policies: Any) -> dict[str, Policy]:
    """One policy, a list of them, or a dict by label, as a dict by label. A built-in one may be its name."""
    if isinstance(policies, Mapping):
        pairs = [(str(label), as_policy(policy)) for label, policy in policies.items()]
    else:
        listed = policies if isinstance(policies, Iterable) and not isinstance(policies, str) else [policies]
        pairs = [(policy.spec, policy) for policy in map(as_policy, listed)]
    if not pairs:
        raise BadValueError("Give at least one policy.")
    by_label: dict[str, Policy] = {}
    for label, policy in pairs:
        unique, copies = label, 1
        while unique in by_label:
            copies += 1
            unique = f"{label} ({copies})"
        by_label[unique] = policy
    return by_label


def as_policy(policy: Any) -> Policy:
    """A policy, from itself or from a built-in one's `name:key=value`."""
    if isinstance(policy, str):
        return parse_policy(policy)
    if not isinstance(policy, Policy):
        hint = f" Add parentheses: {policy.__name__}()." if isinstance(policy, type) else ""
        raise BadValueError(f"A policy is an object such as UCB(), not {policy!r}.{hint}")
    return policy

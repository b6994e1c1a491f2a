"""Python's values as the command's `KEY=VALUE`."""

import json
import os
from collections.abc import Iterator, Mapping
from typing import TypeAlias

from skyfed import _classes
from skyfed._core import InputError

Path: TypeAlias = str | os.PathLike[str]
Settings: TypeAlias = Mapping[str, object]


def literal(key: str, value: object) -> str:
    """As TOML writes it."""
    if isinstance(value, type):
        value = _classes.name_of(value)
    elif isinstance(value, os.PathLike):
        value = os.fspath(value)
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float):
        return repr(value)
    if isinstance(value, str | int):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, list | tuple | range):
        return f"[{', '.join(literal(key, item) for item in value)}]"
    if isinstance(value, Mapping):
        pairs = (f"{literal(key, name)} = {literal(key, item)}" for name, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    remedy = "give text, a number, a list, a dict or a plug-in's class, or leave it out"
    raise InputError(f"{key}: it cannot be a {type(value).__name__}; {remedy}")


def assignments(settings: Settings | None, within: str = "") -> Iterator[str]:
    """Of dotted keys, nested dicts, or both."""
    for name, value in (settings or {}).items():
        if isinstance(value, Mapping) and not within and "." not in name:
            yield from assignments(value, f"{name}.")
        else:
            yield f"{within}{name}={literal(within + name, value)}"

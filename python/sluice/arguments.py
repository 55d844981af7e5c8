"""The kinds of argument that several functions take."""

import enum
import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeVar

from sluice import _core

Path = str | os.PathLike[str]
Form = Literal["v1", "functional"]

# A string is a name in the model's signature, or else "node" or "node:port".
Name = str | _core.Value | _core.Node | _core.Port
Names = Name | Iterable[Name]
# Names, and whatever numpy.asarray() takes. A narrower key would refuse a dict[str, float].
Feeds = Mapping[Any, Any]

Choice = TypeVar("Choice", bound=enum.Enum)


def listed(names: Names) -> tuple[Name, ...]:
    """Takes one name for a list of one, so that a string is not read as its letters."""
    if isinstance(names, dict):
        raise TypeError("expected a name or a list of names, but found a dict; feeds come first")
    return (names,) if isinstance(names, Name) else tuple(names)


def strings(given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def choice(argument: str, given: str, kind: type[Choice]) -> Choice:
    if given in kind.__members__:
        return kind[given]
    options = " or ".join(map(repr, kind.__members__))
    raise ValueError(f"{argument} must be {options}, not {given!r}")


def executor_options(
    threads: int, schedule: str, calls: str, max_memory: int
) -> _core.ExecutorOptions:
    if max_memory < 0:
        raise ValueError(f"max_memory must be a number of bytes, not {max_memory}")
    return _core.ExecutorOptions(
        threads,
        choice("schedule", schedule, _core.Schedule),
        choice("calls", calls, _core.Calls),
        max_memory,
    )

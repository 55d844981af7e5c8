"""Nests: tuples, named tuples, lists and dicts of values, to any depth."""

from collections.abc import Iterable, Iterator
from typing import Any

from sluice.errors import Error

Nest = Any


def flatten(nest: Nest) -> list[Any]:
    """The leaves. Those of a dict are in the order of its keys' names, however it was made."""
    if isinstance(nest, dict):
        return flatten([nest[key] for key in sorted(nest, key=repr)])
    if isinstance(nest, tuple | list):
        return [leaf for part in nest for leaf in flatten(part)]
    return [nest]


def unflatten(like: Nest, leaves: Iterable[Any]) -> Nest:
    """A nest with the structure of `like`, and these leaves."""
    return _refill(like, iter(leaves))


def _refill(like: Nest, leaves: Iterator[Any]) -> Nest:
    if isinstance(like, dict):
        parts = {key: _refill(like[key], leaves) for key in sorted(like, key=repr)}
        return {key: parts[key] for key in like}
    if isinstance(like, tuple | list):
        make = getattr(like, "_make", type(like))
        return make([_refill(part, leaves) for part in like])
    return next(leaves)


def outline(nest: Nest) -> str:
    """The structure alone, as in "(*, {'h': *})". A list is like a tuple."""
    if isinstance(nest, dict):
        entries = (f"{key!r}: {outline(nest[key])}" for key in sorted(nest, key=repr))
        return "{" + ", ".join(entries) + "}"
    if isinstance(nest, tuple | list):
        return "(" + ", ".join(map(outline, nest)) + ")"
    return "None" if nest is None else "*"


def flatten_like(model: Nest, nest: Nest, giver: str, model_is: str) -> list[Any]:
    """The leaves of a nest that must have the structure of another."""
    if outline(nest) != outline(model):
        raise Error(f"{giver} gives {outline(nest)}, but {model_is} {outline(model)}")
    return flatten(nest)

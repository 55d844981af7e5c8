"""Opening a model."""

import os
from collections.abc import Iterable, Mapping
from typing import Literal, Protocol, runtime_checkable

from sluice import _core
from sluice.arguments import Path, executor_options, strings
from sluice.model import Model
from sluice.stream import Stream


@runtime_checkable
class Message(Protocol):
    """A protobuf message, such as TensorFlow's GraphDef."""

    def SerializeToString(self) -> bytes: ...


def load(
    source: Path | bytes | bytearray | memoryview | Message,
    checkpoint: Path | None = None,
    *,
    restore: bool = True,
    init: str | Iterable[str] = (),
    signature: str = "",
    inputs: Mapping[str, str] | None = None,
    outputs: Mapping[str, str] | None = None,
    threads: int = 0,
    schedule: Literal["auto", "dataflow", "sequential"] = "auto",
    calls: Literal["inline", "strict"] = "inline",
    max_memory: int = 0,
) -> Model:
    """Opens a GraphDef, a MetaGraph, a SavedModel or a listing, and initialises its variables.

    source: a path, the bytes of such a file, or a message with SerializeToString().
    checkpoint: the prefix to restore; by default a SavedModel's own, or the one beside a .meta.
    restore: whether to restore any.
    init: nodes to run after that, such as "init".
    signature: the one whose names are used; by default "serving_default", or the only one.
    inputs, outputs: names for values of the graph, in place of that signature's.

    The rest are as for Model().
    """
    options = executor_options(threads, schedule, calls, max_memory)
    opening = _core.Opening(
        checkpoint, restore, max_memory, signature, strings(init), inputs, outputs
    )
    if isinstance(source, str | os.PathLike):
        title = os.path.basename(os.path.abspath(source))
        return Model._of(Stream(_core.Session.from_file(source, opening), options), title)
    return Model._of(Stream(_core.Session.from_bytes(_content_of(source), opening), options))


def _content_of(source: object) -> bytes:
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if isinstance(source, Message):
        return source.SerializeToString()
    hint = ", such as its as_graph_def()" if hasattr(source, "as_graph_def") else ""
    raise TypeError(
        f"a {type(source).__name__} cannot be loaded: give a path, bytes or a message{hint}"
    )

"""A model's variables, as a mapping."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from sluice.stream import Stream

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


class Variables(Mapping[str, "NDArray[Any]"]):
    """The variables that have values, by name. Reading one gives a copy; assign to change it."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self:
            raise KeyError(name)
        return self._stream.state.get(name)

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        """The value is converted to the variable's type, and must fit its shape."""
        self._stream.session.assign(self._stream.state, name, value)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self._stream.state.contains(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._stream.state.names())

    def __len__(self) -> int:
        return len(self._stream.state.names())

    def __repr__(self) -> str:
        return f"<Variables {list(self)}>"

    def update(self, values: Mapping[str, ArrayLike]) -> None:
        """Assigns several. If one does not fit, none is changed."""
        trial = Variables(self._stream.fork())
        for variables in (trial, self):
            for name, value in values.items():
                variables[name] = value

    @property
    def trainable(self) -> list[str]:
        """The names of those that the file marks as trainable, or else of all that hold floats."""
        return self._stream.session.trainable_variables()

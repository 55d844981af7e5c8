"""Calling a model by the names of a signature."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sluice._core import Plan, Port
from sluice.errors import Error
from sluice.stream import Stream

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


class Signature:
    """One way to call a model: with keywords, for a dict of outputs.

    inputs, outputs: the Port for each name.
    """

    def __init__(self, stream: Stream, inputs: dict[str, Port], outputs: dict[str, Port]) -> None:
        self._stream = stream
        self._plans: dict[tuple[str, ...], Plan] = {}
        self.inputs = inputs
        self.outputs = outputs

    def __call__(self, /, **inputs: ArrayLike) -> dict[str, NDArray[Any]]:
        """An input that has a default may be left out."""
        return self.call(inputs)

    def call(
        self,
        inputs: Mapping[str, ArrayLike],
        *,
        timeout: float | None = None,
        all_or_nothing: bool = False,
        seed: int | None = None,
    ) -> dict[str, NDArray[Any]]:
        """Likewise, with the options of Model.run(), whose names an input may also have."""
        try:
            plan = self._plans.get(tuple(inputs)) or self._plan_for(tuple(inputs))
            results = plan.call(inputs.values(), self._stream.state, timeout, all_or_nothing, seed)
        except Error as failure:
            self._name_input_in(failure)
            raise
        return dict(zip(self.outputs, results))  # noqa: B905 (a keyword slows the call down)

    def _plan_for(self, keys: tuple[str, ...]) -> Plan:
        for key in keys:
            if key not in self.inputs:
                raise Error(f"the signature has no input {key!r}, but only {list(self.inputs)}")
        ports = tuple(self.inputs[key] for key in keys)
        self._plans[keys] = self._stream.plan(ports, tuple(self.outputs.values()), ())
        return self._plans[keys]

    def _name_input_in(self, failure: Error) -> None:
        """The caller knows an input by its key, and not by its node."""
        for key, port in self.inputs.items():
            if port.name.partition(":")[0] == failure.node != key:
                failure.args = (f"for the input {key!r}: {failure}",)

    def __repr__(self) -> str:
        return f"<Signature ({', '.join(self.inputs)}) -> {', '.join(self.outputs)}>"

"""Loops and branches, built from Python functions.

Each function is called once, to add its nodes to the graph; it is not called when the graph runs.
It may use any Value from outside, but a Value that it makes can be used outside only if it is
returned. States and results may be nests: tuples, lists and dicts of Values, numbers and arrays.

`form` is "v1", for Switch, Merge, Enter, Exit and NextIteration, or "functional", for If, Case and
While. The two can be mixed.
"""

from collections.abc import Callable, Sequence
from typing import Any

from sluice import _core
from sluice._core import Value
from sluice.arguments import Form, choice
from sluice.errors import Error
from sluice.nests import Nest, flatten, flatten_like, outline, unflatten


def _spread(function: Callable[..., Nest], nest: Nest) -> Nest:
    """Passes the parts of a plain tuple or a list as separate arguments."""
    return function(*nest) if type(nest) in (tuple, list) else function(nest)


def _loop_options(name: str, form: Form, parallel_iterations: int) -> _core.LoopOptions:
    return _core.LoopOptions(name, choice("form", form, _core.Form), parallel_iterations)


def while_loop(
    condition: Callable[..., Value],
    body: Callable[..., Nest],
    start: Nest,
    *,
    form: Form = "v1",
    name: str = "while",
    parallel_iterations: int = 10,
    maximum_iterations: int | Value | None = None,
) -> Nest:
    """Builds `while condition(state): state = body(state)`, and returns the final state.

    If `start` is a tuple or a list, the functions take its parts as separate arguments. At least
    one part must be a Value. Each keeps its type, but may change its shape.
    """

    def test(now: Sequence[Value]) -> list[Value]:
        return [_spread(condition, unflatten(start, now))]

    def step(now: Sequence[Value]) -> list[Any]:
        after = _spread(body, unflatten(start, now))
        if type(start) in (tuple, list) and len(start) == 1 and isinstance(after, Value):
            after = [after]
        return flatten_like(start, after, f"the body of {name!r}", "the loop starts with")

    options = _loop_options(name, form, parallel_iterations)
    return unflatten(
        start, _core.while_loop(test, step, flatten(start), options, maximum_iterations)
    )


class _Branches:
    """Flattens the results of branches, which must all have the structure of the first."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._results: list[Nest] = []

    def flat(self, branch: Callable[[], Nest]) -> Callable[[], list[Any]]:
        def build() -> list[Any]:
            result = branch()
            if result is None:
                raise Error(f"a branch of {self._name!r} returns nothing")
            self._results.append(result)
            return flatten_like(
                self._results[0], result, f"a branch of {self._name!r}", "another gives"
            )

        return build

    def result(self, leaves: list[Value]) -> Nest:
        return unflatten(self._results[0], leaves)


def cond(
    predicate: Value,
    if_true: Callable[[], Nest],
    if_false: Callable[[], Nest],
    *,
    form: Form = "v1",
    name: str = "cond",
) -> Nest:
    """Builds `if_true() if predicate else if_false()`, for a bool scalar.

    Only one side runs. Their results must agree in type, but not in shape.
    """
    sides = _Branches(name)
    kind = choice("form", form, _core.Form)
    return sides.result(
        _core.cond(predicate, sides.flat(if_true), sides.flat(if_false), name, kind)
    )


def switch_case(
    index: Value, branches: Sequence[Callable[[], Nest]], *, form: Form = "v1", name: str = "case"
) -> Nest:
    """Builds `branches[index]()`, for an int32 scalar. An index out of range takes the last."""
    sides = _Branches(name)
    kind = choice("form", form, _core.Form)
    return sides.result(_core.switch_case(index, [sides.flat(b) for b in branches], name, kind))


def scan(
    step: Callable[[Nest, Nest], tuple[Nest, Nest]],
    start: Nest,
    sequence: Nest,
    *,
    form: Form = "v1",
    name: str = "scan",
    parallel_iterations: int = 10,
) -> tuple[Nest, Nest]:
    """Builds `for x in sequence: state, y = step(state, x)`, over the first axis.

    It returns the final state, and the ys stacked. A step that has no y gives () for it.
    """
    y: Nest = ()

    def flat_step(state: Sequence[Value], x: Sequence[Value]) -> tuple[list[Any], list[Any]]:
        nonlocal y
        both = step(unflatten(start, state), unflatten(sequence, x))
        if not isinstance(both, tuple | list) or len(both) != 2:
            raise Error(f"the step of {name!r} gives {outline(both)}, but must give (state, y)")
        after, y = both
        return flatten_like(start, after, f"the step of {name!r}", "it starts with"), flatten(y)

    options = _loop_options(name, form, parallel_iterations)
    last, stacked = _core.scan(flat_step, flatten(start), flatten(sequence), options)
    return unflatten(start, last), unflatten(y, stacked)


def map(
    function: Callable[..., Nest],
    sequence: Nest,
    *,
    form: Form = "v1",
    name: str = "map",
    parallel_iterations: int = 10,
) -> Nest:
    """Builds function(x) for each x along the first axis, and stacks the results."""
    return scan(
        lambda _, x: ((), _spread(function, x)),
        (),
        sequence,
        form=form,
        name=name,
        parallel_iterations=parallel_iterations,
    )[1]


def custom_gradient(
    function: Callable[[Nest], Nest],
    pullback: Callable[[Nest, Nest, Nest], Nest],
    x: Nest,
    *,
    name: str = "custom",
) -> Nest:
    """Builds y = function(x), whose gradient is pullback(x, y, dy) and not that of its ops.

    The pullback gives a nest like x, in which None is zeros. It becomes a function of the graph,
    and so survives saving and conversion.
    """
    y = function(x)

    def flat_pullback(xs: Sequence[Value], ys: Sequence[Value], dys: Sequence[Value]) -> list[Any]:
        dx = pullback(unflatten(x, xs), unflatten(y, ys), unflatten(y, dys))
        leaves = flatten(dx)
        flatten_like(x, unflatten(dx, [0] * len(leaves)), f"the pullback of {name!r}", "x is")
        return leaves

    return unflatten(y, _core.custom_gradient(flatten(x), flatten(y), flat_pullback, name))

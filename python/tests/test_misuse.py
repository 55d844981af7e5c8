"""Mistakes give exceptions. In C++ several of these would be undefined behaviour."""

import gc
import random
import threading
import warnings
from collections.abc import Callable

import numpy as np
import pytest
import sluice
from sluice import Value
from support import FORMS, MODELS


@pytest.fixture
def x() -> Value:
    return sluice.Graph().placeholder("x", "float64", ())


def test_a_value_keeps_its_graph_alive(x: Value) -> None:
    y = (x * 2).node
    del x
    gc.collect()
    assert sluice.Model(y.outputs[0].graph).run({"x": 4}, y.outputs) == [8]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("fails", [False, True])
def test_a_value_cannot_be_used_after_its_body(x: Value, form: str, fails: bool) -> None:
    escaped = []

    def body(v: Value) -> Value:
        escaped.extend([v, v + 1])
        return escaped[99] if fails else v * 2

    try:
        sluice.gradient(sluice.while_loop(lambda v: v < 9, body, x, form=form), x)
    except IndexError:
        assert fails
    for value in escaped:
        assert "finished body" in repr(value)
        for use in (lambda v: v + x, lambda v: x + v, lambda v: v.shape, lambda v: v.node.inputs):
            with pytest.raises(sluice.Error, match="outside the loop body or branch"):
                use(value)
        with pytest.raises(sluice.Error, match="outside the loop body or branch"):
            sluice.Model(x.graph).run({x: 1}, value)


@pytest.mark.parametrize("form", FORMS)
def test_a_graph_is_still_of_use_after_a_body_has_raised(x: Value, form: str) -> None:
    with pytest.raises(ZeroDivisionError):
        sluice.while_loop(lambda v: v < 9, lambda v: 1 / 0, x, form=form)
    with pytest.raises(ZeroDivisionError):
        sluice.cond(x < 0, lambda: 1 / 0, lambda: -x, form=form)
    sluice.identity(sluice.while_loop(lambda v: v < 9, lambda v: v * 2, x, form=form), "y")
    model = sluice.Model(x.graph)
    for each in (model, model.convert("v1"), model.convert("functional"), model.grad("y", x)):
        assert sluice.load(each.to_bytes()).run({"x": 1}, "y") == 16


def test_values_of_two_graphs_do_not_mix(x: Value) -> None:
    other = sluice.Graph().placeholder("x", "float64", ())
    for mix in (lambda: x + other, lambda: sluice.gradient(x, other)):
        with pytest.raises(sluice.Error, match="belongs to another graph"):
            mix()
    _, foreign = -x, -other
    with pytest.raises(sluice.Error, match="Neg"):
        sluice.Model(x.graph).run({x: 1}, foreign)


@pytest.mark.parametrize(
    ("mistake", "kind", "words"),
    [
        (lambda x: 1 if x < 0 else 2, TypeError, r"cond\(\)"),
        (list, TypeError, r"scan\(\)"),
        (lambda x: x[[True]], sluice.Error, "an index is of type bool"),
        (lambda x: sluice.Model(x.graph).run("x", {x: 1}), TypeError, "feeds come first"),
        (lambda x: sluice.Model(x.graph).grad([x, x], x), TypeError, "one name"),
        (lambda x: sluice.Model(x.graph).save("model.meta"), ValueError, "no format"),
        (lambda x: sluice.Model("model.pb"), TypeError, r"load\(\)"),
        (
            lambda x: [n := x.graph.add("NoOp"), sluice.Model(x.graph).run({}, n)],
            sluice.Error,
            "targets",
        ),
        (
            lambda x: sluice.custom_gradient(lambda p: p["a"], lambda *_: {"b": 1}, {"a": x}),
            sluice.Error,
            "x is",
        ),
        (lambda x: x[..., ...], sluice.Error, "ellipsis"),
        (lambda x: sluice.maximum(1, 2), sluice.Error, r"graph\.constant"),
        (lambda x: sluice.while_loop(lambda v: x < 1, abs, 0), sluice.Error, r"graph\.constant"),
        (lambda x: sluice.while_loop(lambda v: None, abs, x), sluice.Error, "NoneType"),
        (lambda x: sluice.while_loop(lambda v: v, abs, x), sluice.Error, "scalar of type bool"),
        (lambda x: sluice.while_loop(lambda v: v < 1, print, x), sluice.Error, "gives None"),
        (lambda x: sluice.cond(x < 1, lambda: x, lambda: (x, x)), sluice.Error, "another gives"),
        (lambda x: sluice.cond(x < 1, abs, abs, form="v2"), ValueError, "'v1' or 'functional'"),
        (
            lambda x: sluice.cond(x < 1, lambda: sluice.Model(x.graph), lambda: x),
            sluice.Error,
            "still",
        ),
        (lambda x: sluice.scan(lambda s, e: s, 0.0, x[None]), sluice.Error, r"\(state, y\)"),
        (lambda x: sluice.Model(x.graph).run({x: x}, x), sluice.Error, "Value"),
        (lambda x: sluice.Model(x.graph).run({x: 1, "x": 2}, x), sluice.Error, "fed twice"),
    ],
)
def test_a_mistake_is_named(x: Value, mistake: Callable, kind: type, words: str) -> None:
    with pytest.raises(kind, match=words):
        mistake(x)


def test_a_second_thread_cannot_add_to_a_body(x: Value) -> None:
    refusals = []

    def intrude() -> None:
        try:
            x + 1
        except sluice.Error as refusal:
            refusals.append(refusal.problem)

    def side() -> Value:
        thread = threading.Thread(target=intrude)
        thread.start()
        thread.join()
        return x

    sluice.cond(x < 0, side, lambda: x, form="functional")
    assert refusals == ["another thread is building a loop body or a branch of this graph"]


def test_endless_nesting_is_refused(x: Value) -> None:
    def deeper() -> Value:
        return sluice.cond(x < 0, deeper, deeper)

    with pytest.raises((RecursionError, sluice.Error)):
        deeper()


def callables_of(thing: object) -> list[Callable]:
    """Its public functions and its operators, but for those that write files or may not end."""
    skipped = ("save", "load", "train", "while_loop", "__")
    names = [name for name in dir(thing) if not name.startswith(("_", *skipped))]
    names += ["__add__", "__getitem__", "__matmul__", "__call__", "__setitem__"]
    return [found for name in names if callable(found := getattr(thing, name, None))]


@pytest.mark.parametrize("seed", range(4))
def test_random_calls_with_random_arguments_raise_and_never_crash(seed: int, x: Value) -> None:
    draw = random.Random(seed)
    graph, model = x.graph, sluice.load(MODELS / "tf2")
    matrix, variable = graph.constant(np.ones((2, 2))), sluice.Variable(graph, "v", [1.0])
    values = [x, matrix, x < 0, graph.constant(1), variable.handle, sluice.Graph().constant(1.0)]
    plain = [None, 0, 1, -1, 2**31 - 1, -(2**31), 0.5, "", "x", "y", "v1", "Neg", (), [0], [-3, 1]]
    others = [graph, x.node, {"x": 1, "n": 1}, [x, matrix], [x], lambda *a: draw.choice(values)]
    owners = (sluice, sluice.v1, graph, matrix, variable, model, model.variables)
    functions = [function for owner in owners for function in callables_of(owner)]
    successes = 0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for _ in range(15_000):
            arguments = [draw.choice(draw.choice([values, plain, others])) for _ in range(3)]
            try:
                result = draw.choice(functions)(*arguments[: draw.randint(1, 3)])
            except (sluice.Error, TypeError, ValueError, LookupError, AttributeError):
                continue
            successes += 1
            if isinstance(result, Value):
                values.append(result)
    assert successes > 100

"""Graphs that are built in Python."""

import operator
import random
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
import sluice
from sluice import Value, v1
from support import FORMS, MODELS

CUBE = np.arange(24.0).reshape(2, 3, 4) / 7 + 1


def computed(build: Callable[..., Value], *arrays: np.ndarray) -> np.ndarray:
    graph = sluice.Graph()
    inputs = [graph.placeholder("x", a.dtype, a.shape) for a in arrays]
    result = build(*inputs)
    return sluice.Model(graph).run(dict(zip(inputs, arrays, strict=True)), result)


def assert_same(found: np.ndarray, expected: np.ndarray) -> None:
    assert (found.shape, found.dtype) == (np.shape(expected), np.asarray(expected).dtype)
    np.testing.assert_allclose(found, expected, rtol=1e-12)


@pytest.mark.parametrize("dtype", ["float64", "int64"])
@pytest.mark.parametrize(
    "name",
    ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lt", "le", "gt", "ge", "eq", "ne"],
)
def test_operators_agree_with_numpy_whichever_side_is_a_value(name: str, dtype: str) -> None:
    op = getattr(operator, name)
    a, b = np.array([[-7], [3]], dtype), np.array([2, 3, 4], dtype)
    assert_same(computed(op, a, b), op(a, b))
    assert_same(computed(lambda x: op(x, b), a), op(a, b))
    assert_same(computed(lambda y: op(a, y), b), op(a, b))
    assert_same(computed(lambda y: op(5, y), b), op(5, b))


@pytest.mark.parametrize("left", [(3,), (2, 3), (4, 2, 3)])
@pytest.mark.parametrize("right", [(3,), (3, 5), (4, 3, 1)])
def test_the_matrix_product_agrees_with_numpy(left: tuple, right: tuple) -> None:
    a, b = (np.random.default_rng(0).random(shape) for shape in (left, right))
    assert_same(computed(operator.matmul, a, b), a @ b)
    assert_same(computed(lambda y: a @ y, b), a @ b)
    graph = sluice.Graph()
    x, y = graph.placeholder("x", "float64"), graph.placeholder("y", "float64")
    of_unknown_ranks = [x @ y, a @ y, x @ b]
    for found in sluice.Model(graph).run({x: a, y: b}, of_unknown_ranks):
        assert_same(found, a @ b)


@pytest.mark.parametrize(
    "formula",
    [
        lambda m, i: m.mean(i) + m.mean(i, 0),
        lambda m, i: m.maximum(i, 1.5) + i * 2.0,
        lambda m, i: m.where(i > 2, 1, 0.5),
        lambda m, i: m.reshape(m.transpose(i), (i[0, 0], -1))[:, i[0, 1] : 2**63 - 1],
    ],
)
def test_integers_are_used_as_numpy_uses_them(formula: Callable[..., Value]) -> None:
    integers = np.array([[1, 2], [100, 120]])
    assert_same(computed(lambda i: formula(sluice, i), integers), formula(np, integers))


def test_an_index_of_unknown_rank_is_checked_when_the_graph_runs() -> None:
    graph = sluice.Graph()
    picked = graph.constant(CUBE)[graph.placeholder("i", "int32"), 0, 0]
    assert sluice.Model(graph).run({"i": 1}, picked) == CUBE[1, 0, 0]
    with pytest.raises(sluice.Error, match="EnsureShape"):
        sluice.Model(graph).run({"i": [0, 1]}, picked)


def test_random_subscripts_agree_with_numpy() -> None:
    draw = random.Random(0)
    parts = [0, 1, -1, -2, None, slice(None), slice(1, None), slice(-1), slice(None, None, -2)]
    for _ in range(300):
        index = draw.choices(parts, k=draw.randint(0, 3))
        if draw.random() < 0.5:
            index.insert(draw.randint(0, len(index)), ...)
        index = tuple(index)
        assert_same(computed(lambda x, index=index: x[index], CUBE), CUBE[index])


@pytest.mark.parametrize(
    "formula",
    [
        lambda m, x: m.sum(x, (0, 2), keepdims=True) + m.mean(x) * m.max(x, -1)[..., None],
        lambda m, x: m.where((x > 2) & ~(x > 3) | (x == 1), -x, 0),
        lambda m, x: m.maximum(2, m.sqrt(x)) - m.minimum(m.exp(x), 5) + abs(m.sin(x)) / m.min(x),
        lambda m, x: m.stack([m.tanh(x), m.log(x), m.cos(x), m.square(x)], 1),
        lambda m, x: m.transpose(m.reshape(x, (4, -1)), (1, 0))[[2, 0]],
        lambda m, x: m.squeeze(m.expand_dims(m.split(x, 2, 2)[1], 0), 0),
        lambda m, x: x[:, m.argmax(x) - 21 : 9] * m.ones_like(x) + m.zeros_like(x),
    ],
)
def test_functions_agree_with_numpys_of_the_same_name(formula: Callable[..., Value]) -> None:
    assert_same(computed(lambda x: formula(sluice, x), CUBE), formula(np, CUBE))


def test_constants_take_a_neighbours_type_and_are_never_truncated() -> None:
    graph = sluice.Graph()
    single = graph.placeholder("x", np.float32, [None, 2])
    assert ((single * 2).dtype, (single * 2).shape) == (np.float32, (None, 2))
    assert sluice.concat([[[1, 2]], single]).dtype == np.float32
    constants = [graph.constant(value).dtype for value in (1, 2**40, 1.0, np.int64(1), "a")]
    assert constants == [np.int32, np.int64, np.float64, np.int64, "string"]
    with pytest.raises(sluice.Error, match="300 cannot be held in uint8"):
        graph.constant(1, "uint8") * 300


def test_any_op_can_be_added_with_its_attrs() -> None:
    graph = sluice.Graph()
    image = graph.add("Placeholder", dtype=np.float32, shape=(1, None, 2, 1), name="image")
    pooled = graph.add(
        "MaxPool", image.outputs, ksize=(1, 2, 2, 1), strides=[1] * 4, padding="VALID"
    )
    leaky = graph.add("LeakyRelu", pooled.outputs, alpha=0.5, name="leaky")
    assert (leaky.op, leaky.inputs[0].node) == ("LeakyRelu", pooled)
    assert graph.add("Cast", pooled.outputs, DstT="int8").outputs[0].dtype == np.int8
    assert sluice.Model(graph).run({"image": -CUBE[:1, :2, :2, None]}, "leaky").item() == -0.5
    with pytest.raises(sluice.Error, match="the attr 'alpha'"):
        graph.add("LeakyRelu", pooled.outputs, alpha=object())


class Orbit(NamedTuple):
    steps: Value
    at: dict[str, Value]


@pytest.mark.parametrize("loop_form", FORMS)
@pytest.mark.parametrize("branch_form", FORMS)
def test_loops_and_branches_nest_in_either_form(loop_form: str, branch_form: str) -> None:
    graph = sluice.Graph()
    first = graph.placeholder("first", "int64", ())

    def step(orbit: Orbit) -> Orbit:
        n = orbit.at["now"]
        n = sluice.cond(n % 2 == 0, lambda: n // 2, lambda: 3 * n + 1, form=branch_form)
        return Orbit(orbit.steps + 1, {"peak": sluice.maximum(orbit.at["peak"], n), "now": n})

    start = Orbit(0, {"now": first, "peak": first})
    end = sluice.while_loop(lambda orbit: orbit.at["now"] != 1, step, start, form=loop_form)
    assert sluice.Model(graph).run({first: 27}, [end.steps, end.at["peak"]]) == [111, 9232]
    assert ("Enter" in graph.op_counts) == (loop_form == "v1")


@pytest.mark.parametrize("form", FORMS)
def test_scan_map_and_case_do_what_python_would(form: str) -> None:
    graph = sluice.Graph()
    xs = graph.placeholder("xs", "int32", [None])
    total, sums = sluice.scan(lambda s, x: (s + x, {"sum": s + x}), 0, xs, form=form)

    def pick(x: Value) -> Value:
        return sluice.switch_case(x, [lambda: 10, lambda: -x, lambda: x * x], form=form)

    picked = sluice.map(pick, xs, form=form)
    [capped] = sluice.while_loop(
        lambda n: n < 99, lambda n: n + 1, [total], form=form, maximum_iterations=4
    )
    results = sluice.Model(graph).run({xs: [0, 1, 5]}, [total, sums["sum"], picked, capped])
    assert [result.tolist() for result in results] == [6, [0, 1, 6], [10, -1, 25], 10]


@pytest.mark.parametrize("form", FORMS)
def test_derivatives_pass_through_a_loop(form: str) -> None:
    graph = sluice.Graph()
    x, unused = graph.placeholder("x", "float64", [2]), graph.placeholder("unused", "float64")
    _, cubes = sluice.while_loop(lambda i, p: i < 2, lambda i, p: (i + 1, p * x), (0, x), form=form)
    total = sluice.sum(cubes)
    seeded, none = sluice.gradients([cubes], [x, unused], seeds=[graph.constant([1.0, 0.0])])
    fetches = [
        seeded,
        sluice.gradient(total, x, snapshots=1),
        sluice.jvp(cubes, x, [0, 1]),
        sluice.jacobian(cubes, x),
        sluice.hessian(total, x),
        sluice.hvp(total, x, [1, 1]),
    ]
    results = [result.tolist() for result in sluice.Model(graph).run({x: [1, 2]}, fetches)]
    assert results == [[3, 0], [3, 12], [0, 12], [[3, 0], [0, 12]], [[6, 0], [0, 12]], [6, 12]]
    assert none is None


def test_a_custom_gradient_survives_saving() -> None:
    graph = sluice.Graph()
    x = graph.placeholder("x", "float64", ())
    sluice.identity(sluice.custom_gradient(sluice.square, lambda x, y, dy: dy * (x + y), x), "y")
    saved = sluice.load(sluice.Model(graph).to_bytes())
    assert saved.grad("y", "x").run({"x": 3}, ["y", "grad/x"]) == [9, 12]


def test_a_signature_is_completed_from_what_is_given_of_it() -> None:
    graph = sluice.Graph()
    x = graph.placeholder("x", "float64", ())
    y = sluice.identity(x * 2, "y")
    assert sluice.Model(graph, outputs={"twice": y})(x=1) == {"twice": 2}
    assert sluice.Model(graph, inputs={"a": x})(a=1) == {"y": 2}


def test_a_value_is_not_mistaken_for_the_signatures_output_of_its_name() -> None:
    graph = sluice.Graph()
    x = graph.placeholder("x", "float64", ())
    y = sluice.identity(x * 2, "y")
    model = sluice.Model(graph, outputs={"y": y * 100})
    assert model.grad(y, x).run({x: 1}, "grad/x") == 2
    assert model.extract(y).run({x: 1}) == [2]


def test_variables_start_initialised_and_can_be_fitted() -> None:
    graph = sluice.Graph()
    weight = sluice.Variable(graph, "weight", 0, "float64")
    loss = sluice.square(weight.read() - 3)
    step = sluice.minimize(loss, [weight], sluice.Optimizer("momentum", 0.25, momentum=0))
    model = sluice.Model(graph, outputs={"loss": loss})
    assert [model.run({}, loss, step) for _ in range(3)] == [9, 2.25, 0.5625]
    assert model.variables["weight"] == 2.625


def test_a_loaded_graph_can_be_built_on() -> None:
    original = sluice.load(MODELS / "words.meta")
    graph = original.graph
    doubled = graph["score"] * 2
    extended = sluice.Model(graph)
    feeds = {"words": [[1, 2]]}
    assert extended.run(feeds, doubled) == 2 * original.run(feeds, "score")
    assert doubled.name not in original.graph


def test_a_loop_can_be_wired_from_the_primitives() -> None:
    graph = sluice.Graph()
    power = v1.header(v1.enter(graph.constant(1.0), "grow"))
    done, going = v1.switch(power, v1.loop_cond(power < v1.constant(100.0, power)))
    factor = v1.enter(graph.placeholder("x", "float64"), "grow", is_constant=True)
    v1.next_iteration(power, going * factor)
    last, side = v1.merge(v1.switch(v1.exit(done), graph.constant(True)))
    assert sluice.Model(graph).run({"x": 5}, [last, side]) == [125, 1]

"""The benchmark programs, written once against `lib`, which stands for TensorFlow or JAX."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Lib: TypeAlias = Any
Value: TypeAlias = Any
Body: TypeAlias = Callable[..., Value]


class Workload(NamedTuple):
    body: Body
    feeds: dict[str, Value]
    wrt: str | None


WORKLOADS: dict[str, Workload] = {}
rng = np.random.RandomState(0)


def workload(wrt: str | None = None, **feeds: Value) -> Callable[[Body], None]:
    def register(body: Body) -> None:
        WORKLOADS[body.__name__] = Workload(body, feeds, wrt)

    return register


def normal(*shape: int, scale: float = 1.0) -> Value:
    return (rng.randn(*shape) * scale).astype(np.float32)


@workload(x=np.float32(0.5), a=np.float32(0.999))
def scalar_loop(lib: Lib, x: Value, a: Value) -> Value:
    """100,000 iterations of one multiply and one add: the executor's own cost."""
    return lib.repeat(100_000, lambda i, y: [y * a + x], [x])[0]


@workload(first=np.int32(1))
def collatz(lib: Lib, first: Value) -> Value:
    """A branch in a loop in a loop: about 60,000 inner iterations in 1,000 frames."""

    def step(v: Value, total: Value) -> Value:
        return [lib.cond(lib.equal(v % 2, 0), lambda: v // 2, lambda: 3 * v + 1), total + 1]

    def length(i: Value, total: Value) -> Value:
        return lib.while_loop(lambda v, _: v > 1, step, [first + i, total])[1:]

    return lib.repeat(1000, length, [first - 1])[0]


@workload(wrt="w", x=np.float32(0.9), w=np.float32(0.5))
def scalar_gradient(lib: Lib, x: Value, w: Value) -> Value:
    """The gradient of 20,000 iterations that each take a branch."""

    def step(i: Value, y: Value) -> Value:
        return [lib.cond(y > 0.5, lambda: lib.sin(y) * w, lambda: y * w + 0.6)]

    return lib.repeat(20_000, step, [x])[0]


@workload(angle=normal(64), speed=normal(64))
def runge_kutta(lib: Lib, angle: Value, speed: Value) -> Value:
    """2,000 steps of 64 damped pendulums: many small elementwise ops."""

    def slope(a: Value, v: Value) -> Value:
        return v, -lib.sin(a) - 0.1 * v

    def step(i: Value, a: Value, v: Value) -> Value:
        k1 = slope(a, v)
        k2 = slope(a + 0.005 * k1[0], v + 0.005 * k1[1])
        k3 = slope(a + 0.005 * k2[0], v + 0.005 * k2[1])
        k4 = slope(a + 0.01 * k3[0], v + 0.01 * k3[1])
        return [
            s + (0.01 / 6) * (k1[j] + 2 * (k2[j] + k3[j]) + k4[j]) for j, s in enumerate((a, v))
        ]

    return lib.repeat(2000, step, [angle, speed])[0]


def lstm(lib: Lib, xs: Value, w: Value, b: Value) -> Value:
    def step(state: Sequence[Value], x: Value) -> Value:
        i, f, g, o = lib.split(lib.concat([x, state[0]], 1) @ w + b, 4, 1)
        c = lib.sigmoid(f) * state[1] + lib.sigmoid(i) * lib.tanh(g)
        h = lib.sigmoid(o) * lib.tanh(c)
        return [h, c], h

    return lib.scan(step, [np.zeros((xs.shape[1], b.shape[0] // 4), np.float32)] * 2, xs)


@workload(xs=normal(200, 1, 64), w=normal(128, 256, scale=0.1), b=normal(256))
def lstm_inference(lib: Lib, xs: Value, w: Value, b: Value) -> Value:
    """One sequence of 200 steps through 64 units."""
    return lstm(lib, xs, w, b)


@workload(wrt="w", xs=normal(50, 32, 128), w=normal(384, 1024, scale=0.05), b=normal(1024))
def lstm_training(lib: Lib, xs: Value, w: Value, b: Value) -> Value:
    """The weight gradient for 32 sequences of 50 steps through 256 units: 3.8 GFLOP."""
    return lib.sum(lstm(lib, xs, w, b))


@workload(xs=normal(256, 64, 96), w=normal(96, 96, scale=0.1))
def independent_iterations(lib: Lib, xs: Value, w: Value) -> Value:
    """256 iterations of three small layers, which only parallel iterations spread over cores."""
    return lib.scan(lambda state, x: (state, lib.tanh(lib.tanh(lib.tanh(x @ w) @ w) @ w)), [], xs)

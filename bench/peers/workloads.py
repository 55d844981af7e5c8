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


@workload(
    xs=normal(2000, 2, 1), f=np.eye(4, dtype=np.float32) + normal(4, 4, scale=0.01), h=normal(2, 4)
)
def kalman_filter(lib: Lib, xs: Value, f: Value, h: Value) -> Value:
    """2,000 steps on matrices of at most 4 by 4: dispatch, with hardly any arithmetic."""

    def step(state: Value, z: Value) -> Value:
        x, p = f @ state[0], f @ state[1] @ lib.transpose(f) + 0.01 * np.eye(4, dtype=np.float32)
        s = h @ p @ lib.transpose(h) + 0.1 * np.eye(2, dtype=np.float32)
        adjugate = lib.stack([lib.stack([s[1, 1], -s[0, 1]]), lib.stack([-s[1, 0], s[0, 0]])])
        gain = p @ lib.transpose(h) @ (adjugate / (s[0, 0] * s[1, 1] - s[0, 1] * s[1, 0]))
        x = x + gain @ (z - h @ x)
        return [x, p - gain @ h @ p], x

    return lib.scan(step, [np.zeros((4, 1), np.float32), np.eye(4, dtype=np.float32)], xs)


@workload(a=rng.randint(0, 4, 300).astype(np.int32), b=rng.randint(0, 4, 300).astype(np.int32))
def edit_distance(lib: Lib, a: Value, b: Value) -> Value:
    """90,000 inner iterations that read and write single elements."""

    def row(i: Value, above: Value) -> Value:
        def cell(j: Value, above: Value, diagonal: Value, left: Value) -> Value:
            old = above[j]
            best = lib.minimum(
                lib.minimum(old, left) + 1, diagonal + lib.where(lib.equal(a[i], b[j]), 0, 1)
            )
            return [lib.update(above, j, best), old, best]

        return lib.repeat(300, cell, [above, i, i + 1])[:1]

    return lib.repeat(300, row, [np.arange(1, 301, dtype=np.int32)])[0]


@workload(wrt="moves", scores=normal(200, 8, 24), moves=normal(24, 24))
def crf_gradient(lib: Lib, scores: Value, moves: Value) -> Value:
    """The gradient of a forward algorithm over 200 steps and 24 tags: broadcasts and sums."""

    def step(state: Value, x: Value) -> Value:
        paths = state[0][:, :, None] + moves
        top = lib.stop(lib.max(paths, 1))
        alpha = top + lib.log(lib.sum(lib.exp(paths - top[:, None, :]), 1)) + x
        return [alpha], alpha

    return lib.sum(lib.scan(step, [np.zeros((8, 24), np.float32)], scores)[-1])


@workload(wrt="w", y=normal(16, 8), w=normal(8, 32, scale=0.3), v=normal(32, 8, scale=0.3))
def neural_ode_gradient(lib: Lib, y: Value, w: Value, v: Value) -> Value:
    """The gradient through 200 midpoint steps of a small network."""

    def slope(y: Value) -> Value:
        return lib.tanh(y @ w) @ v

    end = lib.repeat(200, lambda i, y: [y + 0.01 * slope(y + 0.005 * slope(y))], [y])[0]
    return lib.sum(end * end)


@workload(u=normal(256, 256))
def heat_stencil(lib: Lib, u: Value) -> Value:
    """100 steps of a five-point stencil on 256 by 256: slices, padding and arithmetic."""

    def step(i: Value, u: Value) -> Value:
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        return [lib.pad(0.2 * (around + u[1:-1, 1:-1]), [[1, 1], [1, 1]])]

    return lib.repeat(100, step, [u])[0]


@workload(
    table=normal(1000, 128),
    qkv=normal(128, 384, scale=0.1),
    up=normal(128, 512, scale=0.1),
    down=normal(512, 128, scale=0.05),
)
def greedy_decoder(lib: Lib, table: Value, qkv: Value, up: Value, down: Value) -> Value:
    """64 tokens from one attention layer with a cache of keys and values."""

    def norm(x: Value) -> Value:
        centred = x - lib.sum(x) / 128
        return centred / lib.sqrt(lib.sum(centred * centred) / 128 + 1e-5)

    def step(i: Value, token: Value, keys: Value, values: Value, total: Value) -> Value:
        x = table[token][None, :] + lib.sin(lib.to_float(i))
        q, k, v = lib.split(norm(x) @ qkv, 3, 1)
        keys, values = lib.update(keys, i, k[0]), lib.update(values, i, v[0])
        weights = lib.softmax(
            lib.where(np.arange(64, dtype=np.int32) <= i, q @ lib.transpose(keys) / 11.3, -1e9)
        )
        x = x + weights @ values
        x = x + lib.maximum(norm(x) @ up, 0.0) @ down
        return [lib.argmax((norm(x) @ lib.transpose(table))[0]), keys, values, total + x]

    cache = np.zeros((64, 128), np.float32)
    return lib.repeat(64, step, [np.int32(1), cache, cache, np.zeros((1, 128), np.float32)])[3]


@workload(wrt="gain", series=normal(8000), gain=np.float32(0.3))
def smoothing_gradient(lib: Lib, series: Value, gain: Value) -> Value:
    """The gradient of a forecaster's error over 8,000 steps: lists of scalars."""

    def step(state: Value, y: Value) -> Value:
        miss = y - state[0] - state[1]
        return [state[0] + state[1] + gain * miss, 0.9 * state[1] + 0.1 * gain * miss], miss * miss

    return lib.sum(lib.scan(step, [np.float32(0), np.float32(0)], series))


@workload(points=normal(256, 2), centres=normal(5, 2))
def soft_k_means(lib: Lib, points: Value, centres: Value) -> Value:
    """300 rounds on 256 points in the plane: broadcasts and reductions over short axes."""

    def step(i: Value, centres: Value) -> Value:
        apart = points[:, None, :] - centres[None, :, :]
        share = 1.0 / (lib.sum(apart * apart, 2) + 0.1)
        share = share / lib.sum(share, 1)[:, None]
        return [lib.sum(share[:, :, None] * points[:, None, :], 0) / lib.sum(share, 0)[:, None]]

    return lib.repeat(300, step, [centres])[0]

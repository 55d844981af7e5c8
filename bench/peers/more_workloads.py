"""Everyday numeric loops from other fields than those of workloads.py."""

from typing import Any, TypeAlias

import numpy as np
from workloads import normal, rng, workload

Lib: TypeAlias = Any
Value: TypeAlias = Any


def uniform(*shape: int) -> Value:
    return rng.rand(*shape).astype(np.float32)


@workload(places=normal(64, 3), masses=uniform(64))
def n_body(lib: Lib, places: Value, masses: Value) -> Value:
    """Simulation: 200 leapfrog steps of 64 bodies under softened gravity."""

    def step(i: Value, x: Value, v: Value) -> Value:
        apart = x[None, :, :] - x[:, None, :]
        square = lib.sum(apart * apart, 2) + 0.1
        pull = masses[None, :] / (square * lib.sqrt(square))
        v = v + 0.001 * lib.sum(apart * pull[:, :, None], 1)
        return [x + 0.001 * v, v]

    return lib.repeat(200, step, [places, np.zeros((64, 3), np.float32)])[0]


@workload(seed=np.int32(7), data=normal(50))
def metropolis(lib: Lib, seed: Value, data: Value) -> Value:
    """Statistics: 20,000 steps of a random walk on the mean of 50 samples."""

    def draw(state: Value) -> Value:
        state = (state * 75 + 74) % 65537
        return state, lib.to_float(state) / 65537.0

    def step(i: Value, state: Value, x: Value, energy: Value, total: Value) -> Value:
        state, jump = draw(state)
        state, chance = draw(state)
        y = x + jump - 0.5
        proposed = 0.5 * lib.sum((data - y) * (data - y))
        accepts = chance < lib.exp(energy - proposed)
        x, energy = lib.cond(accepts, lambda: (y, proposed), lambda: (x, energy))
        return [state, x, energy, total + x * x]

    return lib.repeat(20_000, step, [seed, np.float32(0), np.float32(1e4), np.float32(0)])[3]


@workload(keys=normal(400))
def insertion_sort(lib: Lib, keys: Value) -> Value:
    """Sorting: about 40,000 moves, in an inner loop whose length depends on the data."""

    def insert(i: Value, a: Value) -> Value:
        key = a[i]
        j, a = lib.while_loop(
            lambda j, a: (j > 0) & (a[lib.maximum(j - 1, 0)] > key),
            lambda j, a: [j - 1, lib.update(a, j, a[j - 1])],
            [i, a],
        )
        return [lib.update(a, j, key)]

    return lib.repeat(400, insert, [keys])[0]


@workload(table=np.sort(normal(4096)), queries=normal(3000))
def binary_search(lib: Lib, table: Value, queries: Value) -> Value:
    """Searching: 3,000 lookups in a sorted table."""

    def find(state: Value, key: Value) -> Value:
        def halve(low: Value, high: Value) -> Value:
            middle = (low + high) // 2
            return lib.cond(table[middle] < key, lambda: [middle + 1, high], lambda: [low, middle])

        low = lib.while_loop(lambda low, high: low < high, halve, [np.int32(0), np.int32(4096)])[0]
        return state, lib.to_float(low)

    return lib.scan(find, [], queries)


@workload(wrt="taps", signal=normal(4000), taps=normal(16, scale=0.1))
def fir_feedback_gradient(lib: Lib, signal: Value, taps: Value) -> Value:
    """Signal processing: the gradient of a filter with a delay line of 16, over 4,000 samples."""

    def step(state: Value, x: Value) -> Value:
        y = lib.tanh(x + lib.sum(taps * state[0]))
        return [lib.concat([y[None], state[0][:-1]], 0)], y * y

    return lib.sum(lib.scan(step, [np.zeros(16, np.float32)], signal))


@workload(root=normal(96, 96, scale=0.1), b=normal(96))
def conjugate_gradients(lib: Lib, root: Value, b: Value) -> Value:
    """Solvers: 20 systems of 96 unknowns, with 25 steps for each."""
    a = root @ lib.transpose(root) + 0.1 * np.eye(96, dtype=np.float32)

    def step(i: Value, x: Value, r: Value, p: Value, size: Value) -> Value:
        q = (a @ p[:, None])[:, 0]
        length = size / lib.sum(p * q)
        r = r - length * q
        smaller = lib.sum(r * r)
        return [x + length * p, r, r + (smaller / size) * p, smaller]

    def solve(i: Value, total: Value) -> Value:
        r = b + lib.to_float(i)
        return [total + lib.repeat(25, step, [0 * b, r, r, lib.sum(r * r)])[0]]

    return lib.repeat(20, solve, [0 * b])[0]


@workload(emissions=normal(1000, 16), moves=normal(16, 16))
def viterbi(lib: Lib, emissions: Value, moves: Value) -> Value:
    """Decoding: the best path through 16 states over 1,000 steps, and the way back along it."""

    def forward(state: Value, x: Value) -> Value:
        best = lib.max(state[0][:, None] + moves, 0) + x
        return [best], best

    scores = lib.scan(forward, [np.zeros(16, np.float32)], emissions)

    def back(i: Value, tag: Value, path: Value) -> Value:
        tag = lib.argmax(scores[998 - i] + moves[:, tag])
        return [tag, lib.update(path, 998 - i, tag)]

    return lib.repeat(999, back, [lib.argmax(scores[999]), np.zeros(1000, np.int32)])[1]


@workload(wrt="prices", prices=uniform(2000) + 1, rate=np.float32(0.05))
def indexed_gradient(lib: Lib, prices: Value, rate: Value) -> Value:
    """Finance: the gradient of a moving variance by each of 2,000 prices, read by index."""

    def step(i: Value, variance: Value, total: Value) -> Value:
        change = lib.log(prices[i + 1] / prices[i])
        variance = (1 - rate) * variance + rate * change * change
        return [variance, total + lib.sqrt(variance)]

    return lib.repeat(1999, step, [np.float32(0.01), np.float32(0)])[1]


@workload(weights=rng.randint(1, 30, 100).astype(np.int32), worths=uniform(100))
def knapsack(lib: Lib, weights: Value, worths: Value) -> Value:
    """Operations research: the best load of 100 items, for each capacity up to 400."""

    def item(i: Value, best: Value) -> Value:
        def room(j: Value, best: Value) -> Value:
            left = 400 - j - weights[i]
            taken = lib.where(left >= 0, best[lib.maximum(left, 0)] + worths[i], 0.0)
            return [lib.update(best, 400 - j, lib.maximum(best[400 - j], taken))]

        return lib.repeat(400, room, [best])

    return lib.repeat(100, item, [np.zeros(401, np.float32)])[0]


@workload(xs=normal(500, 12), labels=uniform(500))
def logistic_descent(lib: Lib, xs: Value, labels: Value) -> Value:
    """Statistics: 300 steps of gradient descent with momentum, on 500 cases of 12 features."""

    def step(i: Value, w: Value, speed: Value) -> Value:
        miss = lib.sigmoid(lib.sum(xs * w, 1)) - labels
        speed = 0.9 * speed + lib.sum(xs * miss[:, None], 0) / 500
        return [w - 0.1 * speed, speed]

    return lib.repeat(300, step, [np.zeros(12, np.float32)] * 2)[0]


@workload(wrt="speeds", speeds=0.2 + 0.1 * uniform(512), pulse=normal(512))
def wave_gradient(lib: Lib, speeds: Value, pulse: Value) -> Value:
    """Seismology: the gradient of a wave after 300 steps by the speed in each of 512 cells."""

    def step(i: Value, now: Value, before: Value) -> Value:
        bend = lib.pad(now[2:] - 2 * now[1:-1] + now[:-2], [[1, 1]])
        return [2 * now - before + speeds * bend, now]

    end = lib.repeat(300, step, [pulse, pulse])[0]
    return lib.sum(end * end)


@workload(reals=uniform(48, 48) - 1, imaginaries=0.4 * uniform(48, 48))
def escape_times(lib: Lib, reals: Value, imaginaries: Value) -> Value:
    """Dynamics: for how many of 300 steps each of 48 by 48 orbits of z * z + c stays small."""

    def step(i: Value, x: Value, y: Value, count: Value) -> Value:
        stays = x * x + y * y < 4
        x, y = (
            lib.where(stays, x * x - y * y + 0.6 * reals, x),
            lib.where(stays, 2 * x * y + imaginaries, y),
        )
        return [x, y, count + lib.to_float(stays)]

    return lib.repeat(300, step, [np.zeros((48, 48), np.float32)] * 3)[2]


# The compiler has not been tuned on the rest.


@workload(roots=normal(2, 32, 32, scale=0.1), start=normal(32, 1))
def arnoldi(lib: Lib, roots: Value, start: Value) -> Value:
    """Linear algebra: 30 bases of 12 vectors each, by modified Gram-Schmidt."""
    a = roots[0] + lib.transpose(roots[1])

    def extend(k: Value, basis: Value) -> Value:
        def remove(j: Value, w: Value) -> Value:
            return [w - lib.sum(w * basis[j]) * basis[j]]

        w = lib.repeat(12, remove, [(a @ basis[k][:, None])[:, 0]])[0]
        return [lib.update(basis, k + 1, w / lib.sqrt(lib.sum(w * w)))]

    def restart(i: Value, total: Value) -> Value:
        first = start[:, 0] + 0.1 * lib.to_float(i)
        basis = lib.pad((first / lib.sqrt(lib.sum(first * first)))[None], [[0, 11], [0, 0]])
        return [total + lib.repeat(11, extend, [basis])[0]]

    return lib.repeat(30, restart, [np.zeros((12, 32), np.float32)])[0]


@workload(arrivals=uniform(10_000), services=3.6 * uniform(10_000))
def queue_waits(lib: Lib, arrivals: Value, services: Value) -> Value:
    """Queueing: the total wait of 10,000 jobs, each of which takes the first free of 5 servers."""

    def job(i: Value, now: Value, free_at: Value, total: Value) -> Value:
        now = now + arrivals[i]
        server = lib.argmax(-free_at)
        begins = lib.maximum(now, free_at[server])
        return [now, lib.update(free_at, server, begins + services[i]), total + begins - now]

    return lib.repeat(10_000, job, [np.float32(0), np.zeros(5, np.float32), np.float32(0)])[2]


@workload(wrt="rates", rain=uniform(1500, 20), rates=0.1 + 0.2 * uniform(3, 20))
def runoff_gradient(lib: Lib, rain: Value, rates: Value) -> Value:
    """Hydrology: the gradient of the flow from 20 basins of two reservoirs, over 1,500 days."""

    def day(state: Value, fallen: Value) -> Value:
        soil = state[0] + fallen
        spilled = lib.maximum(soil - 2.0, 0.0)
        seeped = rates[0] * soil
        flow = rates[1] * state[1] + rates[2] * spilled
        return [soil - spilled - seeped, state[1] + seeped - rates[1] * state[1]], flow * flow

    return lib.sum(lib.scan(day, [np.zeros(20, np.float32)] * 2, rain))


@workload(counts=uniform(60, 80), left=uniform(60, 6), right=uniform(6, 80))
def matrix_factors(lib: Lib, counts: Value, left: Value, right: Value) -> Value:
    """Topic models: 200 multiplicative updates of the non-negative factors of a 60 by 80 matrix."""

    def step(i: Value, w: Value, h: Value) -> Value:
        h = h * (lib.transpose(w) @ counts) / (lib.transpose(w) @ w @ h + 1e-6)
        return [w * (counts @ lib.transpose(h)) / (w @ (h @ lib.transpose(h)) + 1e-6), h]

    return lib.repeat(200, step, [left, right])[0]

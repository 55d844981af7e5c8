"""Loops of the kinds on which Sluice does worst beside the compilers."""

from typing import Any, TypeAlias

import numpy as np
from workloads import normal, rng, workload

Lib: TypeAlias = Any
Value: TypeAlias = Any


@workload(means=6 * rng.rand(2000).astype(np.float32), eccentricity=np.float32(0.6))
def kepler(lib: Lib, means: Value, eccentricity: Value) -> Value:
    """2,000 roots by Newton's method, in which each step waits for a scalar sine."""

    def solve(state: Value, mean: Value) -> Value:
        def newton(x: Value, square: Value) -> Value:
            slope = 1 - eccentricity * lib.sin(x + 1.5707963)
            change = (x - eccentricity * lib.sin(x) - mean) / slope
            return [x - change, change * change]

        return state, lib.while_loop(lambda x, square: square > 1e-9, newton, [mean, 1.0])[0]

    return lib.scan(solve, [], means)


@workload(wrt="a", a=normal(40), b=normal(40))
def warping_gradient(lib: Lib, a: Value, b: Value) -> Value:
    """The gradient of a soft alignment: a short scalar scan within a scan."""

    def row(above: Value, x: Value) -> Value:
        def cell(state: Value, unused: Value) -> Value:
            left, j = state
            cheapest = -lib.log(lib.exp(-above[0][j]) + lib.exp(-left) + 1e-3)
            cost = (x - b[j]) * (x - b[j]) + cheapest
            return [cost, j + 1], cost

        costs = lib.scan(cell, [np.float32(1), 0], b)
        return [costs], costs[39]

    return lib.sum(lib.scan(row, [np.zeros(40, np.float32)], a))

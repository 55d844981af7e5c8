"""Products, solvers and decompositions.

Where a factor is determined only up to signs, a function of it that is free of them is compared.
"""

from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from dice import COMPLEX, FLOATS, INDICES, NUMBERS, WIDE, Builder, Dice, array, recipe

FIELDS = WIDE * 2 + COMPLEX


def square(d: Dice) -> Any:
    """A batch of matrices that are far from singular."""
    size = d.size(5)
    x = d.tensor([*d.shape(0, 2), size, size], d.choice(FIELDS))
    return x + (8 * d.numpy.permutation(np.eye(size))).astype(x.dtype)


def positive_definite(d: Dice) -> Any:
    x = square(d)
    return x @ x.conj().swapaxes(-1, -2)


@recipe("MatMul BatchMatMul BatchMatMulV2")
def product(d: Dice, op: Builder) -> Any:
    batch = [] if op.name == "MatMul" else d.shape(0, 2)
    other = d.broadcastable(batch) if "V2" in op.name else batch
    rows, inner, columns = d.shape(3, 3)
    flip_a, flip_b = d.flag(), d.flag()
    a = d.tensor(batch + ([inner, rows] if flip_a else [rows, inner]), d.choice(NUMBERS))
    return op(
        a, d.like(a, other + ([columns, inner] if flip_b else [inner, columns])), flip_a, flip_b
    )


@recipe("BatchMatMulV3")
def narrow_product(d: Dice, op: Builder) -> Any:
    a = d.any([tf.int8, tf.uint8], 3, 3)
    b = d.tensor([a.shape[-1], d.size()], d.one(tf.int8, tf.uint8))
    return op(a, b, tf.int32)


@recipe("Einsum")
def einsum(d: Dice, op: Builder) -> Any:
    sizes = {label: d.size() for label in "abcd"}
    terms = ["".join(d.choices("abcd", k=d.randint(0, 3))) for _ in range(d.one(1, 2, 2))]
    used = sorted(set("".join(terms)))
    result = "".join(d.sample(used, d.randint(0, len(used))))
    dots, batch = d.one(("", []), ("...", d.shape(0, 2)))
    dtype = d.choice(FLOATS + COMPLEX + INDICES)
    shapes = [d.broadcastable(batch) + [sizes[label] for label in term] for term in terms]
    equation = ",".join(dots + term for term in terms) + "->" + d.one(dots + result, result + dots)
    return op([d.tensor(shape, dtype) for shape in shapes], equation)


@recipe("MatrixInverse")
def inverse(d: Dice, op: Builder) -> Any:
    return op(square(d), d.flag())


@recipe("MatrixDeterminant LogMatrixDeterminant Lu")
def of_square(d: Dice, op: Builder) -> Any:
    return op(square(d))


@recipe("Cholesky")
def cholesky(d: Dice, op: Builder) -> Any:
    return op(positive_definite(d))


@recipe("MatrixSolve")
def solve(d: Dice, op: Builder) -> Any:
    a = square(d)
    return op(a, d.like(a, [*a.shape[:-1], d.size()]), d.flag())


@recipe("MatrixTriangularSolve")
def triangular_solve(d: Dice, op: Builder) -> Any:
    a = positive_definite(d)
    return op(
        a, d.like(a, [*d.broadcastable(a.shape[:-2]), a.shape[-1], d.size()]), d.flag(), d.flag()
    )


@recipe("MatrixSolveLs")
def least_squares(d: Dice, op: Builder) -> Any:
    a, fast = d.any([tf.float64, tf.complex128], 2), d.flag()
    return op(a, d.like(a, [*a.shape[:-1], d.size()]), array(d.one(0, 0.5), tf.float64), fast)


@recipe("Qr")
def qr(d: Dice, op: Builder) -> Any:
    return op(d.any(FIELDS, 2), d.flag())


@recipe("Svd")
def svd(d: Dice, op: Builder) -> Any:
    vectors, full = d.flag(), d.flag()
    s, u, v = op(d.any([tf.float64, tf.complex128], 2), vectors, full)
    if not vectors:
        return s
    if full:  # Sluice refuses to differentiate these.
        u, v = tf.stop_gradient(u), tf.stop_gradient(v)
    count = tf.shape(s)[-1]
    return s, tf.matmul(u[..., :count], v[..., :count], adjoint_b=True), tf.shape(u), tf.shape(v)


@recipe("SelfAdjointEigV2")
def eigenvalues(d: Dice, op: Builder) -> Any:
    vectors = d.flag()
    e, v = op(positive_definite(d), vectors)
    return (e, tf.abs(v)) if vectors else e


@recipe("Cross")
def cross(d: Dice, op: Builder) -> Any:
    a = d.tensor([*d.shape(0, 2), 3], d.choice(WIDE + INDICES))
    return op(a, d.like(a))

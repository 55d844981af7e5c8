"""Elementwise ops, reductions, segments and counts, in every type."""

from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from dice import (
    COMPLEX,
    FLOATS,
    HALVES,
    INDICES,
    INTEGERS,
    NUMBERS,
    REALS,
    WIDE,
    Builder,
    Dice,
    array,
    recipe,
)


@recipe("Abs Neg Sign Square Exp Expm1 Log Log1p Sqrt Rsqrt Reciprocal Sigmoid Tanh ZerosLike")
def unary(d: Dice, op: Builder) -> Any:
    return op(d.any(HALVES + COMPLEX))


@recipe("Sin Cos Tan Sinh Cosh Asin Acos Atan Asinh Acosh Atanh OnesLike")
def trigonometric(d: Dice, op: Builder) -> Any:
    return op(d.between(-0.8, 0.8, d.shape(), d.choice(HALVES + COMPLEX)))


@recipe("Relu Relu6 Elu Selu Softplus Softsign Floor Ceil Round Erf Erfc IsNan Softmax LogSoftmax")
def in_half_precision(d: Dice, op: Builder) -> Any:
    return op(d.any(HALVES, 1))


@recipe("Real Imag Angle ComplexAbs")
def part(d: Dice, op: Builder) -> Any:
    x = d.any(COMPLEX)
    return op(x, Tout=tf.as_dtype(x.dtype).real_dtype)


@recipe("Complex")
def from_parts(d: Dice, op: Builder) -> Any:
    whole = d.choice(COMPLEX)
    x = d.any([whole.real_dtype])
    return op(x, d.like(x, d.broadcastable(x.shape)), Tout=whole)


@recipe("AddV2 Sub Mul RealDiv DivNoNan MulNoNan SquaredDifference Equal NotEqual Maximum Less")
def binary(d: Dice, op: Builder) -> Any:
    x = d.any(HALVES + COMPLEX)
    return op(x, d.like(x, d.broadcastable(x.shape)))


@recipe("Pow Xlogy Xdivy Xlog1py NextAfter ApproximateEqual")
def binary_of_positive(d: Dice, op: Builder) -> Any:
    shape, dtype = d.shape(), d.choice(FLOATS + COMPLEX)
    return op(d.between(0.2, 2, shape, dtype), d.between(0.2, 2, shape, dtype))


@recipe("Cast")
def cast(d: Dice, op: Builder) -> Any:
    types = [*NUMBERS, tf.bool]
    return op(d.between(0, 100, d.shape(), d.choice(types)), d.choice(types))


@recipe("Bitcast PopulationCount", differentiable=False)
def bits(d: Dice, op: Builder) -> Any:
    if op.name == "Bitcast":
        return op(d.any(NUMBERS), d.choice(INTEGERS))
    return op(d.any(INTEGERS))


@recipe("Lgamma Digamma BesselI0 BesselI0e BesselI1 BesselI1e BesselJ0 BesselJ1")
def special(d: Dice, op: Builder) -> Any:
    # In float32, TensorFlow's slope of Digamma can be far out near a pole.
    return op(d.between(-9, 9, d.shape(), tf.float64 if op.name == "Digamma" else d.choice(WIDE)))


@recipe("Erfinv Ndtri BesselK0 BesselK0e BesselK1 BesselK1e BesselY0 BesselY1")
def special_of_positive(d: Dice, op: Builder) -> Any:
    return op(d.between(-0.1, 1.1, d.shape(), d.choice(WIDE)))


@recipe("Igamma Igammac IgammaGradA Zeta Polygamma Betainc")
def special_of_several(d: Dice, op: Builder) -> Any:
    shape, dtype = d.shape(), d.choice(WIDE)
    a, x = d.between(1.1, 6, shape, dtype), d.between(0.1, 8, shape, dtype)
    if op.name == "Betainc":
        return op(a, x, d.between(0, 1, d.one(shape, []), dtype))
    return op(np.array(np.floor(a)) if op.name == "Polygamma" else a, x)


@recipe("Sum Mean Prod EuclideanNorm")
def reduction(d: Dice, op: Builder) -> Any:
    x = d.any(FLOATS + COMPLEX + INDICES)
    if x.size == 0:  # TensorFlow's mean of no complex numbers is 0, not NaN.
        x = x.real
    axes = d.sample(range(x.ndim), d.randint(0, x.ndim))
    return op(x, array(axes, d.choice(INDICES)), d.flag())


@recipe("Cumsum Cumprod CumulativeLogsumexp")
def scan(d: Dice, op: Builder) -> Any:
    x = d.any(WIDE + COMPLEX, 1)
    return op(x, array(d.axis(x.shape)), **d.flags("exclusive", "reverse"))


@recipe("AddN")
def total(d: Dice, op: Builder) -> Any:
    x = d.any(NUMBERS)
    return op([d.like(x) for _ in range(d.randint(1, 4))])


@recipe("SegmentSum SegmentMean SegmentProd SegmentMax SegmentMin")
def segment(d: Dice, op: Builder) -> Any:
    x = d.any(WIDE * 2 + COMPLEX + INDICES, 1)
    return op(x, np.sort(d.below(4, x.shape[:1], d.choice(INDICES))))


@recipe("UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMax UnsortedSegmentMin")
def unsorted_segment(d: Dice, op: Builder) -> Any:
    x = d.any(FLOATS + COMPLEX + INDICES, 1)
    ids = d.between(-1, 4, x.shape[: d.randint(1, x.ndim)], d.choice(INDICES))
    return op(x, ids, array(4, d.choice(INDICES)))


@recipe(
    "SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN SparseSegmentSumWithNumSegments "
    "SparseSegmentMeanWithNumSegments SparseSegmentSqrtNWithNumSegments"
)
def sparse_segment(d: Dice, op: Builder) -> Any:
    x, count = d.any(FLOATS, 1), d.size(6)
    rows = d.below(len(x), [count], d.choice(INDICES))
    ids = np.sort(d.below(4, [count], d.choice(INDICES)))
    return op(x, rows, ids, *([array(5)] if "With" in op.name else []))


@recipe("Bincount DenseBincount", differentiable=False)
def bincount(d: Dice, op: Builder) -> Any:
    dense = op.name == "DenseBincount"
    x = d.below(6, d.shape(1, 2), d.choice(INDICES) if dense else tf.int32)
    binary = dense and d.flag()
    weights = d.tensor([0] if binary or d.flag() else x.shape, d.choice(WIDE + INDICES))
    size = np.array(d.size(7), x.dtype)
    return op(x, size, weights, *([binary] if dense else []))


@recipe("SparseBincount RaggedBincount", differentiable=False)
def sparse_bincount(d: Dice, op: Builder) -> Any:
    indices, _, shape = d.sparse(d.shape(1, 2))
    splits = d.splits(d.size())
    count = len(indices) if op.name == "SparseBincount" else splits[-1]
    values, binary = d.below(6, [count]), d.flag()
    rest = array(d.size(7)), d.tensor([0] if binary or d.flag() else [count]), binary
    if op.name == "SparseBincount":
        return op(indices, values, shape, *rest)
    return op(splits, values, *rest)


@recipe("Bucketize")
def bucketize(d: Dice, op: Builder) -> Any:
    return op(d.any(WIDE + INDICES), sorted(float(each) for each in d.sizes(d.size(), -2, 2)))


@recipe("HistogramFixedWidth")
def histogram(d: Dice, op: Builder) -> Any:
    x = d.any(WIDE + INDICES)
    return op(x, np.array([-1, 3], x.dtype), array(d.size(6)), d.choice(INDICES))


@recipe("LowerBound UpperBound")
def bound(d: Dice, op: Builder) -> Any:
    rows = np.sort(d.any(WIDE + INTEGERS, 2, 2))
    return op(rows, d.like(rows, [len(rows), d.size()]), d.choice(INDICES))


@recipe("TopKV2 NthElement")
def ranked(d: Dice, op: Builder) -> Any:
    x = d.any(WIDE + INTEGERS, 1)
    return op(x, d.below(x.shape[-1]), op.name == "TopKV2" or d.flag())


@recipe("InTopKV2")
def in_top(d: Dice, op: Builder) -> Any:
    x, dtype = np.round(d.any([tf.float32], 2, 2)), d.choice(INDICES)
    return op(x, d.below(5, [len(x)], dtype), d.below(4, [], dtype))


@recipe("ArgMax ArgMin")
def position(d: Dice, op: Builder) -> Any:
    x = d.any(REALS, 1)
    return op(x, array(d.axis(x.shape), d.choice(INDICES)), d.choice([*INDICES, tf.int16]))


@recipe("Range LinSpace")
def sequence(d: Dice, op: Builder) -> Any:
    dtype = d.choice(WIDE + INDICES)
    step = d.between(1, 3, [], dtype) if op.name == "Range" else array(d.size(7))
    return op(d.between(-4, 1, [], dtype), d.between(0, 7, [], dtype), step)

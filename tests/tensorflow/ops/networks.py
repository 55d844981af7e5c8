"""Convolution, pooling, normalisation and simulated quantisation."""

from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from dice import FLOATS, WIDE, Builder, Dice, array, recipe, scalar

QUANTISED = [tf.quint8, tf.qint8, tf.quint16, tf.qint16, tf.qint32]


def image(d: Dice, rank: int = 2, dtype: Any = tf.float32) -> Any:
    return d.tensor([d.size(2), *d.sizes(rank, 3, 6), d.randint(1, 3)], dtype)


def steps(d: Dice, rank: int = 2, most: int = 2) -> list[int]:
    return [1, *d.sizes(rank, 1, most), 1]


def padding(d: Dice) -> str:
    return d.one("SAME", "VALID")


@recipe("Conv2D Conv3D")
def convolution(d: Dice, op: Builder) -> Any:
    rank = int(op.name[-2])
    x = image(d, rank, d.choice([*FLOATS, tf.int32]))
    weights = d.like(x, [*d.sizes(rank, 1, 3), x.shape[-1], d.randint(1, 3)])
    dilations = d.one(steps(d, rank), [1] * (rank + 2))
    return op(x, weights, steps(d, rank), padding(d), dilations=dilations)


@recipe("Conv3DBackpropInputV2")
def transposed_convolution(d: Dice, op: Builder) -> Any:
    x = image(d, 3)
    weights = d.like(x, [*d.sizes(3, 1, 3), 2, x.shape[-1]])
    shape = [len(x), *np.multiply(x.shape[1:4], 2), 2]
    return op(array(shape), weights, x, [1, 2, 2, 2, 1], "SAME")


@recipe("FusedPadConv2D FusedResizeAndPadConv2D")
def fused_convolution(d: Dice, op: Builder) -> Any:
    x = image(d)[:1]  # TensorFlow is wrong about every image after the first.
    margins = array([[0, 0], d.sizes(2, 0, 2), d.sizes(2, 0, 2), [0, 0]])
    size = [array(d.sizes(2, 3, 7))] if "Resize" in op.name else []
    weights = d.like(x, [2, 3, x.shape[-1], 2])
    return op(x, *size, margins, weights, d.one("REFLECT", "SYMMETRIC"), steps(d), padding(d))


@recipe("MaxPool3D AvgPool3D")
def pool_of_volumes(d: Dice, op: Builder) -> Any:
    return op(image(d, 3), steps(d, 3, 3), steps(d, 3), padding(d))


@recipe("MaxPoolV2")
def pool_of_fed_size(d: Dice, op: Builder) -> Any:
    return op(image(d, 2, d.choice(WIDE)), array(steps(d, 2, 3)), array(steps(d)), padding(d))


@recipe("MaxPoolWithArgmax")
def pool_with_positions(d: Dice, op: Builder) -> Any:
    return op(image(d), steps(d, 2, 3), steps(d), padding(d), include_batch_in_index=d.flag())


@recipe("MaxPool", differentiable=False)
def pool_over_channels(d: Dice, op: Builder) -> Any:
    window = [1, 1, 1, d.randint(1, 3)]
    return op(image(d).repeat(6, -1) * d.tensor([1]), window, window, padding(d))


@recipe("LRN")
def local_response(d: Dice, op: Builder) -> Any:
    x = d.tensor([*d.shape(3, 3), d.size(9)])
    return op(x, d.randint(0, 4), d.uniform(1, 2), d.random(), d.one(0.5, 0.75, 1.0))


@recipe("Dilation2D")
def dilation(d: Dice, op: Builder) -> Any:
    x = image(d, 2, d.choice(WIDE))
    return op(x, d.like(x, [*d.sizes(2, 1, 2), x.shape[-1]]), steps(d), steps(d), padding(d))


@recipe("ExtractImagePatches")
def patches(d: Dice, op: Builder) -> Any:
    return op(image(d, 2, d.choice([*WIDE, tf.int32])), steps(d), steps(d), steps(d), padding(d))


def limits(d: Dice, shape: list[int]) -> tuple[Any, Any]:
    low = d.between(-2, 0.5, shape)
    return low, np.array(low + d.between(0.3, 3, shape))


@recipe("FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel")
def fake_quantisation(d: Dice, op: Builder) -> Any:
    x = d.any([tf.float32], 1, 4)
    low, high = limits(d, [x.shape[-1]] if "Channel" in op.name else [])
    if "Args" in op.name:
        low, high = float(low), float(high)
    return op(x, low, high, d.one(2, 4, 8), d.flag())


@recipe("QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4")
def round_trip(d: Dice, op: Builder) -> Any:
    x = d.any([tf.float32], 1)
    axis, bits = d.randint(-1, x.ndim - 1), d.one(3, 4, 8)
    attrs = d.flags("signed_input", "range_given", "narrow_range")
    bounds = limits(d, [x.shape[axis]] if axis >= 0 else [])
    if "V4" in op.name:
        attrs["range_given"] = True  # Otherwise TensorFlow's gradient still clips to the range.
    if "V3" in op.name:
        return op(x, *bounds, array(bits), axis=axis, **attrs)
    rounding = d.one("HALF_TO_EVEN", "HALF_UP")
    return op(x, *bounds, num_bits=bits, round_mode=rounding, axis=axis, **attrs)


def quantisation(d: Dice, shape: Any) -> tuple[Any, Any, dict[str, Any]]:
    mode = d.one("MIN_COMBINED", "MIN_FIRST", "SCALED")
    axis = -1 if mode == "MIN_FIRST" else d.randint(-1, len(shape) - 1)
    attrs = {"mode": mode, "axis": axis, "narrow_range": d.flag()}
    return *limits(d, [shape[axis]] if axis >= 0 else []), attrs


@recipe("QuantizeV2", differentiable=False)
def quantise(d: Dice, op: Builder) -> Any:
    x = d.tensor(d.sizes(d.randint(1, 3), 2, 4))
    low, high, attrs = quantisation(d, x.shape)
    return op(x, low, high, d.choice(QUANTISED[:4]), **attrs)


@recipe("Dequantize", differentiable=False)
def dequantise(d: Dice, op: Builder) -> Any:
    x = op.input(d.any([tf.float32], 1))
    codes = tf.raw_ops.QuantizeV2(input=x, min_range=-2, max_range=2, T=d.choice(QUANTISED))[0]
    low, high, attrs = quantisation(d, tf.get_static_value(x.op.inputs[0]).shape)
    return op(codes, low, high, **attrs)


@recipe("CheckNumericsV2")
def check(d: Dice, op: Builder) -> Any:
    return op(d.any(FLOATS) * scalar(d.one(1, 1, np.inf))[None], "checked")

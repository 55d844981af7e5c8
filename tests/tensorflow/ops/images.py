"""Resizing, cropping, and the boxes of detectors."""

from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from dice import WIDE, Builder, Dice, array, recipe, scalar


def image(d: Dice) -> Any:
    dtype = d.choice([tf.float32, *WIDE, tf.uint8, tf.int32])
    return d.tensor([d.size(2), *d.sizes(2, 1, 7), d.randint(1, 3)], dtype)


def boxes(d: Dice, shape: list[int]) -> Any:
    corner = d.between(-0.1, 0.5, [*shape, 2])
    return np.concatenate([corner, corner + d.between(-0.1, 0.7, [*shape, 2])], -1)


@recipe("ResizeBilinear ResizeNearestNeighbor ResizeBicubic")
def resize(d: Dice, op: Builder) -> Any:
    return op(
        image(d), array(d.sizes(2, 1, 9)), *d.one((False, False), (True, False), (False, True))
    )


@recipe("ResizeArea")
def resize_by_area(d: Dice, op: Builder) -> Any:
    return op(image(d), array(d.sizes(2, 1, 9)), d.flag())


@recipe("ScaleAndTranslate")
def scale(d: Dice, op: Builder) -> Any:
    kernels = [
        "lanczos1",
        "lanczos3",
        "lanczos5",
        "gaussian",
        "box",
        "triangle",
        "keyscubic",
        "mitchellcubic",
    ]
    motion = d.between(0.4, 2, [2]), d.between(-1, 1, [2])
    return op(image(d), array(d.sizes(2, 1, 9)), *motion, d.choice(kernels), d.flag())


@recipe("ImageProjectiveTransformV2 ImageProjectiveTransformV3", differentiable=False)
def warp(d: Dice, op: Builder) -> Any:
    x = d.tensor(image(d).shape)
    transforms = d.tensor([d.one(1, len(x)), 8]) * array([1, 1, 4, 1, 1, 4, 0.01, 0.01], tf.float32)
    fill = [scalar(d.random())] if "V3" in op.name else []
    modes = d.one("NEAREST", "BILINEAR"), d.one("CONSTANT", "NEAREST", "REFLECT", "WRAP")
    return op(x, transforms, array(d.sizes(2, 1, 9)), *fill, *modes)


@recipe("RGBToHSV HSVToRGB AdjustHue AdjustSaturation AdjustContrastv2", differentiable=False)
def recolour(d: Dice, op: Builder) -> Any:
    amount = [scalar(d.uniform(-1, 2))] if "Adjust" in op.name else []
    return op(d.between(0, 1, [*d.shape(2, 3), 3]), *amount)


@recipe("CropAndResize")
def crop(d: Dice, op: Builder) -> Any:
    x, count = image(d), d.size()
    places = boxes(d, [count]), d.below(len(x), [count])
    return op(x, *places, array(d.sizes(2, 1, 4)), "bilinear", d.random())


@recipe(
    "NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4 "
    "NonMaxSuppressionV5 NonMaxSuppressionWithOverlaps",
    differentiable=False,
)
def suppression(d: Dice, op: Builder) -> Any:
    count, overlap, least = d.size(12), scalar(d.random() / 2), scalar(d.random() / 2)
    rest = {
        "on": [float(overlap)],
        "V2": [overlap],
        "V4": [overlap, least, d.flag()],
        "V5": [overlap, least, scalar(d.one(0, 0.5)), d.flag()],
    }.get(op.name[-2:], [overlap, least])
    first = d.between(0, 0.5, [count, count]) if "With" in op.name else boxes(d, [count])
    return op(first, d.between(0, 1, [count]), array(d.size(8)), *rest)


@recipe("CombinedNonMaxSuppression", differentiable=False)
def combined_suppression(d: Dice, op: Builder) -> Any:
    batch, count, classes = d.size(2), d.size(8), d.randint(1, 3)
    found = boxes(d, [batch, count, d.one(1, classes)]), d.between(0, 1, [batch, count, classes])
    most = array(d.randint(1, 4)), array(d.randint(1, 9))
    return op(*found, *most, scalar(d.random() / 2), scalar(d.random() / 2), d.flag(), d.flag())

"""Ops that move elements."""

from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from dice import ALL_TYPES, FLOATS, INDICES, NUMBERS, WIDE, Builder, Dice, array, recipe

MOVED = ALL_TYPES + WIDE * 4


@recipe("Roll")
def roll(d: Dice, op: Builder) -> Any:
    x, count = d.any(MOVED, 1), d.randint(1, 3)
    axes = array([d.axis(x.shape) for _ in range(count)])
    return op(x, d.between(-7, 7, [count], d.choice(INDICES)), axes)


@recipe("Transpose ConjugateTranspose")
def transpose(d: Dice, op: Builder) -> Any:
    x = d.any(MOVED)
    return op(x, array(d.sample(range(x.ndim), x.ndim)))


@recipe("Reverse")
def reverse(d: Dice, op: Builder) -> Any:
    x = d.any(MOVED)
    return op(x, d.tensor([x.ndim], tf.bool))


@recipe("MirrorPad")
def mirror_pad(d: Dice, op: Builder) -> Any:
    x = d.any(MOVED)
    paddings = array([d.below(size, [2]) for size in x.shape], d.choice(INDICES))
    return op(x, paddings.reshape(-1, 2), d.one("REFLECT", "SYMMETRIC"))


@recipe("GatherV2")
def gather(d: Dice, op: Builder) -> Any:
    x = d.any(MOVED, 1)
    axis = d.randrange(x.ndim)
    batch = d.randint(0, axis)
    shape = [*x.shape[:batch], *d.shape(0, 2)]
    return op(x, d.below(x.shape[axis], shape, d.choice([*INDICES, tf.int16])), array(axis), batch)


@recipe("OneHot")
def one_hot(d: Dice, op: Builder) -> Any:
    on = d.any(ALL_TYPES, 0, 0)
    indices = d.any([*INDICES, tf.uint8, tf.int8], 0, 2)
    return op(indices, array(d.size()), on, d.like(on), d.randint(-1, indices.ndim))


@recipe("DynamicPartition")
def partition(d: Dice, op: Builder) -> Any:
    x, count = d.any(MOVED), d.randint(1, 3)
    return op(x, d.below(count, x.shape[: d.randint(0, x.ndim)]), count)


@recipe("DynamicStitch ParallelDynamicStitch")
def stitch(d: Dice, op: Builder) -> Any:
    row, count = d.any(MOVED, 0, 2), d.size(6)
    indices = np.array_split(array(d.sample(range(count), count)), d.randint(1, 3))
    return op(indices, [d.like(row, [len(each), *row.shape]) for each in indices])


@recipe(
    "TensorScatterUpdate TensorScatterAdd TensorScatterSub TensorScatterMax TensorScatterMin "
    "ScatterNdNonAliasingAdd"
)
def scatter(d: Dice, op: Builder) -> Any:
    x = d.any(NUMBERS, 1)
    return op(x, *d.cells(x))


@recipe("InplaceUpdate InplaceAdd InplaceSub", differentiable=False)
def in_place(d: Dice, op: Builder) -> Any:
    x = d.any(NUMBERS, 1)
    rows = array(d.sample(range(len(x)), d.randint(0, len(x))))
    return op(x, rows, d.like(x, [len(rows), *x.shape[1:]]))


@recipe("TensorStridedSliceUpdate")
def slice_update(d: Dice, op: Builder) -> Any:
    x, step = d.any(MOVED, 1), d.one(1, 2, -1)
    return op(x, array([0]), array([0]), array([step]), d.like(x[::step]), 1, 1)


@recipe("Unique UniqueWithCounts", differentiable=False)
def unique(d: Dice, op: Builder) -> Any:
    return op(d.any(ALL_TYPES, 1, 1).repeat(2), d.choice(INDICES))


@recipe("UniqueV2 UniqueWithCountsV2", differentiable=False)
def unique_slices(d: Dice, op: Builder) -> Any:
    x = d.below(2, d.shape(1), d.choice(WIDE + INDICES))
    return op(x, array([d.axis(x.shape)], d.choice(INDICES)), d.choice(INDICES))


@recipe("UnravelIndex")
def unravel(d: Dice, op: Builder) -> Any:
    shape, dtype = d.shape(1), d.choice(INDICES)
    return op(d.below(int(np.prod(shape)), d.shape(0, 1), dtype), array(shape, dtype))


@recipe("SpaceToDepth DepthToSpace")
def depth(d: Dice, op: Builder) -> Any:
    block = d.randint(2, 3)
    factors = [1, block, block, 1] if op.name == "SpaceToDepth" else [1, 1, 1, block**2]
    return op(d.tensor(np.multiply(d.shape(4, 4), factors), d.choice(MOVED)), block)


@recipe("SpaceToBatchND SpaceToBatch BatchToSpaceND BatchToSpace")
def batch(d: Dice, op: Builder) -> Any:
    general = op.name.endswith("ND")
    blocks = d.sizes(d.randint(1, 3), 1, 3) if general else [d.randint(2, 3)] * 2
    margins = d.below(2, [len(blocks), 2], d.choice(INDICES))
    rest, counts = d.shape(0, 1) if general else [d.size()], d.sizes(len(blocks), 2, 3)
    if op.name.startswith("Space"):
        shape = [d.size(), *(np.multiply(counts, blocks) - margins.sum(1)), *rest]
    else:
        shape = [d.size(2) * np.prod(blocks), *counts, *rest]
    x = d.tensor(shape, d.choice(FLOATS + INDICES))
    return op(x, array(blocks), margins) if general else op(x, margins, blocks[0])


@recipe("Diag MatrixDiag MatrixDiagPart")
def diagonal(d: Dice, op: Builder) -> Any:
    return op(d.any(NUMBERS, 2 if "Part" in op.name else 1))


@recipe("DiagPart")
def diagonal_part(d: Dice, op: Builder) -> Any:
    return op(d.tensor(d.shape(1, 2) * 2, d.choice(NUMBERS)))


@recipe("MatrixSetDiag")
def set_diagonal(d: Dice, op: Builder) -> Any:
    x = d.any(NUMBERS, 2)
    return op(x, d.like(x, [*x.shape[:-2], min(x.shape[-2:])]))


@recipe(
    "MatrixDiagV2 MatrixDiagV3 MatrixDiagPartV2 MatrixDiagPartV3 MatrixSetDiagV2 MatrixSetDiagV3"
)
def diagonals(d: Dice, op: Builder) -> Any:
    x = d.tensor([*d.shape(0, 1), *d.sizes(2, 1, 4)], d.choice(WIDE * 4 + NUMBERS))
    rows, columns = x.shape[-2:]
    low, high = sorted(d.sizes(2, 1 - rows, columns - 1))
    band = array(d.one(low, [low]) if low == high else [low, high])
    longest = min(rows + min(high, 0), columns - max(low, 0))
    packed = d.like(x, [*x.shape[:-2], *([high - low + 1] if low < high else []), longest])
    sides = "LEFT", "RIGHT"
    align = {"align": f"{d.choice(sides)}_{d.choice(sides)}"} if "V3" in op.name else {}
    if "Part" in op.name:
        return op(x, band, d.like(x, []), **align)
    if "Set" in op.name:
        return op(x, packed, band, **align)
    return op(
        packed, band, array(d.one(rows, -1)), array(d.one(columns, -1)), d.like(x, []), **align
    )


@recipe("MatrixBandPart")
def band_part(d: Dice, op: Builder) -> Any:
    dtype = d.choice(INDICES)
    return op(d.any(NUMBERS, 2), d.between(-1, 3, [], dtype), d.between(-1, 3, [], dtype))

"""Sparse and ragged tensors."""

from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from dice import INDICES, WIDE, Builder, Dice, array, recipe

TYPES = WIDE * 3 + INDICES + [tf.string, tf.bool, tf.complex64]


def any_sparse(d: Dice, least_rank: int = 1, most_rank: int = 3, types: Any = TYPES) -> Any:
    return d.sparse(d.shape(least_rank, most_rank), d.choice(types))


def shuffled(d: Dice, indices: Any, values: Any, shape: Any) -> tuple[Any, Any, Any]:
    order = d.numpy.permutation(len(values))
    return indices[order], values[order], shape


@recipe("SparseToDense")
def to_dense(d: Dice, op: Builder) -> Any:
    indices, values, shape = any_sparse(d)
    return op(
        indices, shape, d.one(values, values, d.like(values, [])), d.like(values, []), d.flag()
    )


@recipe("SparseReorder")
def reorder(d: Dice, op: Builder) -> Any:
    return op(*shuffled(d, *any_sparse(d)))


@recipe("SparseReshape")
def reshape(d: Dice, op: Builder) -> Any:
    indices, _, shape = any_sparse(d)
    return op(indices, shape, array(d.one([-1], shape[::-1], [shape[-1], -1, 1]), tf.int64))


@recipe("SparseFillEmptyRows")
def fill_rows(d: Dice, op: Builder) -> Any:
    x = any_sparse(d)
    return op(*d.one(x, shuffled(d, *x)), d.like(x[1], []))


@recipe("RaggedFillEmptyRows")
def fill_ragged_rows(d: Dice, op: Builder) -> Any:
    values = d.any(TYPES, 1, 1)
    rows = np.sort(d.below(5, [len(values)], tf.int64))
    return op(rows, values, array(5, tf.int64), d.like(values, []))


@recipe("SparseConcat")
def concatenate(d: Dice, op: Builder) -> Any:
    shape, dtype = d.shape(1), d.choice(TYPES)
    axis, parts = d.axis(shape), []
    for _ in range(d.randint(2, 3)):
        shape[axis] = d.size()
        parts.append(d.sparse(shape, dtype))
    return op(*map(list, zip(*parts, strict=True)), axis)


@recipe("SparseSlice")
def cut(d: Dice, op: Builder) -> Any:
    x = any_sparse(d)
    return op(*x, d.below(3, x[2].shape, tf.int64), d.below(5, x[2].shape, tf.int64))


@recipe("SparseSplit")
def split(d: Dice, op: Builder) -> Any:
    x = any_sparse(d)
    return op(array(d.axis(x[2]), tf.int64), *x, d.randint(1, 3))


@recipe("SparseAdd SparseSparseMaximum SparseSparseMinimum")
def of_two(d: Dice, op: Builder) -> Any:
    shape, dtype = d.shape(1), d.choice(WIDE + INDICES)
    threshold = [array(d.one(0, 1), dtype)] if op.name == "SparseAdd" else []
    return op(*d.sparse(shape, dtype), *d.sparse(shape, dtype), *threshold)


@recipe("SparseDenseCwiseAdd SparseDenseCwiseMul SparseDenseCwiseDiv SparseTensorDenseAdd")
def with_dense(d: Dice, op: Builder) -> Any:
    x = any_sparse(d, types=WIDE)
    return op(*x, d.like(x[1], d.broadcastable(x[2]) if "Cwise" in op.name else x[2]))


@recipe("SparseReduceSum SparseReduceMax SparseReduceSumSparse SparseReduceMaxSparse")
def reduction(d: Dice, op: Builder) -> Any:
    x = any_sparse(d, types=WIDE + INDICES)
    return op(*x, array(d.sample(range(-len(x[2]), 0), d.randint(0, len(x[2])))), d.flag())


@recipe("SparseSoftmax")
def softmax(d: Dice, op: Builder) -> Any:
    return op(*any_sparse(d, 2, 3, WIDE))


@recipe("SparseTensorDenseMatMul")
def product(d: Dice, op: Builder) -> Any:
    x, flip_a, flip_b = any_sparse(d, 2, 2, [*WIDE, tf.complex64]), d.flag(), d.flag()
    shape = [x[2][0 if flip_a else 1], d.size()]
    return op(*x, d.like(x[1], shape[::-1] if flip_b else shape), flip_a, flip_b)


@recipe("DenseToDenseSetOperation DenseToSparseSetOperation SparseToSparseSetOperation SetSize")
def sets(d: Dice, op: Builder) -> Any:
    batch, dtype = d.shape(1, 2), d.one(tf.string, tf.uint8, *INDICES)

    def operand(is_dense: bool) -> Any:
        shape = [*batch, d.size(6)]
        return [d.tensor(shape, dtype)] if is_dense else d.sparse(shape, dtype)

    if op.name == "SetSize":
        return op(*operand(False))
    operation = d.one("a-b", "b-a", "intersection", "union")
    return op(*operand(op.name.startswith("Dense")), *operand("ToDense" in op.name), operation)


@recipe("SerializeSparse SerializeManySparse", differentiable=False)
def sparse_through_variants(d: Dice, op: Builder) -> Any:
    x = any_sparse(d, 2)
    return tf.raw_ops.DeserializeSparse(serialized_sparse=op(*x, tf.variant), dtype=x[1].dtype)


def ragged(d: Dice, least_rank: int = 1) -> tuple[list[Any], Any]:
    nested, rows, dtype = [], d.size(), d.choice(INDICES)
    for _ in range(d.randint(least_rank, 2)):
        nested.append(d.splits(rows, dtype))
        rows = int(nested[-1][-1])
    return nested, d.tensor([rows, *d.shape(0, 1)], d.choice(TYPES))


@recipe("RaggedRange")
def ranges(d: Dice, op: Builder) -> Any:
    shapes, dtype = [[], [d.size()]], d.choice(WIDE + INDICES)
    ends = [d.tensor(d.choice(shapes), dtype) for _ in range(2)]
    return op(*ends, array(d.one(1, 2, -1), dtype), d.choice(INDICES))


@recipe("RaggedGather")
def gather(d: Dice, op: Builder) -> Any:
    nested, values = ragged(d)
    indices = d.below(len(nested[0]) - 1, d.shape(1, 2), d.choice(INDICES))
    return op(nested, values, indices, indices.ndim + len(nested) - 1)


@recipe("RaggedTensorToSparse")
def to_sparse(d: Dice, op: Builder) -> Any:
    return op(*ragged(d))


@recipe("RaggedTensorToTensor")
def to_tensor(d: Dice, op: Builder) -> Any:
    nested, values = ragged(d)
    shape = d.one(-1, [d.one(-1, d.size()) for _ in range(len(nested) + values.ndim)])
    kinds = ["ROW_SPLITS"] * len(nested)
    if d.flag():
        kinds = ["FIRST_DIM_SIZE"] + ["VALUE_ROWIDS"] * len(nested)
        rows = [np.arange(len(s) - 1, dtype=s.dtype).repeat(np.diff(s)) for s in nested]
        nested = [np.array(len(nested[0]) - 1, nested[0].dtype), *rows]
    default = d.like(values, d.one([], values.shape[1:]))
    return op(array(shape, d.choice(INDICES)), values, default, nested, kinds)


@recipe("RaggedTensorToVariant")
def through_variants(d: Dice, op: Builder) -> Any:
    (nested, values), batched = ragged(d), d.flag()
    return tf.raw_ops.RaggedTensorFromVariant(
        encoded_ragged=op(nested, values, batched),
        input_ragged_rank=d.one(len(nested) - batched, -1),
        output_ragged_rank=len(nested),
        Tvalues=values.dtype,
        Tsplits=nested[0].dtype,
    )


@recipe("SparseCross SparseCrossV2 SparseCrossHashed")
def cross(d: Dice, op: Builder) -> Any:
    batch, kinds = d.size(), [tf.string, tf.int64]
    columns = [d.sparse([batch, 3], d.choice(kinds)) for _ in range(d.randint(1, 2))]
    dense = [d.tensor([batch, d.size(2)], d.choice(kinds)) for _ in range(d.randint(0, 1))]
    inputs, buckets = [*map(list, zip(*columns, strict=True)), dense], d.one(0, 1000)
    if op.name == "SparseCrossV2":
        return op(*inputs, array(b"+", tf.string))
    if op.name == "SparseCrossHashed":
        salt = d.below(99, [2], tf.int64)
        return op(*inputs, array(buckets, tf.int64), array(d.flag(), tf.bool), salt)
    dtype = d.choice(kinds)
    return op(*inputs, dtype == tf.int64, buckets, d.getrandbits(40), dtype, dtype)


@recipe("RaggedCross")
def ragged_cross(d: Dice, op: Builder) -> Any:
    batch, kinds = d.size(), [tf.string, tf.int64]
    splits, dtype = d.splits(batch), d.choice(kinds)
    values, dense = d.tensor([splits[-1]], d.choice(kinds)), d.tensor([batch, 2], d.choice(kinds))
    column = [[part] for part in d.sparse([batch, 3], d.choice(kinds))]
    hashing = dtype == tf.int64, d.one(0, 1000), d.getrandbits(40)
    order = "".join(d.sample("RSD", 3))
    return op([values], [splits], *column, [dense], order, *hashing, dtype, tf.int64)

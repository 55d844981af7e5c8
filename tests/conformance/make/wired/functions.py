"""Functional control flow and encodings."""

from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.core.framework.tensor_pb2 import TensorProto

from wiring import BOOL, F32, I32, LOWER, Graph, case


@case
def fake_param(g: Graph) -> None:
    """FakeParam pads the outputs of a branch with a value that is never read."""
    f = g.function("real", x=F32)
    f.add("square", "Square", "x")
    f.returns("x square:y:0")
    f = g.function("padded", x=F32)
    f.add("negated", "Neg", "x")
    f.add("fake", "FakeParam", dtype=F32, shape=[2])
    f.returns("negated:y:0 fake:output:0")
    g.placeholders(p=BOOL, x=F32)
    g.add("if", "StatelessIf", "p x", then_branch="real", else_branch="padded", Tout=[F32, F32])
    g.run("if if:1", p=True, x=[2.0, 3.0])
    g.run("if", p=False, x=[2.0, 3.0])


@case
def if_truth(g: Graph) -> None:
    """A scalar is true if it is not zero, and any other tensor is true if it is not empty."""
    g.placeholders(b=BOOL, i=I32, f=F32)
    branches = {
        "then_branch": g.constant_function("yes", 1),
        "else_branch": g.constant_function("no", 0),
        "Tout": [I32],
    }
    for name in "bif":
        g.add(f"if_{name}", "StatelessIf", name, **branches)
    for b, i, f in ((True, -2, 0.5), (False, 0, -0.0), ([False], [0, 0], np.nan)):
        g.run("if_b if_i if_f", b=b, i=i, f=f)
    g.run("if_f", f=np.zeros([2, 0], np.float32))


@case
def while_truth(g: Graph) -> None:
    """While accepts an integer condition, and its variables may change shape."""
    g.function("nonzero", n=I32, x=F32).returns("n")
    f = g.function("double", n=I32, x=F32)
    f.const(zero=0, one=1)
    f.add("less", "Sub", "n one:output:0")
    f.add("longer", "ConcatV2", "x x zero:output:0", N=2, T=F32, Tidx=I32)
    f.returns("less:z:0 longer:output:0")
    g.placeholders(n=I32, x=F32)
    g.add("while", "StatelessWhile", "n x", cond="nonzero", body="double")
    for n in (0, 2):
        g.run("while while:1", n=n, x=[1.0, 2.0])


@case
def case_index(g: Graph) -> None:
    """Case runs its last branch for an index that is out of range, lowered or not."""
    g.placeholders(k=I32)
    branches = [g.constant_function(f"branch{k}", 10 * k) for k in range(3)]
    g.add("plain_case", "StatelessCase", "k", branches=branches, Tout=[I32])
    g.add("lowered_case", "StatelessCase", "k", branches=branches, Tout=[I32], **LOWER)
    for k in (0, 1, 2, 3, -1):
        g.run("plain_case lowered_case", k=k)
    g.fail("plain_case", "plain_case", k=[0])


@case
def function_names_and_defaults(g: Graph) -> None:
    """In a function, node:arg:i counts within one output argument; absent attrs take defaults."""
    f = g.function("body", x=F32, p=BOOL)
    f.add("rows", "Unpack", "x", num=2)
    f.add("product", "MatMul", "rows:output:1 rows:output:0")
    f.add("switch", "Switch", "product:product:0 p")
    f.add("merge", "Merge", "switch:output_false:0 switch:output_true:0")
    f.add("shape", "Shape", "x")
    f.returns("merge:value_index:0 merge:output:0 shape:output:0 x")
    g.placeholders(x=F32, p=BOOL)
    g.add("call", "PartitionedCall", "x p", f="body", Tout=[I32, F32, I32, F32])
    g.run(
        "call call:1 call:2 call:3", x=[[[1.0, 2.0], [3.0, 4.0]], [[0.0, 1.0], [5.0, 0.0]]], p=True
    )


@case
def tensor_encodings(g: Graph) -> None:
    """A short value list repeats its last value, an empty one means zeros, and raw bytes win."""

    def proto(dtype: tf.DType, shape: list[int], **fields: Any) -> TensorProto:
        dims = tf.TensorShape(shape).as_proto()
        return TensorProto(dtype=dtype.as_datatype_enum, tensor_shape=dims, **fields)

    g.const(
        repeated=proto(F32, [2, 3], float_val=[1, 2]),
        zeros=proto(tf.float64, [3]),
        wide=proto(tf.int64, [3], int64_val=[-(2**40)]),
        flags=proto(BOOL, [3], bool_val=[False, True]),
        empty=proto(I32, [0, 2]),
        raw=proto(I32, [2], tensor_content=np.array([258, -1], "<i4").tobytes(), int_val=[7]),
        raw_flags=proto(BOOL, [2], tensor_content=b"\1\0"),
    )
    g.run(" ".join(node.name for node in g.node_defs))

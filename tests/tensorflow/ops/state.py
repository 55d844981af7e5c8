"""Optimisers, writes to variables, lookup tables, and random numbers from a seed."""

import inspect
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from dice import FLOATS, INDICES, WIDE, Builder, Dice, array, recipe

SLOTS = [
    "var",
    "m",
    "v",
    "vhat",
    "accum",
    "accum_update",
    "linear",
    "ms",
    "mg",
    "mom",
    "gradient_accumulator",
]
SLOTS += ["gradient_squared_accumulator"]
DENSE_ONLY = ["AdaMax", "Adam", "AddSign", "GradientDescent", "PowerSign"]
RULES = [
    "Adadelta",
    "Adagrad",
    "AdagradDA",
    "AdagradV2",
    "CenteredRMSProp",
    "Ftrl",
    "FtrlV2",
    "Momentum",
    "ProximalAdagrad",
    "ProximalGradientDescent",
    "RMSProp",
]
OPTIMISERS = [f"{kind}Apply{rule}" for kind in ("", "Resource") for rule in RULES + DENSE_ONLY]
OPTIMISERS += [f"{kind}SparseApply{rule}" for kind in ("", "Resource") for rule in RULES]
OPTIMISERS += ["ResourceApplyAdamWithAmsgrad", "ResourceApplyKerasMomentum"]
OPTIMISERS += ["ResourceSparseApplyKerasMomentum"]


class Variable:
    """A reference or a resource, as the op takes, which has been given a value."""

    def __init__(self, op: Builder, value: Any) -> None:
        self.variable = tf.Variable(value, use_resource=op.name.startswith("Resource"))
        self.handle = (
            self.variable.handle if op.name.startswith("Resource") else self.variable._ref()
        )


def after(variables: list[Variable], op: Builder, *args: Any, **attrs: Any) -> list[Any]:
    """The variables' values, once the op has run."""
    with tf.control_dependencies([each.variable.initializer for each in variables]):
        update = op(*args, **attrs)
    with tf.control_dependencies([update]):
        return [tf.identity(each.variable.read_value()) for each in variables]


@recipe(" ".join(OPTIMISERS), differentiable=False)
def optimiser(d: Dice, op: Builder) -> Any:
    shape, dtype = d.sizes(d.randint(1, 2), 1, 4), d.choice(WIDE)
    rows = d.sample(range(shape[0]), d.randint(0, shape[0]))
    changed = [len(rows), *shape[1:]] if "Sparse" in op.name else shape
    variables, arguments = [], {}
    for name, parameter in inspect.signature(getattr(tf.raw_ops, op.name)).parameters.items():
        if name in SLOTS:
            low = 0 if name == "mg" else -1 if name in ("var", "m", "linear") else 1.5
            variables.append(Variable(op, d.between(low, low + 1.2, shape, dtype)))
            arguments[name] = variables[-1].handle
        elif name in ("grad", "delta"):
            arguments[name] = d.tensor(changed, dtype)
        elif name == "indices":
            arguments[name] = array(rows, d.choice(INDICES))
        elif name == "global_step":
            arguments[name] = array(3, tf.int64)
        elif name == "lr_power":
            arguments[name] = array(d.one(-0.5, -0.3), dtype)
        elif isinstance(parameter.default, bool):
            arguments[name] = d.flag()
        elif name != "name":
            arguments[name] = d.between(0.1, 0.9, [], dtype)
    return after(variables, op, **arguments)


def in_both_kinds(prefix: str, operations: str) -> str:
    return " ".join(k + prefix + o for k in ("", "Resource") for o in operations.split())


@recipe(in_both_kinds("Scatter", "Update Add Sub Mul Div Max Min"), differentiable=False)
def scatter(d: Dice, op: Builder) -> Any:
    x = d.any(WIDE + INDICES, 1)
    rows = array(d.sample(range(len(x)), d.randint(0, len(x))), d.choice(INDICES))
    updates = d.between(1, 4, d.one([], [len(rows), *x.shape[1:]]), tf.as_dtype(x.dtype))
    variable = Variable(op, x)
    return after([variable], op, variable.handle, rows, updates)


@recipe(in_both_kinds("ScatterNd", "Update Add Sub Max Min"), differentiable=False)
def scatter_cells(d: Dice, op: Builder) -> Any:
    x = d.any(WIDE + INDICES, 1)
    variable = Variable(op, x)
    return after([variable], op, variable.handle, *d.cells(x))


@recipe(in_both_kinds("", "StridedSliceAssign"), differentiable=False)
def assign_slice(d: Dice, op: Builder) -> Any:
    x, step = d.any(WIDE + INDICES, 1), d.one(1, 2, -1)
    variable, zero = Variable(op, x), array([0])
    return after(
        [variable], op, variable.handle, zero, zero, array([step]), d.like(x[::step]), 1, 1
    )


@recipe("HashTableV2 MutableHashTableV2 MutableHashTableOfTensorsV2", differentiable=False)
def table(d: Dice, op: Builder) -> Any:
    key_type, value_type = d.choice([tf.string, *INDICES]), d.choice([tf.string, *INDICES, *WIDE])
    keys, row = np.unique(d.tensor([d.size(9)], key_type)), [2] if "Tensors" in op.name else []
    attrs = {"value_shape": row} if row else {}
    handle = op(key_dtype=key_type, value_dtype=value_type, **attrs)
    values = op.input(d.tensor([len(keys), *row], value_type))
    filled = tf.raw_ops.LookupTableImportV2(table_handle=handle, keys=op.input(keys), values=values)
    if "Mutable" in op.name:
        with tf.control_dependencies([filled]):
            filled = tf.raw_ops.LookupTableRemoveV2(table_handle=handle, keys=op.input(keys[:1]))
    with tf.control_dependencies([filled]):
        sought, default = op.input(d.like(keys, d.shape())), op.input(d.tensor(row, value_type))
        found = tf.raw_ops.LookupTableFindV2(
            table_handle=handle, keys=sought, default_value=default
        )
        return found, tf.raw_ops.LookupTableSizeV2(table_handle=handle)


def seed(d: Dice, op: Builder) -> list[Any]:
    given = d.between(-99, 99, [2], d.choice(INDICES))
    if "key" not in inspect.signature(getattr(tf.raw_ops, op.name)).parameters:
        return [given]
    return [*tf.raw_ops.StatelessRandomGetKeyCounter(seed=op.input(given)), array(d.one(1, 3))]


def in_both_versions(names: str) -> str:
    return " ".join(f"Stateless{name}{v}" for name in names.split() for v in ("", "V2"))


@recipe(in_both_versions("RandomUniform RandomNormal TruncatedNormal"), differentiable=False)
def random_floats(d: Dice, op: Builder) -> Any:
    return op(array([d.size(40), d.size()]), *seed(d, op), dtype=d.choice(FLOATS))


@recipe(in_both_versions("RandomUniformInt RandomUniformFullInt"))
def random_integers(d: Dice, op: Builder) -> Any:
    dtype = d.choice(INDICES)
    if "Full" in op.name:
        return op(array(d.shape()), *seed(d, op), dtype=d.one(dtype, tf.uint32, tf.uint64))
    return op(array(d.shape()), *seed(d, op), array(-5, dtype), array(d.size(1000), dtype))


@recipe(
    "StatelessRandomGammaV2 StatelessRandomGammaV3 StatelessRandomPoisson", differentiable=False
)
def with_parameters(d: Dice, op: Builder) -> Any:
    parameters = d.between(0.1, d.one(2, 40), d.sizes(d.randint(0, 2), 1, 3), d.choice(WIDE))
    dtype = [d.choice(WIDE + INDICES)] if "Poisson" in op.name else []
    return op(array([d.size(), *parameters.shape]), *seed(d, op), parameters, *dtype)


@recipe("StatelessMultinomial", differentiable=False)
def multinomial(d: Dice, op: Builder) -> Any:
    return op(d.any(WIDE, 2, 2), array(d.size(9)), *seed(d, op), d.choice(INDICES))


@recipe("StatelessShuffle", differentiable=False)
def shuffle(d: Dice, op: Builder) -> Any:
    return op(d.tensor([d.size(12), *d.shape(0, 1)]), *seed(d, op))

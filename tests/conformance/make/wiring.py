"""Wires GraphDefs by hand, a node at a time, and keeps the list of cases."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from numpy.typing import ArrayLike
from tensorflow.core.framework.function_pb2 import FunctionDefLibrary
from tensorflow.core.framework.tensor_pb2 import TensorProto
from tensorflow.python.framework import op_def_library, op_def_registry

BOOL, I32, F32, RESOURCE = tf.bool, tf.int32, tf.float32, tf.resource
LOWER = {"_lower_using_switch_merge": True}


def tensor(value: ArrayLike) -> np.ndarray:
    """Converts Python floats to float32 and Python ints to int32; NumPy values stay as they are."""
    array = np.asarray(value)
    if isinstance(value, (np.ndarray, np.generic)):
        return array
    return array.astype({"f": np.float32, "i": np.int32, "b": bool}[array.dtype.kind])


def endpoint(name: str) -> str:
    return name if ":" in name else name + ":0"


class Nodes:
    """Appends NodeDefs, inferring their type and length attrs from their inputs."""

    def __init__(self, node_defs: Any) -> None:
        self.node_defs = node_defs
        self.types = {}

    def add(self, name: str, op: str, inputs: str = "", **attrs: Any) -> None:
        """Adds a node; `inputs` is separated by spaces. Attrs with defaults are left out."""
        node = self.node_defs.add(name=name, op=op, input=inputs.split())
        op_def = op_def_registry.get(op)
        types = [self.types.get(endpoint(i)) for i in node.input if i[0] != "^"]
        spare = len(types) - len(op_def.input_arg) + 1  # The length of the list argument, if any.
        for arg in op_def.input_arg:
            count = spare if arg.number_attr or arg.type_list_attr else 1
            taken, types = types[:count], types[count:]
            if arg.number_attr:
                attrs.setdefault(arg.number_attr, count)
            if arg.type_list_attr:
                attrs.setdefault(arg.type_list_attr, taken)
            if arg.type_attr:
                attrs.setdefault(arg.type_attr, taken[0])
        kinds = {attr.name: attr.type for attr in op_def.attr}
        for key, value in attrs.items():
            node.attr[key].CopyFrom(
                op_def_library.value_to_attr_value(value, kinds.get(key, "bool"), key)
            )
        port = 0
        for arg in op_def.output_arg:
            dtype = arg.type or attrs.get(arg.type_attr, I32)  # Shape's out_type defaults to int32.
            listed = attrs.get(arg.type_list_attr, [dtype] * attrs.get(arg.number_attr, 1))
            for index, each in enumerate(listed):
                self.types[f"{name}:{port}"] = self.types[f"{name}:{arg.name}:{index}"] = each
                port += 1

    def const(self, after: str = "", **values: ArrayLike | TensorProto) -> None:
        """Adds constants, given as values or TensorProtos, with the control inputs `after`."""
        for name, value in values.items():
            if not isinstance(value, TensorProto):
                value = tf.make_tensor_proto(tensor(value))
            self.add(name, "Const", after, dtype=tf.as_dtype(value.dtype), value=value)


class Function(Nodes):
    def __init__(self, library: FunctionDefLibrary, name: str, args: dict[str, tf.DType]) -> None:
        self.proto = library.function.add(signature={"name": name})
        super().__init__(self.proto.node_def)
        for arg, dtype in args.items():
            self.proto.signature.input_arg.add(name=arg, type=dtype.as_datatype_enum)
            self.types[endpoint(arg)] = dtype

    def returns(self, results: str, control: str = "") -> str:
        for index, result in enumerate(results.split()):
            dtype = tf.as_dtype(self.types[endpoint(result)]).as_datatype_enum
            self.proto.signature.output_arg.add(name=f"out{index}", type=dtype)
            self.proto.ret[f"out{index}"] = result
        for name in control.split():
            self.proto.signature.control_output.append(name)
            self.proto.control_ret[name] = name
        self.proto.signature.is_stateful = any(
            op_def_registry.get(node.op).is_stateful for node in self.node_defs
        )
        return self.proto.signature.name


class Graph(Nodes):
    def __init__(self) -> None:
        self.proto = tf.GraphDef(versions={"producer": tf.GRAPH_DEF_VERSION})
        super().__init__(self.proto.node)
        self.init = []
        self.runs = []

    def placeholders(self, **dtypes: tf.DType) -> None:
        for name, dtype in dtypes.items():
            self.add(name, "Placeholder", dtype=dtype)

    def function(self, name: str, **args: tf.DType) -> Function:
        return Function(self.proto.library, name, args)

    def constant_function(self, name: str, value: ArrayLike) -> str:
        function = self.function(name)
        function.const(value=value)
        return function.returns("value:output:0")

    def variable(self, name: str, value: ArrayLike, resource: bool) -> None:
        self.const(**{f"{name}/initial": value})
        attrs = {"dtype": self.types[f"{name}/initial:0"], "shape": np.shape(value)}
        self.add(name, "VarHandleOp" if resource else "VariableV2", shared_name=name, **attrs)
        assign = "AssignVariableOp" if resource else "Assign"
        self.add(f"{name}/init", assign, f"{name} {name}/initial")
        self.init.append(f"{name}/init")

    def pivots(self) -> None:
        """Adds the placeholder `p` and the nodes `no` and `yes`, of which p makes one live."""
        self.placeholders(p=BOOL)
        self.add("p_switch", "Switch", "p p")
        self.add("no", "Identity", "p_switch:0")
        self.add("yes", "Identity", "p_switch:1")

    def enter(self, frame: str, source: str, op: str = "Enter", **attrs: Any) -> None:
        """Adds the loop constant FRAME/SOURCE."""
        self.add(f"{frame}/{source}", op, source, frame_name=frame, is_constant=True, **attrs)

    def carry(
        self, frame: str, var: str, start: str, update: str, ref: str = "", **attrs: Any
    ) -> None:
        """Adds a loop variable: FRAME/VAR in the body and FRAME/VAR_exit after the loop."""
        name = f"{frame}/{var}"
        dtype = self.types[endpoint(start)]
        self.add(f"{name}_enter", ref + "Enter", start, frame_name=frame, **attrs)
        self.add(f"{name}_merge", ref + "Merge", f"{name}_enter {name}_next")
        self.add(f"{name}_switch", ref + "Switch", f"{name}_merge {frame}/cond")
        self.add(name, ref + "Identity", f"{name}_switch:1")
        self.add(f"{name}_next", ref + "NextIteration", update, T=dtype)
        self.add(f"{name}_exit", ref + "Exit", f"{name}_switch:0")

    def loop(self, frame: str, start: str, limit: str, after: str = "", **attrs: Any) -> None:
        """Adds a loop that counts FRAME/i from `start` to `limit`, stepping after `after`."""
        self.enter(frame, limit, **attrs)
        self.carry(frame, "i", start, f"{frame}/step", **attrs)
        self.add(f"{frame}/less", "Less", f"{frame}/i_merge {frame}/{limit}")
        self.add(f"{frame}/cond", "LoopCond", f"{frame}/less")
        self.const(f"^{frame}/i", **{f"{frame}/one": 1})
        self.add(f"{frame}/step", "AddV2", f"{frame}/i {frame}/one {after}")

    def simple_loop(self, **kwargs: Any) -> None:
        """Adds the loop `f`, which counts from the constant `zero` to the placeholder `n`."""
        self.placeholders(n=I32)
        self.const(zero=0)
        self.loop("f", "zero", "n", **kwargs)

    def run(self, fetch: str, **feeds: ArrayLike) -> None:
        self.fail(fetch, "", "returns", **feeds)

    def fail(self, fetch: str, blame: str, tensorflow: str = "raises", **feeds: ArrayLike) -> None:
        """Adds a run that must fail, naming a node in `blame`; `tensorflow` is what TF may do."""
        feeds = {name: tensor(value) for name, value in feeds.items()}
        self.runs.append((feeds, fetch.split(), blame.split(), tensorflow))


Case = Callable[[Graph], None]
CASES: list[Case] = []


def case(build: Case) -> Case:
    """Registers a case, named after the function and described by its docstring."""
    CASES.append(build)
    return build

"""TensorArray, Stack, TensorList and Optional."""

from typing import Any

from wiring import F32, I32, Graph, case


def tensor_array(g: Graph, name: str, size: str, **attrs: Any) -> None:
    """Adds a float TensorArray, and NAME/write, which writes the constant `x` at index `one`."""
    g.add(name, "TensorArrayV3", size, dtype=F32, **attrs)
    g.add(f"{name}/write", "TensorArrayWriteV3", f"{name} one x {name}:1")


@case
def tensor_array_reads(g: Graph) -> None:
    """A read clears its element by default; unwritten elements are zeros if the shape is known."""
    g.const(zero=0, one=1, two=2, x=[1.0, 2.0])
    arrays = {
        "plain": {},
        "kept": {"clear_after_read": False},
        "shaped": {"element_shape": [2]},
        "same": {"identical_element_shapes": True},
    }
    for name, attrs in arrays.items():
        tensor_array(g, name, "two", **attrs)
        for read, index, after in (
            ("read", "one", ""),
            ("again", "one", f"^{name}/read"),
            ("unwritten", "zero", ""),
        ):
            g.add(
                f"{name}/{read}",
                "TensorArrayReadV3",
                f"{name} {index} {name}/write {after}",
                dtype=F32,
            )
    g.run("plain/read kept/again shaped/unwritten same/unwritten")
    g.fail("plain/again", "plain/again")
    g.fail("plain/unwritten", "plain/unwritten")


@case
def tensor_array_writes(g: Graph) -> None:
    """An element is written once, and only a dynamic_size array grows."""
    g.placeholders(k=I32)
    g.const(one=1, two=2, x=[1.0, 2.0])
    for name, dynamic in (("fixed", False), ("growing", True)):
        tensor_array(g, name, "two", dynamic_size=dynamic, element_shape=[2])
        g.add(f"{name}/more", "TensorArrayWriteV3", f"{name} k x {name}/write")
        g.add(f"{name}/size", "TensorArraySizeV3", f"{name} {name}/more")
    g.const(indices=[3, 2, 1])
    g.add("gather", "TensorArrayGatherV3", "growing indices growing/more", dtype=F32)
    g.run("fixed/size growing/size", k=0)
    g.run("growing/size gather", k=3)
    g.fail("fixed/size", "fixed/more", k=2)
    g.fail("growing/size", "growing/more", k=1)


@case
def tensor_array_gradient(g: Graph) -> None:
    """Gradient arrays are shared by source, add up their writes and read as zeros elsewhere."""
    g.const(zero=0, one=1, two=2, x=[1.0, 2.0], y=[10.0, 20.0, 30.0])
    tensor_array(g, "array", "two")
    g.add("full", "TensorArrayWriteV3", "array zero y array/write")
    for name, source in (("a", "first"), ("b", "first"), ("c", "second")):
        g.add(name, "TensorArrayGradV3", "array full", source=source)
        g.add(f"{name}/write", "TensorArrayWriteV3", f"{name} one x {name}:1")
    g.add("flow", "AddN", "a/write b/write c/write")
    g.add("summed", "TensorArrayReadV3", "a one flow", dtype=F32)
    g.add("apart", "TensorArrayReadV3", "c one flow", dtype=F32)
    g.add("zeros", "TensorArrayReadV3", "a zero flow", dtype=F32)
    g.run("summed apart zeros")


@case
def stack_order(g: Graph) -> None:
    """A stack pops its newest element; exceeding max_size or popping when empty is an error."""
    g.placeholders(size=I32)
    g.const(a=1.0, b=[2.0, 3.0])
    g.add("stack", "StackV2", "size", elem_type=F32)
    g.add("push1", "StackPushV2", "stack a")
    g.add("push2", "StackPushV2", "stack b ^push1")
    for name, after in (("pop1", "push2"), ("pop2", "pop1"), ("pop3", "pop2")):
        g.add(name, "StackPopV2", f"stack ^{after}", elem_type=F32)
    g.run("push1 pop1 pop2", size=-1)
    g.run("pop2", size=2)
    g.fail("pop1", "push2", size=1)
    g.fail("pop3", "pop3", size=-1)


@case
def list_push_and_pop(g: Graph) -> None:
    """Lists are values: two pushes onto one list do not see each other."""
    g.placeholders(capacity=I32)
    g.const(unknown=-1, a=1.0, b=2.0, c=3.0)
    g.add("empty", "EmptyTensorList", "unknown capacity", element_dtype=F32)
    g.add("with_a", "TensorListPushBack", "empty a")
    for name in "bc":
        g.add(f"with_{name}", "TensorListPushBack", f"with_a {name}")
        g.add(f"stack_{name}", "TensorListStack", f"with_{name} unknown", element_dtype=F32)
    g.add("pop", "TensorListPopBack", "with_b unknown", element_dtype=F32)
    g.add("length", "TensorListLength", "pop")
    g.add("pop_empty", "TensorListPopBack", "empty unknown", element_dtype=F32)
    g.run("stack_b stack_c pop:1 length", capacity=-1)
    g.fail("stack_b", "with_b", capacity=1)
    g.fail("pop_empty:1", "pop_empty", capacity=-1)


@case
def list_unset_elements(g: Graph) -> None:
    """An unset element reads as zeros, shaped by the list, the reader or the other elements."""
    g.placeholders(list_shape=I32, read_shape=I32)
    g.const(zero=0, one=1, two=2, x=[1.0, 2.0])
    g.add("blank", "TensorListReserve", "list_shape two", element_dtype=F32)
    g.add("half_set", "TensorListSetItem", "blank one x")
    for name in ("blank", "half_set"):
        g.add(f"{name}/get", "TensorListGetItem", f"{name} zero read_shape", element_dtype=F32)
        g.add(f"{name}/stack", "TensorListStack", f"{name} read_shape", element_dtype=F32)
    g.run("blank/get blank/stack", list_shape=[3], read_shape=-1)
    g.run("blank/get blank/stack", list_shape=[-1, 2], read_shape=[1, -1])
    g.run("half_set/get half_set/stack", list_shape=-1, read_shape=-1)
    g.fail("blank/get", "blank/get", list_shape=[-1], read_shape=-1)
    g.fail("half_set/get", "half_set", list_shape=[3], read_shape=-1)


@case
def list_arithmetic(g: Graph) -> None:
    """AddN and ZerosLike work on each element of a list, and an unset element adds nothing."""
    g.placeholders(size=I32)
    g.const(unknown=-1, one=1, x=[1.0, 2.0], rows=[[10.0, 20.0], [30.0, 40.0]])
    g.add("full", "TensorListFromTensor", "rows unknown")
    g.add("blank", "TensorListReserve", "unknown size", element_dtype=F32)
    g.add("half", "TensorListSetItem", "blank one x")
    g.add("list_sum", "AddN", "full half half")
    g.add("zeros", "ZerosLike", "half")
    for name in ("list_sum", "zeros"):
        g.add(f"{name}/stack", "TensorListStack", f"{name} unknown", element_dtype=F32)
    g.run("list_sum/stack zeros/stack", size=2)
    g.fail("list_sum/stack", "list_sum", size=3)


@case
def optionals(g: Graph) -> None:
    """An Optional holds a tuple or nothing, and AddN and ZerosLike work on its components."""
    g.const(x=[1.0, 2.0], y=3.0)
    g.add("some", "OptionalFromValue", "x y")
    g.add("none", "OptionalNone")
    g.add("sum", "AddN", "some some")
    g.add("zeros", "ZerosLike", "some")
    g.add("nones", "AddN", "none none")
    g.add("some_plus_none", "AddN", "some none")
    for name in ("none", "sum", "zeros", "nones", "some_plus_none"):
        g.add(f"{name}/has", "OptionalHasValue", name)
        g.add(
            f"{name}/get",
            "OptionalGetValue",
            name,
            output_types=[F32, F32],
            output_shapes=[[2], []],
        )
    g.run("sum/has sum/get sum/get:1 zeros/get none/has nones/has")
    g.fail("none/get", "none/get")
    g.fail("some_plus_none/has", "some_plus_none")

"""Variables."""

from wiring import BOOL, F32, I32, LOWER, RESOURCE, Graph, case


@case
def ref_read_time(g: Graph) -> None:
    """A ref is read when its consumer runs, and reading an uninitialised one is an error."""
    g.variable("v", [1.0, 2.0], resource=False)
    g.add("before", "Neg", "v")
    g.add("bump", "AssignAdd", "v v/initial ^before")
    g.add("after", "Neg", "v ^bump")
    g.add("blank_ref", "VariableV2", dtype=F32, shape=[])
    g.add("known", "IsVariableInitialized", "blank_ref")
    g.add("use_blank", "Neg", "blank_ref")
    g.run("before after known")
    g.fail("use_blank", "use_blank blank_ref")


@case
def ref_switch_and_merge(g: Graph) -> None:
    """RefSwitch and RefMerge pass on the variable itself, so the selected one is assigned."""
    g.placeholders(p=BOOL)
    g.const(value=9)
    for name, initial in (("a", 1), ("b", 2)):
        g.variable(name, initial, resource=False)
        g.add(f"{name}_switch", "RefSwitch", f"{name} p")
        g.add(f"{name}_after", "Identity", f"{name} ^assign")
    g.add("merge", "RefMerge", "a_switch:0 b_switch:1")
    g.add("assign", "Assign", "merge value")
    g.run("a_after b_after merge:1", p=False)
    g.run("a_after b_after merge:1", p=True)


@case
def ref_in_loop(g: Graph) -> None:
    """RefEnter passes on the variable itself, as a loop constant or as a loop variable."""
    g.simple_loop(after="^f/bump_a")
    g.variable("a", 100, resource=False)
    g.variable("b", 200, resource=False)
    g.enter("f", "a", op="RefEnter")
    g.add("f/bump_a", "AssignAdd", "f/a f/i")
    g.add("a_after", "Identity", "a ^f/i_exit")
    g.carry("f", "b", "b", "f/bump_b", ref="Ref")
    g.add("f/bump_b", "AssignAdd", "f/b f/one")
    g.add("b_after", "Identity", "b ^f/b_exit")
    for n in (0, 5):
        g.run("a_after b_after", n=n)


@case
def resource_snapshots(g: Graph) -> None:
    """A later write does not change the result of a read; reading before any write is an error."""
    g.variable("v", [1.0, 2.0], resource=True)
    g.add("before", "ReadVariableOp", "v", dtype=F32)
    g.add("bump", "AssignAddVariableOp", "v before")
    g.add("kept", "Neg", "before ^bump")
    g.add("alias", "VarHandleOp", dtype=F32, shape=[2], shared_name="v")
    g.add("after", "ReadVariableOp", "alias ^bump", dtype=F32)
    g.add("blank_handle", "VarHandleOp", dtype=F32, shape=[], shared_name="blank_handle")
    g.add("known", "VarIsInitializedOp", "blank_handle")
    g.add("use_blank", "ReadVariableOp", "blank_handle", dtype=F32)
    g.run("kept after known")
    g.fail("use_blank", "use_blank blank_handle")


@case
def resource_in_loop(g: Graph) -> None:
    """Edges order the writes of a loop; an op fed by loop constants alone runs one extra time."""
    g.simple_loop(after="^f/write ^f/unguarded")
    g.variable("v", 1, resource=True)
    g.variable("count", 0, resource=True)
    g.const(unit=1)
    for name in ("v", "count", "unit"):
        g.enter("f", name)
    g.add("f/read", "ReadVariableOp", "f/v ^f/i", dtype=I32)
    g.add("f/sum", "AddN", "f/read f/read f/i")
    g.add("f/write", "AssignVariableOp", "f/v f/sum")
    g.add("f/unguarded", "AssignAddVariableOp", "f/count f/unit")
    g.add("f/done", "Exit", "f/i_switch:0 ^f/unguarded")
    g.add("v_after", "ReadVariableOp", "v ^f/done", dtype=I32)
    g.add("count_after", "ReadVariableOp", "count ^f/done", dtype=I32)
    for n in (0, 12):
        g.run("v_after count_after", n=n)


@case
def function_side_effects(g: Graph) -> None:
    """A control edge from an If waits for the control_ret nodes of the branch that it took."""
    for name, op in (("raise", "AssignAddVariableOp"), ("lower", "AssignSubVariableOp")):
        f = g.function(name, v=RESOURCE)
        f.const(amount=5)
        f.add("write", op, "v amount:output:0")
        f.returns("", control="write")
    g.placeholders(p=BOOL)
    g.variable("v", 100, resource=True)
    branches = {"then_branch": "raise", "else_branch": "lower", "Tout": []}
    g.add("first", "If", "p v", **branches)
    g.add("second", "If", "p v ^first", **branches, **LOWER)
    g.add("read", "ReadVariableOp", "v ^second", dtype=I32)
    g.run("read", p=True)
    g.run("read", p=False)

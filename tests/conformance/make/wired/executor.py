"""The executor."""

from wiring import BOOL, F32, I32, Graph, case


@case
def switch_and_merge(g: Graph) -> None:
    """Switch feeds port 1 on true, Merge reports its live input, and a dead fetch is an error."""
    g.placeholders(x=F32, p=BOOL)
    g.add("router", "Switch", "x p")
    g.add("negated", "Neg", "router:0")
    g.add("squared", "Square", "router:1")
    g.add("merge", "Merge", "negated squared")
    g.run("merge merge:1 negated", x=[2.0, 3.0], p=False)
    g.run("merge merge:1 squared", x=[2.0, 3.0], p=True)
    g.fail("negated", "negated", x=1.0, p=True)
    g.fail("merge", "router", x=1.0, p=[True])


@case
def dead_control_edges(g: Graph) -> None:
    """A control edge from a dead node kills its target; one from a live Switch never does."""
    g.pivots()
    g.const("^no", a=10)
    g.const("^yes", b=20)
    g.const("^p_switch", always=30)
    g.add("merge", "Merge", "a b")
    g.run("merge always", p=False)
    g.run("merge always", p=True)


@case
def merge_control_inputs(g: Graph) -> None:
    """Merge waits for its control inputs, but only dead data inputs make it dead."""
    g.pivots()
    g.variable("v", 1, resource=True)
    g.const("^no", a=10, other=-1)
    g.const("^yes", b=20, c=30)
    g.add("write", "AssignVariableOp", "v b")
    g.add("merge", "Merge", "a b ^write ^no")
    g.add("read", "ReadVariableOp", "v ^merge", dtype=I32)
    g.add("never", "AddV2", "a c")
    g.add("inner", "Merge", "never c ^p_switch")
    g.add("outer", "Merge", "other inner")
    g.run("merge read outer outer:1", p=False)
    g.run("merge read outer outer:1 inner:1", p=True)


@case
def control_trigger(g: Graph) -> None:
    """ControlTrigger waits for its inputs and is live even when they are dead, unlike NoOp."""
    g.pivots()
    g.add("trigger", "ControlTrigger", "^yes")
    g.add("noop", "NoOp", "^yes")
    g.const("^trigger", after_trigger=1)
    g.const("^noop", after_noop=2)
    g.run("after_trigger", p=False)
    g.run("after_trigger after_noop", p=True)
    g.fail("after_noop", "after_noop", p=False)


@case
def switch_n(g: Graph) -> None:
    """_SwitchN sends an index that is out of range, on either side, to its last port."""
    g.placeholders(x=F32, k=I32)
    g.add("switch", "_SwitchN", "x k", num_outs=3)
    g.add("merge", "Merge", "switch:0 switch:1 switch:2")
    for k in (0, 1, 2, 3, -1):
        g.run("merge merge:1", x=5.0, k=k)


@case
def loop_header_index(g: Graph) -> None:
    """A header Merge takes its Enter in iteration 0 and its NextIteration afterwards."""
    g.simple_loop()
    g.carry("f", "sum", "zero", "f/add")
    g.add("f/add", "AddV2", "f/sum f/i_merge:1")
    for n in (0, 1, 25):
        g.run("f/i_exit f/sum_exit", n=n)


@case
def loop_constants(g: Graph) -> None:
    """A loop constant reaches every iteration, even if it is ready only after another loop."""
    g.simple_loop()
    g.const(limit=200)
    g.loop("slow", "zero", "limit")
    g.add("late", "Identity", "slow/i_exit")
    g.enter("f", "late")
    g.carry("f", "sum", "zero", "f/add")
    g.add("f/add", "AddV2", "f/sum f/late")
    for n in (0, 3, 40):
        g.run("f/sum_exit", n=n)


@case
def loop_in_dead_branch(g: Graph) -> None:
    """A dead Enter alone kills its header Merge, and the dead Exit reaches the parent frame."""
    g.pivots()
    g.placeholders(n=I32)
    g.const("^yes", zero=0)
    g.const("^no", other=-1)
    g.loop("f", "zero", "n")
    g.add("trigger", "ControlTrigger", "^f/i_exit")
    g.add("merge", "Merge", "other f/i_exit ^trigger")
    g.run("merge merge:1", p=False, n=3)
    g.run("merge merge:1", p=True, n=3)


@case
def dead_exit_waits(g: Graph) -> None:
    """An Exit that is dead in every iteration yields one dead token, once its frame has ended."""
    g.simple_loop(after="^f/bump")
    g.variable("v", 0, resource=True)
    g.enter("f", "v")
    g.add("f/bump", "AssignAddVariableOp", "f/v f/one")
    g.add("f/never", "AddV2", "f/i_switch:0 f/i_switch:1")
    g.add("f/never_exit", "Exit", "f/never")
    g.add("trigger", "ControlTrigger", "^f/never_exit")
    g.add("read", "ReadVariableOp", "v ^trigger", dtype=I32)
    g.run("read", n=0)
    g.run("read", n=30)
    g.fail("f/never_exit", "f/never_exit", n=3)


@case
def dead_next_iteration(g: Graph) -> None:
    """A dead NextIteration sends nothing: its variable starves while the other ones go on."""
    g.simple_loop()
    g.carry("f", "x", "zero", "f/gate:1")
    g.add("f/first", "Less", "f/i f/one")
    g.add("f/bumped", "AddV2", "f/x f/one")
    g.add("f/gate", "Switch", "f/bumped f/first")
    g.add("either", "Merge", "f/x_exit f/i_exit")
    g.run("f/i_exit f/x_exit", n=1)
    g.run("either either:1", n=4)
    g.fail("f/x_exit", "f/x_exit f/x_merge", n=4)


@case
def frames_without_loops(g: Graph) -> None:
    """A frame needs no LoopCond and no Merge, and a header's inputs may come in either order."""
    g.placeholders(x=I32)
    g.add("a/x", "Enter", "x", frame_name="a")
    g.add("a/square", "Square", "a/x")
    g.add("a/exit", "Exit", "a/square")
    g.add("b/enter", "Enter", "x", frame_name="b")
    g.add("b/merge", "Merge", "b/next b/enter", T=I32)
    g.const("^b/merge", limit=100)
    g.add("b/less", "Less", "b/merge limit")
    g.add("b/switch", "Switch", "b/merge b/less")
    g.add("b/square", "Square", "b/switch:1")
    g.add("b/next", "NextIteration", "b/square")
    g.add("b/exit", "Exit", "b/switch:0")
    g.run("a/exit b/exit", x=2)
    g.run("a/exit b/exit", x=100)


@case
def nested_frames(g: Graph) -> None:
    """Each outer iteration has its own instance of the inner frame, whatever its parallelism."""
    g.simple_loop()
    g.const("^f/i", start=0)
    g.loop("g", "start", "f/i", parallel_iterations=1)
    g.carry("f", "sum", "zero", "g/sum_exit")
    g.carry("g", "sum", "f/sum", "g/add", parallel_iterations=1)
    g.add("g/add", "AddV2", "g/sum g/i")
    for n in (0, 1, 24):
        g.run("f/sum_exit", n=n)


@case
def feeds_and_pruning(g: Graph) -> None:
    """A feed replaces one output and cuts off its ancestors; only needed placeholders count."""
    g.placeholders(needed=F32, unused=F32)
    g.const(default=[1.0, 2.0])
    g.add("y", "PlaceholderWithDefault", "default", shape=[None])
    g.add("square", "Square", "needed")
    g.add("sum", "AddV2", "square y")
    g.run("sum", needed=3.0)
    g.run("sum y", needed=3.0, y=[5.0])
    g.run("sum square", square=7.0)
    g.fail("sum", "needed")


@case
def feed_in_branch(g: Graph) -> None:
    """A tensor fed inside a branch is live whatever the predicate says."""
    g.placeholders(x=F32, p=BOOL)
    g.add("switch", "Switch", "x p")
    g.add("inside", "Square", "switch:1")
    g.add("negated", "Neg", "inside")
    g.add("other", "Neg", "switch:0")
    g.run("negated other", x=2.0, p=False, inside=7.0)
    g.run("negated other", x=2.0, p=False, **{"switch:1": 3.0})

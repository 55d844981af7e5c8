"""Invalid graphs, and runs that break the rules of the executor."""

from wiring import BOOL, I32, Graph, case


@case
def invalid_cycle(g: Graph) -> None:
    """A cycle must pass from a NextIteration to a Merge."""
    g.const(x=1)
    g.add("cycle_merge", "Merge", "x cycle_neg")
    g.add("cycle_neg", "Neg", "cycle_merge")
    g.fail("cycle_neg", "cycle_merge cycle_neg")


@case
def invalid_edge_type(g: Graph) -> None:
    """An edge must have the type that its consumer declares."""
    g.const(x=1, y=2.0)
    g.add("bad_sum", "AddV2", "x y")
    g.fail("bad_sum", "bad_sum")


@case
def invalid_mixed_frames(g: Graph) -> None:
    """All the inputs of a node must be in one frame."""
    g.simple_loop()
    g.carry("f", "sum", "zero", "f/add")
    g.add("f/add", "AddV2", "f/sum n")
    g.fail("f/sum_exit", "f/add f/sum_merge", n=2)


@case
def invalid_exit_at_root(g: Graph) -> None:
    """An Exit must be inside a frame."""
    g.const(x=1)
    g.add("stray_exit", "Exit", "x")
    g.fail("stray_exit", "stray_exit")


@case
def invalid_next_iteration_at_root(g: Graph) -> None:
    """A NextIteration must be inside a frame, though TensorFlow treats this one as an Identity."""
    g.const(x=1)
    g.add("stray_next", "NextIteration", "x")
    g.fail("stray_next", "stray_next", tensorflow="returns")


@case
def invalid_endless_loop(g: Graph) -> None:
    """A NextIteration that depends on no Switch is never dead, and TensorFlow hangs."""
    g.simple_loop()
    g.carry("f", "x", "zero", "f/n")
    g.fail("f/x_exit", "f/x_next", tensorflow="hangs", n=2)


@case
def invalid_two_parents(g: Graph) -> None:
    """All the Enters of one frame name must be in the same parent frame."""
    g.const(x=1)
    g.add("outer_enter", "Enter", "x", frame_name="a")
    g.add("nested_enter", "Enter", "outer_enter", frame_name="b")
    g.add("nested_exit", "Exit", "nested_enter")
    g.add("outer_exit", "Exit", "nested_exit")
    g.add("direct_enter", "Enter", "x", frame_name="b")
    g.add("direct_exit", "Exit", "direct_enter")
    g.fail("outer_exit direct_exit", "nested_enter direct_enter")


@case
def invalid_parallel_iterations(g: Graph) -> None:
    """parallel_iterations must be positive; TensorFlow crashes on zero."""
    g.simple_loop(parallel_iterations=0)
    g.fail("f/i_exit", "f/i_enter f/n", tensorflow="aborts", n=3)


@case
def invalid_fetch_or_feed_in_frame(g: Graph) -> None:
    """A tensor in a frame cannot be fed or fetched; TensorFlow allows a fetch that is live once."""
    g.simple_loop()
    g.run("f/i_exit", n=3)
    g.fail("f/step", "f/step", n=3)
    g.fail("f/step", "f/step", tensorflow="returns", n=1)
    g.fail("f/i_exit", "f/one f/step", n=3, **{"f/one": 2})


@case
def invalid_two_live_inputs(g: Graph) -> None:
    """A Merge may have only one live input, though TensorFlow silently picks one of two."""
    g.const(a=1, b=2)
    g.add("both", "NoOp", "^a ^b")
    g.add("crowded_merge", "Merge", "a b ^both")
    g.fail("crowded_merge", "crowded_merge", tensorflow="returns")


@case
def invalid_exit_twice(g: Graph) -> None:
    """An Exit may be live only once in a frame; TensorFlow's result varies from run to run."""
    g.simple_loop()
    g.add("leaky_exit", "Exit", "f/i")
    g.add("negated", "Neg", "leaky_exit")
    g.fail("negated", "leaky_exit", tensorflow="returns varies raises", n=3)


@case
def invalid_branch_types(g: Graph) -> None:
    """Both branches of an If must return Tout; TensorFlow checks only the one that it takes."""
    g.placeholders(p=BOOL)
    g.add(
        "mismatched_if",
        "StatelessIf",
        "p",
        then_branch=g.constant_function("integer", 1),
        else_branch=g.constant_function("real", 1.0),
        Tout=[I32],
    )
    g.fail("mismatched_if", "mismatched_if", p=False)
    g.fail("mismatched_if", "mismatched_if", tensorflow="returns", p=True)

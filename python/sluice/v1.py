"""The v1 primitives, for wiring loops and branches by hand.

Each function adds one node. A value from outside a loop must pass through enter(), and a constant
inside one must come from constant(), so `i + 1` does not work there. The wiring is checked when a
run is planned.
"""

from sluice._core.v1 import constant, enter, exit, header, loop_cond, merge, next_iteration, switch

__all__ = ["constant", "enter", "exit", "header", "loop_cond", "merge", "next_iteration", "switch"]

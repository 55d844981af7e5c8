"""The exceptions that Sluice raises."""

from collections.abc import Sequence


class Error(Exception):
    """A bad graph, file, feed or argument, or a run that failed.

    The message says where, what was found and what to do. Each part is also an attribute:

    problem, fix: what was found, and what to do, which may be empty.
    node, op: the node at fault and its op, or None.
    tag: a (frame, iteration) for each loop that the node was in, outermost first.
    frame, iteration: those of the innermost loop, or None.
    """

    def __init__(
        self,
        message: str,
        problem: str = "",
        fix: str = "",
        node: str = "",
        op: str = "",
        tag: Sequence[tuple[str, int]] = (),
    ) -> None:
        super().__init__(message)
        self.problem = problem or message
        self.fix = fix
        self.node = node or None
        self.op = op or None
        self.tag = tuple(tag)
        self.frame = tag[-1][0] if tag else None
        self.iteration = tag[-1][1] if tag else None


class TimedOut(Error, TimeoutError):
    """A run took longer than its timeout."""


class OutOfMemory(Error, MemoryError):
    """A run or a file would have passed the memory limit."""


class Interrupted(Error):
    """SIGINT stopped a run, but the program's own handler raised nothing."""

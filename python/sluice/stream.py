"""What a Model and its Signatures share."""

from __future__ import annotations

import copy
import functools

from sluice import _core

_MOST_PLANS = 128


class Stream:
    """A session, the plans of its runs, and the variables that those runs use."""

    def __init__(self, session: _core.Session, options: _core.ExecutorOptions) -> None:
        self.session = session
        self.options = options
        self.runner = _core.Runner(session, options)
        self.plan = functools.lru_cache(_MOST_PLANS)(self.runner.plan)
        self.state = self.runner.initial_state()

    def fork(self) -> Stream:
        forked = copy.copy(self)
        forked.state = self.state.copy()
        return forked

    def reset(self) -> None:
        self.state = self.runner.initial_state()

    def serial_runner(self) -> _core.Runner:
        """One thread fires the nodes in the same order every time."""
        return _core.Runner(self.session, self.options.with_one_thread())

    def snapshot(self) -> _core.Session:
        """The session, with the values that the variables have now."""
        return self.session.with_variables(self.state)

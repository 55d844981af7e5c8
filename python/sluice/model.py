"""Model: a graph with its variables, and all that can be done with one."""

from __future__ import annotations

import functools
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, overload

from sluice import _core
from sluice._core import Comparison, Graph, Optimizer, Port, Progress, Value
from sluice.arguments import (
    Feeds,
    Form,
    Name,
    Names,
    Path,
    choice,
    executor_options,
    listed,
    strings,
)
from sluice.display import Page, draw_in_cell, recorded_page
from sluice.errors import Error
from sluice.signature import Signature
from sluice.stream import Stream
from sluice.variables import Variables

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


class Model:
    """A graph that is ready to run, with its variables and its signatures.

    A name is an input or output of the signature, or else "node" or "node:port". For a model that
    was made from a Graph, a Value or a Node will do too.

    Several threads may run a model at once, and then share its variables; see stream(). Nothing
    else changes a model: grad(), convert() and the like give a new one, which starts from the
    values that the variables have at the time.
    """

    def __init__(
        self,
        graph: Graph,
        inputs: Mapping[str, Value] | None = None,
        outputs: Mapping[str, Value] | None = None,
        *,
        threads: int = 0,
        schedule: Literal["auto", "dataflow", "sequential"] = "auto",
        calls: Literal["inline", "strict"] = "inline",
        max_memory: int = 0,
    ) -> None:
        """Takes a snapshot of a graph, and initialises its Variables.

        inputs, outputs: the signature.
        threads: the most that one run uses; by default, one for each core.
        schedule: how frames are run. Every schedule gives the same bits.
        calls: whether If, Case, While and calls are lowered to v1, or run as calls.
        max_memory: the most bytes for the tensors of runs; by default, 80% of what there is.
        """
        if not isinstance(graph, Graph):
            raise TypeError(f"Model() takes a Graph, not a {type(graph).__name__}; see load()")
        options = executor_options(threads, schedule, calls, max_memory)
        self._start(Stream(_core.Session.from_graph(graph, inputs, outputs), options))

    def _start(self, stream: Stream, title: str = "Sluice", is_frozen: bool = False) -> None:
        self._stream = stream
        self._title = title
        self._is_frozen = is_frozen  # Whether its constants were once variables.

    @classmethod
    def _of(cls, stream: Stream, title: str = "Sluice", is_frozen: bool = False) -> Model:
        model = cls.__new__(cls)
        model._start(stream, title, is_frozen)
        return model

    # Running

    @overload
    def run(
        self,
        feeds: Feeds | None,
        fetches: Name,
        targets: Names = (),
        *,
        timeout: float | None = None,
        all_or_nothing: bool = False,
        seed: int | None = None,
    ) -> NDArray[Any]: ...

    @overload
    def run(
        self,
        feeds: Feeds | None = None,
        fetches: list[Any] | tuple[Name, ...] | None = None,
        targets: Names = (),
        *,
        timeout: float | None = None,
        all_or_nothing: bool = False,
        seed: int | None = None,
    ) -> list[NDArray[Any]]: ...

    def run(
        self,
        feeds: Feeds | None = None,
        fetches: Names | None = None,
        targets: Names = (),
        *,
        timeout: float | None = None,
        all_or_nothing: bool = False,
        seed: int | None = None,
    ) -> NDArray[Any] | list[NDArray[Any]]:
        """Gives an array for each fetch, or for one that is not in a list. Ctrl-C stops it.

        feeds: numbers, strings or arrays, each converted to the type of the value that it replaces.
        fetches: by default, if there are no targets either, the model's outputs.
        targets: nodes to run for their effects.
        timeout: the seconds after which it raises TimedOut.
        all_or_nothing: whether the variables get their former values back if it fails.
        seed: makes what random ops give depend on this alone.
        """
        feeds = {} if feeds is None else feeds
        stream = self._stream
        if type(fetches) is list and type(targets) is tuple:  # The usual call, kept short.
            plan = stream.plan(tuple(feeds), tuple(fetches), targets)
            return plan.call(feeds.values(), stream.state, timeout, all_or_nothing, seed)
        plan = stream.plan(tuple(feeds), *self._wanted(fetches, targets))
        results = plan.call(feeds.values(), stream.state, timeout, all_or_nothing, seed)
        return results[0] if isinstance(fetches, Name) else results

    def _wanted(
        self, fetches: Names | None, targets: Names
    ) -> tuple[tuple[Name, ...], tuple[Name, ...]]:
        to_run = listed(targets)
        if fetches is None:
            fetches = () if to_run else self._default_outputs
        return listed(fetches), to_run

    @functools.cached_property
    def _default_outputs(self) -> list[Port]:
        return self._stream.session.default_outputs()

    def __call__(self, /, **inputs: ArrayLike) -> dict[str, NDArray[Any]]:
        """Calls the signature."""
        return self.signature.call(inputs)

    @functools.cached_property
    def signature(self) -> Signature:
        """The chosen signature. Without one, the graph's sinks and the placeholders they need."""
        return Signature(self._stream, *self._stream.session.signature())

    @functools.cached_property
    def signatures(self) -> Mapping[str, Signature]:
        """Every signature, by its key. They share the model's variables."""
        found = self._stream.session.signatures()
        return {key: Signature(self._stream, *ports) for key, ports in found.items()}

    # Variables

    @property
    def variables(self) -> Variables:
        """The values that the variables have now. They can be assigned."""
        return Variables(self._stream)

    def stream(self) -> Model:
        """The same model with variables of its own, for an independent series of runs.

        It is cheap: plans are shared, and a variable is copied only when it is written.
        """
        return Model._of(self._stream.fork(), self._title, self._is_frozen)

    __copy__ = stream

    def reset(self) -> None:
        """Restores and initialises the variables again, as when the model was opened."""
        self._stream.reset()

    # Transforms

    def grad(
        self,
        of: Name,
        wrt: Names,
        *,
        name: str = "grad",
        snapshots: int | Mapping[str, int] = 0,
        optionals: bool = True,
        ignore_missing_gradients: bool = False,
        freeze: bool = True,
    ) -> Model:
        """A model that also gives the gradient of the sum of `of` for each X in `wrt`, as "grad/X".

        name: in place of "grad". A ":" in X becomes "_".
        snapshots: the most states that a loop keeps, or each loop named; by default, every trip.
        optionals: False has an If or a Case save its values bare, as XLA needs.
        ignore_missing_gradients: whether to go without custom gradients that the file lacks.
        freeze: see convert().
        """
        for_all, by_loop = (0, snapshots) if isinstance(snapshots, Mapping) else (snapshots, {})
        options = _core.DerivativeOptions(
            name, optionals, ignore_missing_gradients, for_all, by_loop
        )
        return self._differentiate(of, wrt, options, freeze)

    def jacobian(
        self,
        of: Name,
        wrt: Names,
        *,
        name: str = "grad",
        mode: Literal["forward", "reverse"] | None = None,
        freeze: bool = True,
    ) -> Model:
        """Like grad(), but nothing is summed: "grad/X" has the axes of `of` and then those of X.

        By default the mode is the one that takes fewer passes.
        """
        chosen = None if mode is None else choice("mode", mode, _core.Mode)
        options = _core.DerivativeOptions(name, jacobian=True, mode=chosen)
        return self._differentiate(of, wrt, options, freeze)

    def jvp(self, of: Name, wrt: Names, *, name: str = "grad", freeze: bool = True) -> Model:
        """Forward mode: feed the tangent of each X as "grad/X", and fetch Y's as "grad/Y"."""
        options = _core.DerivativeOptions(name, mode=_core.Mode.forward)
        return self._differentiate(of, wrt, options, freeze)

    def _differentiate(
        self, of: Name, wrt: Names, options: _core.DerivativeOptions, freeze: bool
    ) -> Model:
        target = self._text(of)
        session, derivatives = self._stream.snapshot().differentiate(
            target, self._texts(wrt), options, freeze
        )
        for derivative in derivatives:
            if not derivative.is_connected:
                message = f"no gradient leads from {target!r} to {derivative.source!r}"
                warnings.warn(message, stacklevel=3)
        return self._derived(session, freeze)

    def convert(self, form: Form, keep: Names = (), *, freeze: bool = True) -> Model:
        """The model with its loops and branches in that form.

        keep: just what these need is kept. By default that is the whole graph or, if there are
            variables, the outputs.
        freeze: whether the variables that are only read become constants, and only the chosen
            signature is kept. Give False for a SavedModel that can still be trained.
        """
        kind = choice("form", form, _core.Form)
        converted = self._stream.snapshot().convert(kind, self._texts(keep), freeze)
        return self._derived(converted, freeze)

    def extract(
        self,
        keep: Names,
        *,
        inputs: Names = (),
        constants: Feeds | None = None,
        freeze: bool = True,
    ) -> Model:
        """The part that `keep` needs.

        inputs: values that become placeholders.
        constants: values that become these constants. Branches that they decide are folded.
        freeze: see convert().
        """
        part = self._stream.snapshot().extract(
            self._texts(keep), self._texts(inputs), list((constants or {}).items()), freeze
        )
        return self._derived(part, freeze)

    def _texts(self, names: Names) -> list[str]:
        return [self._text(name) for name in listed(names)]

    def _text(self, name: Name) -> str:
        if not isinstance(name, Name):
            raise TypeError(f"expected one name, but found {name!r}")
        return self._stream.session.name_for(name)

    def _by_text(self, feeds: Feeds | None) -> dict[str, ArrayLike]:
        return {self._text(name): value for name, value in (feeds or {}).items()}

    def _derived(self, session: _core.Session, freeze: bool) -> Model:
        is_frozen = self._is_frozen or (freeze and bool(self.variables))
        return Model._of(Stream(session, self._stream.options), self._title, is_frozen)

    # Checking and training

    def compare(
        self,
        feeds: Feeds | Sequence[Feeds] | None = None,
        fetches: Names | None = None,
        targets: Names = (),
        *,
        other: Model | None = None,
        of: Name | None = None,
        wrt: Names = (),
        rtol: float = 1e-4,
        atol: float = 1e-6,
    ) -> Comparison:
        """Runs the model in both forms, or beside another, and tells whether they agree.

        Fetches are compared, and any variable that a run changes. Neither model is changed.

        feeds: those of one trial, or a list of trials.
        of, wrt: gradients to compare too; by default, for the fed floats and trainable variables.
        rtol, atol: floats may differ by atol + rtol times their size.
        """
        trials = self._trials(feeds, fetches, targets, other, of, wrt)
        return trials.compare(_core.CompareOptions(rtol, atol, executor=self._stream.options))

    def _trials(
        self,
        feeds: Feeds | Sequence[Feeds] | None,
        fetches: Names | None,
        targets: Names,
        other: Model | None,
        of: Name | None = None,
        wrt: Names = (),
    ) -> _core.Trials:
        trials = [feeds] if isinstance(feeds, Mapping) else list(feeds or [{}])
        if any(trial.keys() != trials[0].keys() for trial in trials):
            raise Error("every trial must feed the same names")
        pairs = [[(name, trial[name]) for name in trials[0]] for trial in trials]
        second = None if other is None else other._stream.snapshot()
        wanted = self._wanted(fetches, targets)
        return _core.Trials(self._stream.snapshot(), second, pairs, *wanted, of, listed(wrt))

    def train(
        self,
        data: Feeds,
        loss: Name,
        *,
        against: Literal["values", "probabilities", "logits"] | None = None,
        feeds: Feeds | None = None,
        validation: Feeds | None = None,
        validation_feeds: Feeds | None = None,
        variables: str | Iterable[str] = (),
        targets: Names = (),
        optimizer: Optimizer | str = "adam",
        batch_size: int = 0,
        epochs: int = 1,
        steps: int = 0,
        shuffle: bool = True,
        seed: int = 0,
        snapshots: int = 0,
        ignore_missing_gradients: bool = False,
        folder: Path | None = None,
        on_step: Callable[[Progress], object] | None = None,
    ) -> Trained:
        """Fine-tunes a copy of the model, as `sluice train` does.

        data: for each input, an array with a row for each example.
        loss: the output whose mean is to be lowered.
        against: what that output holds, if it is instead to be held against data["labels"].
        feeds: what is fed whole to every batch.
        validation, validation_feeds: examples whose loss is found after each epoch.
        variables: patterns of their names, as in a shell; by default, the trainable ones.
        targets: nodes to run with each step.
        optimizer: an Optimizer, or the name of its method.
        batch_size: by default what the inputs require, or else 32.
        steps: the number in all, in place of `epochs`.
        snapshots, ignore_missing_gradients: see grad().
        folder: for checkpoints and a log. Ctrl-C then finishes the step and saves it, and the same
            call goes on from there.
        on_step: called after each step.
        """
        options = _core.TrainingOptions()
        options.output = self._text(loss)
        if against is not None:
            options.loss = choice("against", against, _core.Against)
        options.variables = strings(variables)
        options.targets = self._texts(targets)
        options.optimizer = Optimizer(optimizer) if isinstance(optimizer, str) else optimizer
        options.batch_size, options.epochs, options.steps = batch_size, epochs, steps
        options.shuffles, options.seed, options.folder = shuffle, seed, folder or ""
        options.executor = self._stream.options
        options.set_gradient(snapshots, ignore_missing_gradients)

        reports: list[Progress] = []

        def report(progress: Progress) -> None:
            reports.append(progress)
            if on_step is not None and len(reports) > 1:  # The first comes before any step.
                on_step(progress)

        fixed = self._by_text(feeds)
        held_out = (self._by_text(validation), fixed | self._by_text(validation_feeds))
        session, checkpoint = _core.train(
            self._stream.snapshot(), (self._by_text(data), fixed), held_out, options, report
        )
        return Trained(
            self._derived(session, freeze=False),
            [step.loss for step in reports[1:]],
            [step.validation_loss for step in reports if step.validation_loss is not None],
            os.fspath(checkpoint) if folder else None,
        )

    # Saving

    def save(self, path: Path, keep: Names = ()) -> None:
        """Writes a frozen GraphDef if the path ends in .pb or .pbtxt, and otherwise a SavedModel.

        Files are written all or nothing. With `keep`, just what those need is written.
        """
        suffix = os.path.splitext(path)[1]
        if suffix in (".pb", ".pbtxt"):
            self._stream.snapshot().save_graph(path, self._texts(keep))
            return
        if suffix[1:].isalpha():
            raise ValueError(
                f"no format has the suffix {suffix!r}: give .pb or .pbtxt, or end a folder with /"
            )
        if self._is_frozen:
            warnings.warn(
                "the model's variables were frozen, so the SavedModel cannot be trained; "
                "to keep them, give freeze=False to convert(), grad() or extract()",
                stacklevel=2,
            )
        self._stream.snapshot().save_model(path, self._texts(keep))

    def to_bytes(self, keep: Names = ()) -> bytes:
        """The frozen GraphDef that save() would write."""
        return self._stream.snapshot().graph_def(self._texts(keep))

    def save_checkpoint(self, prefix: Path) -> None:
        """Writes the variables as a checkpoint that TensorFlow can restore into this model."""
        self._stream.session.save_checkpoint(self._stream.state, prefix)

    # Looking

    @property
    def graph(self) -> Graph:
        """A new copy of the graph, to read or to build on. A Model of it has these variables."""
        return self._stream.session.graph(self._stream.state)

    @property
    def unsupported_ops(self) -> dict[str, int]:
        """How many nodes there are of each op that Sluice lacks. Feed over those, or avoid them."""
        return self._stream.session.unsupported_ops()

    def view(
        self,
        feeds: Feeds | None = None,
        fetches: Names | None = None,
        targets: Names = (),
        *,
        start: int | Sequence[int] = (),
        max_events: int = 50_000,
        back_from_failure: bool = False,
        check_numerics: bool = False,
        predict: bool = False,
    ) -> Page:
        """Records a run, as a page that replays it token by token. The variables are not changed.

        A run that fails still gives a page, which opens at the node that failed.

        start: the iteration at which to start recording; (2, 3) in nested loops.
        max_events: the number of firings after which the run is cut short.
        back_from_failure: whether the run goes on past that, to show the last firings if it fails.
        check_numerics: whether the run fails at its first NaN or infinity.
        predict: whether the page asks which outputs will be live before it shows them.
        """
        feeds = {} if feeds is None else feeds
        first = [start] if isinstance(start, int) else start
        options = _core.RecordOptions(
            self._title, max_events, first, back_from_failure, check_numerics, predict
        )
        plan = self._stream.serial_runner().plan(tuple(feeds), *self._wanted(fetches, targets))
        return recorded_page(plan.record(feeds.values(), self._stream.state.copy(), options))

    def view_side_by_side(
        self,
        feeds: Feeds | None = None,
        fetches: Names | None = None,
        *,
        other: Model | None = None,
    ) -> Page:
        """A page on which both forms of the model step together, or the model and another."""
        trials = self._trials(feeds, fetches, (), other)
        options = _core.CompareOptions(executor=self._stream.options)
        return recorded_page(trials.record(options, _core.RecordOptions(self._title)))

    def view_gradient(self, of: Name, wrt: Names) -> Page:
        """A page that steps through the building of a gradient, in the v1 form."""
        return Page(_core.gradient_page(self._stream.session, of, listed(wrt), self._title))

    def _repr_html_(self) -> str | None:
        return draw_in_cell(self.graph)

    def __repr__(self) -> str:
        return f"<Model {self._title!r} of {self._stream.session.node_count()} nodes>"


class Trained(NamedTuple):
    """What Model.train() gives."""

    model: Model
    losses: list[float]
    """That of each step's batch."""
    validation_losses: list[float]
    """One for each epoch."""
    checkpoint: str | None
    """The prefix of the last one, if a folder was given."""

"""Opening models, running them, calling their signatures, and their variables."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
import sluice
from support import MODELS, POWER, endless_model


class Message:
    def SerializeToString(self) -> bytes:
        return POWER.read_bytes()


@pytest.mark.parametrize(
    "source",
    [POWER, str(POWER), POWER.read_bytes(), bytearray(POWER.read_bytes()), Message()],
    ids=lambda source: type(source).__name__,
)
def test_a_model_opens_from_a_path_or_bytes_or_a_message(source: object) -> None:
    [y] = sluice.load(source).run({"x": 1.5, "n": 3}, ["out0"])
    assert (y, y.shape, y.dtype) == (3.375, (), np.float64)


def test_what_is_no_model_is_refused(tmp_path: Path) -> None:
    with pytest.raises(TypeError, match="give a path, bytes or a message"):
        sluice.load(3)
    with pytest.raises(sluice.Error, match=r"missing\.pb"):
        sluice.load(tmp_path / "missing.pb")
    with pytest.raises(sluice.Error):
        sluice.load(POWER.read_bytes()[:-9])
    with pytest.raises(ValueError, match="'auto' or 'dataflow' or 'sequential', not 'fast'"):
        sluice.load(POWER, schedule="fast")


def test_a_meta_graph_takes_the_checkpoint_beside_it_unless_told_otherwise() -> None:
    path = MODELS / "words.meta"
    assert list(sluice.load(path).variables) == ["mix", "read_out", "table"]
    assert not sluice.load(path, restore=False).variables
    assert len(sluice.load(path.read_bytes(), MODELS / "words").variables) == 3
    assert len(sluice.load(path, restore=False, init="init").variables) == 3


def test_one_name_gives_one_array_and_none_gives_the_outputs() -> None:
    model, feeds = sluice.load(MODELS / "tf2"), {"x": 1.0, "n": 2}
    assert model.run(feeds, "y") == 34
    assert model.run(feeds) == model.run(feeds, ("y",)) == model.run(feeds, iter(["y"])) == [34]


def test_signatures_are_called_with_keywords() -> None:
    model = sluice.load(MODELS / "tf2")
    assert model(n=2, x=1.0) == {"y": 34}
    assert model.signatures["add"](x=1) == {"sum": 101}
    assert sluice.load(MODELS / "tf2", signature="add")(x=2) == {"sum": 102}
    assert (model.signature.inputs["n"].dtype, model.signature.inputs["n"].shape) == (np.int32, ())
    with pytest.raises(sluice.Error, match=r"no input 'm', but only \['n', 'x'\]"):
        model(x=1.0, m=2)
    with pytest.raises(sluice.Error, match="for the input 'n'"):
        model(x=1.0)


def test_an_input_and_an_output_may_share_a_name() -> None:
    assert sluice.load(MODELS / "tf1").signatures["shift"](x=[[1, 2]])["x"].tolist() == [[11, 12]]


def test_names_can_be_given_to_a_model_without_a_signature() -> None:
    model = sluice.load(POWER, inputs={"self": "x", "timeout": "n"}, outputs={"power": "out0"})
    assert model(self=2, timeout=5) == {"power": 32}


def test_each_stream_has_variables_of_its_own() -> None:
    model = sluice.load(MODELS / "tf2", signature="add")
    model(x=1)
    first, second = model.stream(), copy.copy(model)
    assert [first(x=1)["sum"], first(x=1)["sum"], second(x=5)["sum"]] == [102, 103, 106]
    assert model.variables["total"] == 101
    first.reset()
    assert (first(x=0)["sum"], second(x=0)["sum"]) == (100, 106)


def test_a_variable_can_be_assigned_what_fits_it() -> None:
    model = sluice.load(MODELS / "tf2")
    model.variables["table"] = [1, 2, 3]
    assert model(x=0, n=2) == {"y": 3}
    with pytest.raises(sluice.Error, match=r"has the shape \[3\], but is given float32\[2\]"):
        model.variables.update({"total": 0, "table": [1, 2]})
    with pytest.raises(sluice.Error, match="did you mean 'table'"):
        model.variables["tabel"] = 0
    with pytest.raises(KeyError):
        model.variables["tabel"]
    assert model.variables["total"] == 100


def test_a_failed_run_can_leave_the_variables_as_they_were() -> None:
    graph = sluice.Graph()
    count = sluice.Variable(graph, "count", 0)
    fails = sluice.after([count.assign_add(1)], graph.constant([7]))[graph.constant(1)]
    model = sluice.Model(graph)
    for all_or_nothing, expected in [(True, 0), (False, 1)]:
        with pytest.raises(sluice.Error):
            model.run({}, fails, all_or_nothing=all_or_nothing)
        assert model.variables["count"] == expected


def test_a_seed_decides_what_random_ops_give() -> None:
    graph = sluice.Graph()
    noise = graph.add("RandomUniform", [[4]], dtype=np.float32).outputs[0]
    model = sluice.Model(graph)
    first, again, other = (model.run({}, noise, seed=seed).tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_an_error_says_in_which_node_frame_and_iteration_it_arose() -> None:
    graph = sluice.Graph()
    row = graph.constant([1, 2, 3])

    def inner(i: sluice.Value) -> sluice.Value:
        return sluice.while_loop(lambda j: row[j] < 2 + 2 * i, lambda j: j + 1, i, name="inner")

    end = sluice.while_loop(lambda i: i < 9, inner, graph.constant(0), name="outer")
    with pytest.raises(sluice.Error) as raised:
        sluice.Model(graph).run({}, end)
    for failure in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert (failure.node, failure.op) == ("outer/inner/GatherV2", "GatherV2")
        assert (failure.frame, failure.iteration) == ("outer/inner", 2)
        assert failure.tag == (("outer", 1), ("outer/inner", 2))
        assert "3" in failure.problem and failure.problem in str(failure)


def test_an_error_outside_the_graph_names_no_node() -> None:
    with pytest.raises(sluice.Error, match="did you mean 'out0'") as raised:
        sluice.load(POWER).run({}, ["outO"])
    assert (raised.value.node, raised.value.frame, raised.value.iteration) == (None, None, None)


def test_limits_raise_pythons_own_kinds_of_exception() -> None:
    with pytest.raises(TimeoutError) as raised:
        endless_model().run({"x": 0}, "y", timeout=0.01)
    assert isinstance(raised.value, sluice.TimedOut) and "timed out" in str(raised.value)
    graph = sluice.Graph()
    large = graph.add("Fill", [graph.placeholder("sizes", "int32"), 0.0]).outputs[0]
    with pytest.raises(MemoryError):
        sluice.Model(graph, max_memory=1 << 20).run({"sizes": [1 << 20]}, large)


def test_a_file_with_names_that_are_not_text_still_gives_a_message() -> None:
    with pytest.raises(sluice.Error, match=r"\\xff"):
        sluice.load(b'node { name: "a" op: "Identity" input: "\\377" }')

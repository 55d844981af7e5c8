"""Derivatives, conversions, comparisons, training and saving."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
import sluice
from support import FORMS, MODELS, POWER

AT = {"x": 1.5, "n": 3}
WORDS = MODELS / "words.meta"


def files_in(folder: Path) -> dict[Path, bytes]:
    paths = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder): path.read_bytes() for path in paths}


@pytest.mark.parametrize(
    ("path", "words", "transform"),
    [
        (POWER, "grad --of out0 --wrt x", lambda m: m.grad("out0", wrt=["x"])),
        (POWER, "grad --of out0 --wrt x --forward", lambda m: m.jvp("out0", "x")),
        (POWER, "grad --of out0 --wrt x --jacobian", lambda m: m.jacobian("out0", "x")),
        (POWER, "grad --of out0 --wrt x --snapshots 2", lambda m: m.grad("out0", "x", snapshots=2)),
        (POWER, "convert --to functional", lambda m: m.convert("functional")),
        (POWER, "extract --keep out0 --set n=2", lambda m: m.extract("out0", constants={"n": 2})),
        (MODELS / "tf2", "grad --of y --wrt table", lambda m: m.grad("y", "table")),
        (MODELS / "tf2", "convert --to v1", lambda m: m.convert("v1")),
        (MODELS / "tf1", "convert --to functional", lambda m: m.convert("functional")),
        (
            MODELS / "tf2",
            "convert --to functional --saved-model",
            lambda m: m.convert("functional", freeze=False),
        ),
        (
            MODELS / "tf2",
            "grad --of y --wrt x --saved-model",
            lambda m: m.grad("y", "x", freeze=False),
        ),
    ],
)
@pytest.mark.installed
def test_a_transform_saves_the_bytes_that_the_command_writes(
    path: Path, words: str, transform: object, tmp_path: Path
) -> None:
    name = "out" if "--saved-model" in words else "out.pb"
    ours, theirs = tmp_path / "package", tmp_path / "command"
    ours.mkdir()
    theirs.mkdir()
    transform(sluice.load(path)).save(ours / name)
    verb, *options = words.split()
    subprocess.run(["sluice", verb, path, *options, "-o", theirs / name], check=True)
    assert files_in(ours) == files_in(theirs) != {}


@pytest.mark.parametrize("form", FORMS)
def test_derivatives_of_a_power(form: str) -> None:
    model = sluice.load(POWER).convert(form)
    slopes = model.grad("out0", wrt=["x"])
    assert slopes.run(AT, ["grad/x", "out0"]) == [6.75, 3.375]
    assert slopes(**AT) == {"grad/x": 6.75, "out0": 3.375}
    assert slopes.grad("grad/x", "x", name="second").run(AT, "second/x") == 9
    assert model.jvp("out0", "x").run(AT | {"grad/x": 2}, "grad/out0") == 13.5
    assert model.jacobian("out0", "x", mode="forward").run(AT, "grad/x") == 6.75
    assert ("Switch" in slopes.graph.op_counts) == (form == "v1")


@pytest.mark.parametrize("freeze", [True, False])
def test_a_new_model_keeps_the_signatures_names_and_the_present_variables(freeze: bool) -> None:
    model = sluice.load(MODELS / "tf2")
    model.variables["table"] = [1, 2, 3]
    assert model.convert("v1", freeze=freeze)(x=1, n=2) == {"y": 7}
    assert model.grad("y", "x", freeze=freeze)(x=1, n=2) == {"y": 7, "grad/x": 4}
    assert model.extract("y", constants={"n": 1}, freeze=freeze)(x=1) == {"y": 4}
    assert ("table" in model.convert("v1", freeze=freeze).variables) != freeze


@pytest.mark.parametrize("freeze", [True, False])
def test_a_new_model_keeps_the_chosen_signature_and_what_an_initialiser_would_reset(
    freeze: bool, tmp_path: Path
) -> None:
    model = sluice.load(MODELS / "tf1", signature="shift")
    model.variables["offset"] = 1
    assert model.convert("v1", freeze=freeze)(x=[[1, 2]])["x"].tolist() == [[2, 3]]
    model.save(tmp_path / "saved")
    assert sluice.load(tmp_path / "saved").variables["offset"] == 1


def test_a_source_that_is_not_connected_gets_zeros_and_a_warning() -> None:
    model = sluice.load(b"a: float32 = Placeholder()\nb: float32 = Placeholder()\ny = Neg(a)\n")
    with pytest.warns(UserWarning, match="no gradient leads from 'y' to 'b'"):
        slopes = model.grad("y", ["a", "b"])
    assert slopes.run({"a": 1, "b": 1}, ["grad/a", "grad/b"]) == [-1, 0]


@pytest.mark.parametrize("name", ["model.pb", "model.pbtxt", "folder"])
def test_what_is_saved_opens_with_the_variables_that_it_had(name: str, tmp_path: Path) -> None:
    model = sluice.load(WORDS, outputs={"score": "score"})
    model.variables["read_out"] = np.ones((4, 1))
    model.save(tmp_path / name)
    feeds = {"words": [[1, 2, 3]]}
    assert sluice.load(tmp_path / name).run(feeds, "score") == model.run(feeds, "score")
    assert sluice.load(model.to_bytes()).run(feeds, "score") == model.run(feeds, "score")


def test_a_checkpoint_restores_what_was_saved(tmp_path: Path) -> None:
    model = sluice.load(MODELS / "tf2", signature="add")
    model(x=11)
    model.save_checkpoint(tmp_path / "later")
    assert sluice.load(MODELS / "tf2", tmp_path / "later").variables["total"] == 111


def test_saving_says_when_variables_are_lost_or_missing(tmp_path: Path) -> None:
    with pytest.warns(UserWarning, match="freeze=False"):
        sluice.load(MODELS / "tf2").convert("v1").save(tmp_path / "frozen")
    empty = sluice.load(WORDS, restore=False)
    with pytest.raises(sluice.Error, match="no variable has a value"):
        empty.save(tmp_path / "empty", "score")
    with pytest.raises(sluice.Error, match="no variable has a value"):
        empty.save_checkpoint(tmp_path / "empty")
    assert [path.name for path in tmp_path.iterdir()] == ["frozen"]


def test_both_forms_are_compared_with_their_gradients() -> None:
    comparison = sluice.load(POWER).compare(AT, "out0", of="out0")
    assert comparison and comparison.disagreement is None
    assert comparison.tensors == ["out0", "d out0 / d x"]
    assert len(comparison.columns) == 3 and "agree" in str(comparison)


def test_two_models_are_compared_in_every_trial() -> None:
    model = sluice.load(MODELS / "tf2")
    other = model.stream()
    other.variables["table"] = [10, 20, 31]
    assert model.compare([{"x": 1, "n": 0}, {"n": 1, "x": 1}], other=other)
    comparison = model.compare([{"x": 1, "n": 0}, {"n": 2, "x": 1}], other=other)
    assert not comparison and comparison.columns[1].differences == [1]
    with pytest.raises(sluice.Error, match="the same names"):
        model.compare([{"x": 1, "n": 0}, {"x": 1}])


def train(**options: object) -> sluice.Trained:
    optimizer = sluice.Optimizer(learning_rate=0.02)
    with np.load(MODELS / "train.npz") as data:
        return sluice.load(WORDS).train(data, "loss", optimizer=optimizer, epochs=3, **options)


def test_training_gives_a_better_model_and_its_losses() -> None:
    with np.load(MODELS / "test.npz") as file:
        held_out = dict(file)
    steps = []
    trained = train(validation=held_out, on_step=lambda progress: steps.append(progress.step))
    assert steps == list(range(1, 22)) and len(trained.losses) == 21
    assert trained.validation_losses == pytest.approx([0.197436, 0.094591, 0.0314886], rel=1e-5)
    assert trained.model.run(held_out, "loss") == pytest.approx(0.0314886, rel=1e-5)
    assert list(trained.model.variables) == ["mix", "read_out", "table"]


def test_interrupted_training_is_saved_and_resumes_to_the_same_bits(tmp_path: Path) -> None:
    def interrupt(progress: sluice.Progress) -> None:
        if progress.step == 9:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(folder=tmp_path, on_step=interrupt)
    resumed = train(folder=tmp_path)
    assert (len(resumed.losses), resumed.checkpoint) == (12, str(tmp_path / "model-21"))
    np.testing.assert_array_equal(resumed.model.variables["mix"], train().model.variables["mix"])


def test_a_model_without_a_loss_is_trained_against_labels() -> None:
    x = np.random.default_rng(0).normal(size=(64, 2))
    data = {"x": x, "labels": x @ [[2.0], [-3.0]]}
    optimizer = sluice.Optimizer("sgd", 0.2)
    model = sluice.load(MODELS / "keras")
    tuned = model.train(data, "output_0", against="values", optimizer=optimizer, steps=80).model
    np.testing.assert_allclose(tuned(x=[[1, 1]])["output_0"], [[-1]], atol=1e-3)
    assert model(x=[[1, 1]])["output_0"] == 2

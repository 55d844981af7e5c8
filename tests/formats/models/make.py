"""Writes the models in this folder, and the fuzzers' seeds. It needs TensorFlow 2.19."""

import shutil
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.core.config import flags

v1 = tf.compat.v1
HERE = Path(__file__).resolve().parent
SEEDS = HERE.parents[2] / "fuzz" / "seeds"


def saved_model_of_tensorflow_1(folder: Path) -> None:
    """y = tanh(x w), with a graph for training before the one for serving."""
    builder = v1.saved_model.Builder(str(folder))
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 2], name="features")
        w = v1.Variable([[1.0, 2.0], [3.0, -4.0]], name="w", use_resource=False)
        session.run(w.initializer)
        builder.add_meta_graph_and_variables(session, ["train"], strip_default_attrs=True)

        local = [v1.GraphKeys.LOCAL_VARIABLES]
        offset = v1.Variable(10.0, name="offset", collections=local, use_resource=False)
        signature = v1.saved_model.predict_signature_def
        signatures = {
            "serving_default": signature({"x": x}, {"y": tf.tanh(x @ w)}),
            "shift": signature({"x": x}, {"x": x + offset}),
        }
        builder.add_meta_graph(
            ["serve"],
            signatures,
            main_op=v1.local_variables_initializer(),
            strip_default_attrs=True,
        )
    builder.save()


class Module(tf.Module):
    def __init__(self) -> None:
        # Two variables have one name, so only their places among the objects tell them apart.
        self.scale = tf.Variable(2.0, name="twin")
        self.shift = tf.Variable(0.5, name="twin")
        self.table = tf.Variable([10.0, 20.0, 30.0], name="table")
        self.total = tf.Variable(100.0, name="total")

    @tf.function(input_signature=[tf.TensorSpec([], tf.float32), tf.TensorSpec([], tf.int32)])
    def compute(self, x: tf.Tensor, n: tf.Tensor) -> dict[str, tf.Tensor]:
        y = tf.while_loop(lambda i, _: i < n, lambda i, y: (i + 1, y * self.scale), (0, x))[1]
        return {"y": y + tf.cond(n < 3, lambda: tf.gather(self.table, n), lambda: self.shift * 1)}

    @tf.function(input_signature=[tf.TensorSpec([], tf.float32)])
    def add(self, x: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"sum": self.total.assign_add(x)}


def saved_model_of_tensorflow_2(folder: Path, later: Path) -> None:
    """Also a later checkpoint, in which every key has another path."""
    flags.config().saved_model_fingerprinting.reset(False)
    module = Module()
    tf.saved_model.save(module, folder, {"serving_default": module.compute, "add": module.add})
    module.total.assign(200.0)
    tf.train.Checkpoint(model=module).write(later)


def keras_export(folder: Path) -> None:
    """y = x w + b, as Keras 3 exports it: with each weight twice."""
    flags.config().saved_model_fingerprinting.reset(False)
    layer = tf.keras.layers.Dense(1, kernel_initializer="ones")
    tf.keras.Sequential([tf.keras.Input([2], name="x"), layer]).export(str(folder))


class Custom(tf.Module):
    def __init__(self) -> None:
        self.gain = tf.Variable(5.0, trainable=False)

    @tf.function(input_signature=[tf.TensorSpec([], tf.float32)])
    def compute(self, x: tf.Tensor) -> dict[str, tf.Tensor]:
        @tf.custom_gradient
        def negate(x: tf.Tensor) -> tuple[tf.Tensor, object]:
            factor = self.gain * x * x
            return -x, lambda dy: dy * factor

        return {"y": negate(x)}


def saved_model_with_custom_gradient(folder: Path) -> None:
    """y = -x, whose gradient is said to be 5 x^2."""
    flags.config().saved_model_fingerprinting.reset(False)
    module = Custom()
    tf.saved_model.save(module, folder, module.compute)


def loop_without_back_prop(path: Path) -> None:
    """y = x^4 times x, where the power comes from a v1 loop that passes no gradient."""
    v1.disable_control_flow_v2()
    with tf.Graph().as_default():
        x = v1.placeholder(tf.float32, [], name="x")
        loop = v1.while_loop(
            lambda i, _: i < 3, lambda i, p: (i + 1, p * x), (0, x), back_prop=False
        )
        tf.multiply(loop[1], x, name="y")
        v1.train.export_meta_graph(str(path))
    v1.enable_control_flow_v2()


def sharded_checkpoint(prefix: Path) -> None:
    """A training graph whose variables lie on two devices, some in parts, some of odd types."""
    config = v1.ConfigProto(device_count={"CPU": 2})
    with tf.Graph().as_default(), v1.Session(config=config) as session:
        parts = v1.get_variable(
            "parts",
            shape=[2, 130],
            dtype=tf.int32,
            initializer=v1.zeros_initializer(),
            partitioner=v1.fixed_size_partitioner(2, axis=1),
        )
        tf.identity(parts, name="whole")
        with tf.device("/cpu:1"):
            weight = v1.Variable(8.0, name="weight", use_resource=False)
            words = v1.Variable(["", "sluice"], name="words")
            half = v1.Variable(1.0, dtype=tf.float16, name="half", trainable=False)
        loss = tf.square(weight - v1.placeholder(tf.float32, [], name="goal"), name="loss")
        v1.train.GradientDescentOptimizer(0.25).minimize(loss, var_list=[weight], name="train")
        session.run(v1.global_variables_initializer())
        for part, value in zip(parts, np.hsplit(np.arange(260).reshape(2, 130), 2), strict=True):
            session.run(part.initializer, {part.initializer.inputs[1]: value})
        saved = {"parts": parts, "renamed": weight, "words": words, "half": half}
        saver = v1.train.Saver(saved, sharded=True)
        saver.save(session, str(prefix), write_state=False, strip_default_attrs=True)


def checkpoint_of_other_types(prefix: Path) -> None:
    """Halves in two parts, and an iterator's state, which is a variant, beside a float."""
    with tf.Graph().as_default(), v1.Session() as session:
        v1.get_variable(
            "halves",
            shape=[4],
            dtype=tf.float16,
            initializer=v1.constant_initializer(1.5),
            partitioner=v1.fixed_size_partitioner(2),
        )
        v1.Variable(2.0, name="single")
        iterator = v1.data.make_one_shot_iterator(tf.data.Dataset.range(3))
        position = tf.data.experimental.make_saveable_from_iterator(iterator)
        session.run(v1.global_variables_initializer())
        saver = v1.train.Saver([*v1.global_variables(), position])
        saver.save(session, str(prefix), write_state=False, write_meta_graph=False)


def recurrent_model_and_examples(prefix: Path) -> None:
    """The model of the guides, as TensorFlow 1 would save it. It is to give the mean of the values
    of its words. One file of examples is compressed."""
    rng = np.random.RandomState(0)
    v1.disable_control_flow_v2()
    with tf.Graph().as_default(), v1.Session() as session:
        words = v1.placeholder(tf.int32, [None, None], name="words")
        shapes = {"table": (10, 4), "mix": (4, 4), "read_out": (4, 1)}
        table, mix, read_out = (
            v1.Variable(0.3 * rng.randn(*shape), name=name, use_resource=False)
            for name, shape in shapes.items()
        )
        steps = tf.transpose(tf.gather(table, words), [1, 0, 2])
        last = tf.foldl(lambda h, x: tf.tanh(h @ mix + x), steps, tf.zeros_like(steps[0]))
        is_long = tf.greater(tf.shape(words)[1], 20, name="is_long")
        score = tf.cond(is_long, lambda: last / 2, lambda: last) @ read_out
        score = tf.squeeze(score, 1, name="score")
        error = score - v1.placeholder(tf.float64, [None], name="goal")
        v1.summary.scalar("error", tf.reduce_mean(tf.square(error), name="loss"))
        session.run(v1.global_variables_initializer())
        v1.train.Saver().save(session, str(prefix), write_state=False)
    v1.enable_control_flow_v2()
    for name, save, count in (("train", np.savez_compressed, 200), ("test", np.savez, 40)):
        words = rng.randint(0, 10, (count, 5), np.int8)
        save(prefix.parent / f"{name}.npz", words=words, goal=words.mean(1) / 10)


def fuzzing_seeds() -> None:
    for kind in ("checkpoint", "npy"):
        (SEEDS / kind).mkdir(parents=True, exist_ok=True)
    for prefix in ("sharded", "later"):
        files = [HERE / f"{prefix}.index", min(HERE.glob(f"{prefix}.data-*"))]
        (SEEDS / "checkpoint" / prefix).write_bytes(b"".join(f.read_bytes() for f in files))
    numbers = np.arange(6).reshape(1, 2, 3)
    for descr in ("<f4", ">f2", "|b1", ">U2", "|S3", ">c8"):
        np.save(
            SEEDS / "npy" / descr[1:], numbers.astype(descr, order="F" if ">" in descr else "C")
        )


def main() -> None:
    for name in ("tf1", "tf2", "custom", "keras"):
        shutil.rmtree(HERE / name, ignore_errors=True)
    saved_model_of_tensorflow_1(HERE / "tf1")
    saved_model_of_tensorflow_2(HERE / "tf2", HERE / "later")
    saved_model_with_custom_gradient(HERE / "custom")
    keras_export(HERE / "keras")
    loop_without_back_prop(HERE / "no_back_prop.meta")
    sharded_checkpoint(HERE / "sharded")
    checkpoint_of_other_types(HERE / "other_types")
    recurrent_model_and_examples(HERE / "words")
    fuzzing_seeds()


if __name__ == "__main__":
    main()

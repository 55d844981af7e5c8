"""Trains an LSTM for 100 steps of Adam, in TensorFlow and by `sluice train`, from one checkpoint.

The losses must agree, and TensorFlow must restore Sluice's result. Usage: python training.py SLUICE
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
STEPS, BATCH, LENGTH, WORDS, WIDTH = 100, 32, 50, 100, 128


def build_loss() -> Any:
    """Of a classifier in the v1 form, on reference variables."""
    rng = np.random.RandomState(0)
    shapes = {"table": (WORDS, WIDTH), "kernel": (2 * WIDTH, 4 * WIDTH), "out": (WIDTH, WORDS)}
    table, kernel, out = (
        v1.Variable(0.1 * rng.randn(*shape), dtype=tf.float32, name=name, use_resource=False)
        for name, shape in shapes.items()
    )

    def step(state: tuple[Any, Any], x: Any) -> tuple[Any, Any]:
        i, f, g, o = tf.split(tf.concat([x, state[1]], 1) @ kernel, 4, 1)
        c = tf.sigmoid(f + 1) * state[0] + tf.sigmoid(i) * tf.tanh(g)
        return c, tf.sigmoid(o) * tf.tanh(c)

    words = v1.placeholder(tf.int32, [None, LENGTH], name="words")
    steps = tf.gather(table, tf.transpose(words))
    _, last = tf.foldl(step, steps, (tf.zeros_like(steps[0]),) * 2)
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(words[:, -3], last @ out)
    return tf.reduce_mean(losses, name="loss")


def main(sluice: str, folder: Path) -> None:
    words = np.random.RandomState(1).randint(0, WORDS, (STEPS * BATCH, LENGTH), np.int32)
    np.savez_compressed(folder / "data.npz", words=words)
    v1.disable_control_flow_v2()
    with tf.Graph().as_default(), v1.Session() as session:
        loss, saver = build_loss(), v1.train.Saver()
        session.run(v1.global_variables_initializer())
        start = saver.save(session, str(folder / "start"))
        update = v1.train.AdamOptimizer(0.003).minimize(loss)
        session.run(v1.global_variables_initializer())

        began = time.perf_counter()
        theirs = [session.run([loss, update], {"words:0": b})[0] for b in np.split(words, STEPS)]
        their_seconds = time.perf_counter() - began
        their_last = session.run(loss, {"words:0": words[:BATCH]})

        command = [sluice, "train", start + ".meta", "--checkpoint", start, "--loss", "loss"]
        command += ["--data", folder / "data.npz", "--no-shuffle", "--learning-rate", "0.003"]
        began = time.perf_counter()
        subprocess.run([*command, "-o", folder / "tuned"], check=True, stdout=subprocess.DEVNULL)
        our_seconds = time.perf_counter() - began
        saver.restore(session, start)
        saver.restore(session, tf.train.latest_checkpoint(folder / "tuned"))
        our_last = session.run(loss, {"words:0": words[:BATCH]})

    ours = np.loadtxt(folder / "tuned/loss.csv", delimiter=",", skiprows=1, usecols=2)
    np.testing.assert_allclose([*ours, our_last], [*theirs, their_last], rtol=1e-3)
    print(f"the loss fell from {ours[0]:.4f} to {ours[-1]:.4f}")
    print(f"it differs from TensorFlow's by at most {np.max(np.abs(ours / theirs - 1)):.1e} of it")
    print(f"TensorFlow's steps took {their_seconds:.2f} s; the whole command {our_seconds:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))

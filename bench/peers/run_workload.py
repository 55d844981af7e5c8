"""Times one workload in one peer, and prints its median seconds.

Usage: python run_workload.py {tensorflow|tensorflow-1-thread|xla|jax|check} WORKLOAD FOLDER

TensorFlow also leaves in FOLDER the graph in both forms, its feeds and its result. The others are
held to that result, and "check" holds FOLDER/got.npy to it.
"""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import hard_workloads  # noqa: F401 (it adds to WORKLOADS)
import more_workloads  # noqa: F401 (it adds to WORKLOADS)
import numpy as np
from timing import median_seconds
from workloads import WORKLOADS, Body, Lib, Value, Workload

Run = Callable[[], Value]

# The functions that TensorFlow and JAX name alike.
ALIKE = ["equal", "sin", "tanh", "exp", "sqrt", "minimum", "maximum", "where"]
ALIKE += ["split", "stack", "pad", "transpose"]


def tensorflow_lib(tf: Lib) -> Lib:
    def repeat(n: int, step: Body, state: Value) -> Value:
        limit = n if tf.__internal__.get_enclosing_xla_context() else None
        return tf.while_loop(
            lambda i, *s: i < n,
            lambda i, *s: [i + 1, *step(i, *s)],
            [0, *state],
            maximum_iterations=limit,
        )[1:]

    def scan(step: Body, state: Value, xs: Value) -> Value:
        n = xs.shape[0]
        rows = tf.TensorArray(xs.dtype, n).unstack(xs)

        def body(i: Value, out: Value, *s: Value) -> Value:
            s, y = step(s, rows.read(i))
            return [out.write(i, y), *s]

        return repeat(n, body, [tf.TensorArray(xs.dtype, n), *state])[0].stack()

    return SimpleNamespace(
        repeat=repeat,
        scan=scan,
        sum=tf.reduce_sum,
        max=tf.reduce_max,
        log=tf.math.log,
        softmax=tf.nn.softmax,
        stop=tf.stop_gradient,
        argmax=lambda x: tf.argmax(x, output_type=tf.int32),
        to_float=lambda x: tf.cast(x, tf.float32),
        update=lambda x, i, row: tf.tensor_scatter_nd_update(x, [[i]], [row]),
        **{name: getattr(tf, name) for name in [*ALIKE, "while_loop", "cond", "sigmoid", "concat"]},
    )


def tensorflow(work: Workload, folder: Path, threads: int = 0) -> Run:
    import tensorflow as tf

    v1 = tf.compat.v1
    forms = {"functional": v1.enable_control_flow_v2, "v1": v1.disable_control_flow_v2}
    for form, choose in forms.items():
        choose()
        with tf.Graph().as_default() as graph:
            inputs = {k: v1.placeholder(v.dtype, v.shape, k) for k, v in work.feeds.items()}
            out = tf.identity(work.body(tensorflow_lib(tf), **inputs), "out")
            (folder / f"{form}.pb").write_bytes(graph.as_graph_def().SerializeToString())
    with graph.as_default():
        out = tf.gradients(out, inputs[work.wrt])[0] if work.wrt else out
    config = v1.ConfigProto(
        inter_op_parallelism_threads=threads, intra_op_parallelism_threads=threads
    )
    run = v1.Session(graph=graph, config=config).make_callable(out, list(inputs.values()))
    for name, value in work.feeds.items():
        np.save(folder / f"{name}.npy", value)
    np.save(folder / "expected.npy", run(*work.feeds.values()))
    (folder / "about.json").write_text(json.dumps({"feeds": list(work.feeds), "wrt": work.wrt}))
    return lambda: run(*work.feeds.values())


def xla(work: Workload, folder: Path) -> Run:
    import tensorflow as tf

    def program(inputs: dict[str, Value]) -> Value:
        out = work.body(tensorflow_lib(tf), **inputs)
        return tf.gradients(out, inputs[work.wrt])[0] if work.wrt else out

    run = tf.function(program, jit_compile=True, autograph=False)
    inputs = {k: tf.constant(v) for k, v in work.feeds.items()}
    return lambda: run(inputs).numpy()


def jax(work: Workload, folder: Path) -> Run:
    import jax
    import jax.numpy as jnp

    lax = jax.lax
    lib = SimpleNamespace(
        repeat=lambda n, step, state: lax.fori_loop(0, n, lambda i, s: step(i, *s), state),
        while_loop=lambda test, step, state: lax.while_loop(
            lambda s: test(*s), lambda s: step(*s), state
        ),
        scan=lambda step, state, xs: lax.scan(step, state, xs)[1],
        cond=lax.cond,
        sigmoid=jax.nn.sigmoid,
        concat=jnp.concatenate,
        softmax=jax.nn.softmax,
        stop=lax.stop_gradient,
        to_float=lambda x: x.astype(jnp.float32),
        update=lambda x, i, row: x.at[i].set(row),
        **{name: getattr(jnp, name) for name in [*ALIKE, "sum", "max", "log", "argmax"]},
    )

    def forward(inputs: dict[str, Value]) -> Value:
        return work.body(lib, **inputs)

    run = jax.jit((lambda inputs: jax.grad(forward)(inputs)[work.wrt]) if work.wrt else forward)
    inputs = {k: jnp.asarray(v) for k, v in work.feeds.items()}
    return lambda: run(inputs).block_until_ready()


def check(got: Value, folder: Path) -> None:
    want = np.load(folder / "expected.npy")
    np.testing.assert_allclose(got, want, rtol=2e-3, atol=2e-3 * np.abs(want).max())


PEERS: dict[str, Callable[[Workload, Path], Run]] = {
    "tensorflow": tensorflow,
    "tensorflow-1-thread": partial(tensorflow, threads=1),
    "xla": xla,
    "jax": jax,
}


def main(peer: str, name: str, folder: Path) -> None:
    if peer == "check":
        check(np.load(folder / "got.npy"), folder)
        return
    run = PEERS[peer](WORKLOADS[name], folder)
    check(run(), folder)
    print(median_seconds(run))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))

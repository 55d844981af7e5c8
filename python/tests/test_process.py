"""Threads, signals and the other libraries of the process."""

import ctypes
import importlib.util
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sluice
from support import ENDLESS, MODELS, POWER, in_new_python, printed_by

LIBRARIES = Path(sluice.__file__).parent.with_name("sluice.libs")

# The timer is a Python thread, so it fires only if the run has released the GIL.
CTRL_C_SOON = """
import os, signal, threading, sluice
signal.signal(signal.SIGINT, signal.default_int_handler)
def soon(delay=0.2):
    threading.Timer(delay, os.kill, [os.getpid(), signal.SIGINT]).start()
"""

HANGING = """
other = sluice.Graph()
start = other.placeholder('x', 'float64', [None])[0] * sluice.Variable(other, 'w', 1.0).read()
count = sluice.while_loop(lambda v: v >= 0, lambda v: v + 1, sluice.stop_gradient(start))
sluice.identity(start + count, 'loss')
hanging = sluice.Model(other)
"""


@pytest.mark.parametrize(
    "call",
    [
        "endless.run({'x': 0}, ['y'])",
        "sluice.Model(graph, schedule='dataflow').run({'x': 0}, ['y'])",
        "endless(x=0)",
        "endless.compare({'x': 0})",
        "hanging.train({'x': [0]}, 'loss')",
        "endless.view({'x': 0}, check_numerics=True, max_events=100)",
        "sluice.load('tests/formats/models/words.meta').train({'words': [[1]], 'goal': [0]}, 'loss', steps=10**9)",  # noqa: E501
    ],
)
def test_ctrl_c_stops_it_every_time_and_the_model_still_works(call: str) -> None:
    script = f"""
        for _ in range(2):
            try:
                soon()
                {call}
            except KeyboardInterrupt:
                print(endless.run({{'x': -1}}, 'y'))
        """
    assert printed_by(CTRL_C_SOON, ENDLESS, HANGING, script).split() == ["-1.0", "-1.0"]


def test_the_programs_own_handling_of_sigint_is_kept() -> None:
    script = """
        def attempt(handler, timeout=None):
            signal.signal(signal.SIGINT, handler)
            try:
                soon()
                endless.run({'x': 0}, ['y'], timeout=timeout)
            except sluice.Error as failure:
                print(type(failure).__name__, flush=True)

        attempt(lambda *_: print('handled'))
        attempt(signal.SIG_IGN, timeout=1)
        for thread in threading.enumerate()[1:]:
            thread.join()
        attempt(signal.SIG_DFL)
        """
    done = in_new_python(CTRL_C_SOON, ENDLESS, script)
    assert done.stdout.split() == ["handled", "Interrupted", "TimedOut"]
    assert done.returncode == -signal.SIGINT


def test_two_threads_are_in_two_runs_at_once() -> None:
    """Each run waits in a loop for a flag, which is raised only when both have started."""

    def waiting_model() -> sluice.Model:
        graph = sluice.Graph()
        started, flag = (
            sluice.Variable(graph, "started", False),
            sluice.Variable(graph, "go", False),
        )
        first = sluice.after([started.assign(True)], graph.constant(False))
        sluice.identity(sluice.while_loop(lambda go: ~go, lambda go: flag.read([go]), first), "y")
        return sluice.Model(graph, schedule="dataflow", threads=1)

    models = [waiting_model(), waiting_model()]
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(model.run, {}, "y", timeout=200) for model in models]
        while not all(model.variables["started"] for model in models):
            assert not any(run.done() for run in runs)
        for model in models:
            model.variables["go"] = True
        assert all(run.result() for run in runs)


def test_threads_can_share_a_model_and_each_have_a_stream() -> None:
    model = sluice.load(MODELS / "tf2", signature="add")
    barrier = threading.Barrier(4)

    def count(step: int) -> float:
        stream = model.stream()
        barrier.wait()
        return [stream(x=step)["sum"] for _ in range(500)][-1]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count, range(4))) == [100, 600, 1100, 1600]


def test_the_process_exits_cleanly_with_daemon_threads_at_work() -> None:
    script = """
        def run_again_and_again():
            while True:
                endless.run({'x': -1}, ['y'])
        def build_again_and_again():
            while True:
                start = sluice.Graph().constant(0)
                sluice.while_loop(lambda v: v < 1, lambda v: time.sleep(1e-4) or v, start)
        def train():
            model = sluice.load('tests/formats/models/words.meta')
            data = {'words': [[1]], 'goal': [0]}
            model.train(data, 'loss', steps=10**9, on_step=lambda _: time.sleep(1e-4))
        for work in (run_again_and_again, build_again_and_again, train):
            threading.Thread(target=work, daemon=True).start()
        threading.Thread(target=endless.run, args=({'x': 0}, ['y']), daemon=True).start()
        time.sleep(0.1)
        """
    for _ in range(5):
        done = in_new_python("import sluice, threading, time", ENDLESS, script)
        assert (done.returncode, done.stderr) == (0, "")


def test_a_forked_child_can_run_what_its_parent_has_run() -> None:
    script = """
        import os, numpy, sluice
        graph = sluice.Graph()
        x = graph.placeholder('x', 'float32')
        y = sluice.sum(x @ x)
        model, feeds = sluice.Model(graph, schedule='dataflow'), {x: numpy.ones((512, 512))}
        expected = model.run(feeds, y)
        if os.fork() == 0:
            os._exit(0 if model.run(feeds, y) == expected else 1)
        print(os.wait()[1])
        """
    assert printed_by(script) == "0"


def test_importing_needs_only_numpy_and_starts_no_thread() -> None:
    script = """
        import os, sys, numpy
        modules, threads = set(sys.modules), os.listdir('/proc/self/task')
        import sluice
        added = {name.partition('.')[0] for name in set(sys.modules) - modules}
        print(added - sys.stdlib_module_names, os.listdir('/proc/self/task') == threads)
        """
    assert printed_by(script) == "{'sluice'} True"


@pytest.mark.skipif(not LIBRARIES.exists(), reason="needs the wheel")
def test_the_wheels_libraries_have_symbols_that_no_other_copy_shares() -> None:
    module = ctypes.CDLL(sluice._core.__file__)
    for symbol in ("_ZN6google8protobuf23ShutdownProtobufLibraryEv", "_ZN3re23RE2C1EPKc"):
        assert hasattr(module, f"sluice_{symbol}") and not hasattr(module, symbol)


@pytest.mark.skipif(not importlib.util.find_spec("tensorflow"), reason="needs TensorFlow")
@pytest.mark.parametrize("imports", ["tensorflow as tf, sluice", "sluice, tensorflow as tf"])
def test_it_shares_a_process_with_tensorflow(imports: str) -> None:
    script = f"""
        import {imports}
        model = sluice.load(tf.compat.v1.GraphDef.FromString(open({str(POWER)!r}, 'rb').read()))
        slopes = tf.compat.v1.GraphDef.FromString(model.grad('out0', 'x').to_bytes())
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            tf.import_graph_def(slopes, name='')
            print(session.run('grad/x:0', {{'x:0': 1.5, 'n:0': 3}}))

        @tf.function(input_signature=[tf.TensorSpec([], tf.string, 'text')])
        def bucket(text):
            return tf.strings.to_hash_bucket_fast(tf.strings.regex_replace(text, 'a+', 'b'), 999)
        ours = sluice.load(bucket.get_concrete_function().graph.as_graph_def())
        print(ours.run({{'text': tf.constant('baaa')}}, 'Identity') == bucket('baaa').numpy())
        """
    assert printed_by(script).split() == ["6.75", "True"]

"""Runs the first run of a conformance case in TensorFlow.

Usage: python run_case.py time CASE.json FOLDER    leaves the feeds in FOLDER, as 0.npy, 1.npy and
                                                   so on, and prints the median seconds
       python run_case.py once CASE.json FOLDER    runs it once, on the feeds in FOLDER

The time is the better of TensorFlow's default and one-thread settings.
"""

import base64
import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from timing import median_seconds


def save_feeds(case_path: Path, folder: Path) -> None:
    feeds = json.loads(case_path.read_text())["runs"][0]["feeds"]
    for index, feed in enumerate(feeds.values()):
        if "file" in feed:
            value = np.load(case_path.parent / feed["file"])
        elif feed["dtype"] == "string":
            texts = [base64.b64decode(text) for text in feed.get("base64", [])]
            texts += [text.encode() for text in feed.get("values", [])]
            value = np.array(texts, np.bytes_).reshape(feed["shape"])
        else:
            value = np.array(feed["values"], feed["dtype"]).reshape(feed["shape"])
        np.save(folder / f"{index}.npy", value)


def load(case: dict[str, Any], folder: Path) -> None:
    """Puts a case's graph, and the values of its variables, into the default session."""
    import tensorflow as tf
    from google.protobuf import text_format

    v1, path = tf.compat.v1, folder / case["graph"]
    session = v1.get_default_session()
    if path.is_dir():
        from tensorflow.python.saved_model import loader_impl

        tags = loader_impl.parse_saved_model(str(path)).meta_graphs[0].meta_info_def.tags
        v1.saved_model.load(session, list(tags), str(path))
    elif path.suffix == ".meta":
        saver = v1.train.import_meta_graph(str(path), clear_devices=True)
        saver.restore(session, str(folder / case["checkpoint"]))
    elif path.suffix == ".pbtxt":
        tf.import_graph_def(text_format.Parse(path.read_text(), v1.GraphDef()), name="")
    else:
        tf.import_graph_def(v1.GraphDef.FromString(path.read_bytes()), name="")


def prepare(case_path: Path, folder: Path, threads: int) -> Callable[[], object]:
    import tensorflow as tf

    v1 = tf.compat.v1
    case: dict[str, Any] = json.loads(case_path.read_text())
    config = v1.ConfigProto(
        inter_op_parallelism_threads=threads, intra_op_parallelism_threads=threads
    )
    with tf.Graph().as_default():
        session = v1.Session(config=config)
        with session.as_default():
            load(case, case_path.parent)
    feeds, fetches = (
        [name if ":" in name else f"{name}:0" for name in case["runs"][0][key]]
        for key in ("feeds", "fetches")
    )
    run = session.make_callable(fetches, feeds)
    values = [np.load(folder / f"{index}.npy") for index in range(len(feeds))]
    return lambda: run(*values)


def main(mode: str, case_path: Path, folder: Path) -> None:
    if mode == "once":
        prepare(case_path, folder, threads=0)()
    elif mode == "time":
        save_feeds(case_path, folder)
        # TensorFlow fixes its thread pools at the first session, so each setting is a process.
        commands = [[sys.executable, "-B", __file__, n, *sys.argv[2:]] for n in ("0", "1")]
        print(min(float(subprocess.check_output(command)) for command in commands))
    else:
        print(median_seconds(prepare(case_path, folder, threads=int(mode))))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))

"""Writes what TensorFlow gives for a SavedModel, as a case for tests/conformance/check.py.

TensorFlow 1.14 needs Python 3.7, so this file and estimators.py use nothing newer.
"""

from __future__ import annotations

import base64
import json
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf


def recorded(value: Any) -> dict[str, Any]:
    value = np.array(value, dtype=object if isinstance(value, bytes) else None)
    if value.dtype != object:
        return {"dtype": value.dtype.name, "shape": value.shape, "values": value.ravel().tolist()}
    encoded = [base64.b64encode(tf.compat.as_bytes(each)).decode() for each in value.flat]
    return {"dtype": "string", "shape": value.shape, "base64": encoded}


def record(folder: Path, feeds: dict[str, Any]) -> None:
    """`feeds` go by the names of the default signature."""
    with tf.Graph().as_default(), tf.Session() as session:
        meta_graph = tf.saved_model.loader.load(session, ["serve"], str(folder))
        signature = meta_graph.signature_def["serving_default"]
        fed = {signature.inputs[name].name: value for name, value in feeds.items()}
        results = session.run({out.name: out.name for out in signature.outputs.values()}, fed)
    run = {
        "feeds": {name: recorded(value) for name, value in fed.items()},
        "fetches": {name: recorded(value) for name, value in results.items()},
    }
    case = {"about": folder.name, "form": "raw", "graph": folder.name, "runs": [run]}
    folder.with_suffix(".json").write_text(json.dumps(case))

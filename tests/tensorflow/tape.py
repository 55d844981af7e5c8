"""Raises each v1 conformance case that has derivatives, and has TensorFlow 2's tape find those.

Usage: python tape.py SLUICE CASES...
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf


def tensor(recorded: dict[str, Any]) -> Any:
    values = [float(v) if isinstance(v, str) else v for v in recorded["values"]]
    return tf.constant(np.array(values, recorded["dtype"]).reshape(recorded["shape"]))


def check(sluice: str, path: Path, case: dict[str, Any], folder: Path) -> None:
    command = [sluice, "convert", path.parent / case["graph"], "--to", "functional"]
    command += [word for node in case.get("init", []) for word in ("--init", node)]
    command += [word for name in case["runs"][0]["feeds"] for word in ("--in", f"{name}={name}")]
    command += ["--out", "loss=" + case.get("of", "loss"), "--saved-model", "-o", folder]
    subprocess.run(command, check=True)
    for run in case["runs"]:
        model = tf.saved_model.load(str(folder))
        feeds = {name: tensor(value) for name, value in run["feeds"].items()}
        known = feeds | {v.name.removesuffix(":0"): v for v in model.variables}
        sources = {name: known[name] for name in run["first"]}
        with tf.GradientTape() as tape:
            tape.watch(sources)
            loss = model.signatures["serving_default"](**feeds)["loss"]
        for name, slope in tape.gradient(loss, sources, unconnected_gradients="zero").items():
            want = tensor(run["first"][name])
            tolerance = 1e-6 if want.dtype == tf.float64 else 1e-3
            got = tf.convert_to_tensor(slope)
            np.testing.assert_allclose(got, want, tolerance, tolerance, err_msg=name)


def main(sluice: str, *folders: str) -> bool:
    results = []
    for path in sorted(path for folder in folders for path in Path(folder).glob("*.json")):
        case = json.loads(path.read_text())
        if case["form"] != "v1" or "first" not in case["runs"][0]:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            try:
                check(sluice, path, case, Path(scratch) / "model")
                results.append(True)
            except Exception as failure:
                print(f"FAIL {path.stem}: {type(failure).__name__}: {failure}"[:800], flush=True)
                results.append(False)
    print(f"{sum(results)} passed, {results.count(False)} failed")
    return bool(results) and all(results)


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))

"""Has TensorFlow 2 import and run the graphs that write_programs wrote, and checks the results."""

import argparse
import sys
from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf

# The programs' gradients pass through float32.
TOLERANCE = 1e-5

# TensorFlow can crash when it frees a graph whose import has failed.
failed_imports: list[tf.Graph] = []


def tensors_in(folder: Path, graph_def: tf.GraphDef) -> dict[str, np.ndarray]:
    """The arrays in a folder, by tensor name, for the nodes that the graph has."""
    names = {node.name for node in graph_def.node}
    return {f"{p.stem}:0": np.load(p) for p in sorted(folder.glob("*.npy")) if p.stem in names}


def imported(graph_def: tf.GraphDef) -> tf.Graph:
    with tf.Graph().as_default() as graph:
        failed_imports.append(graph)
        tf.import_graph_def(graph_def, name="")
        return failed_imports.pop()


def unoptimised() -> tf.ConfigProto:
    """Grappler is left out, so that TensorFlow runs the graph as Sluice wrote it."""
    config = tf.ConfigProto(operation_timeout_in_ms=60_000)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
    return config


def fault_in(path: Path) -> str | None:
    graph_def = tf.GraphDef.FromString(path.read_bytes())
    expected = tensors_in(path.parent / "expected", graph_def)
    if not expected:
        return "has nothing to fetch"
    try:
        graph = imported(graph_def)
    except (ValueError, tf.errors.OpError) as error:
        return f"cannot be imported: {error}"
    try:
        with tf.Session(graph=graph, config=unoptimised()) as session:
            found = session.run(list(expected), tensors_in(path.parent / "feeds", graph_def))
    except (ValueError, tf.errors.OpError) as error:
        return f"cannot be run: {getattr(error, 'message', error)}"
    for (name, value), result in zip(expected.items(), found, strict=True):
        if result.shape != value.shape or not np.allclose(result, value, TOLERANCE, TOLERANCE):
            return f"gives {name} = {result.tolist()}, not {value.tolist()}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what write_programs was given")
    parser.add_argument("--only", default="*/*.pb", help="a pattern, such as '7/v1.*.pb'")
    options = parser.parse_args()
    paths = sorted(options.folder.glob(options.only))
    failures = 0
    for path in paths:
        if fault := fault_in(path):
            failures += 1
            print(path.relative_to(options.folder), " ".join(fault.split())[:600], flush=True)
    print(f"{len(paths) - failures} of {len(paths)} graphs passed")
    return 0 if paths and not failures else 1


if __name__ == "__main__":
    sys.exit(main())

"""Prints the median seconds that ONNX Runtime takes for the first run of a conformance case.

Usage: python run_onnx.py CASE.json MODEL.onnx FOLDER

It leaves the feeds in FOLDER, as run_case.py does. The time is the better of the default and
one-thread settings.
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from run_case import save_feeds
from timing import median_seconds


def seconds(case_path: Path, model: Path, folder: Path, threads: int) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options)
    names = list(json.loads(case_path.read_text())["runs"][0]["feeds"])
    feeds = {
        feed.name: np.load(folder / f"{names.index(feed.name.removesuffix(':0'))}.npy")
        for feed in session.get_inputs()
    }
    return median_seconds(lambda: session.run(None, feeds))


if __name__ == "__main__":
    case, onnx, feeds_folder = map(Path, sys.argv[1:])
    save_feeds(case, feeds_folder)
    print(min(seconds(case, onnx, feeds_folder, threads) for threads in (0, 1)))

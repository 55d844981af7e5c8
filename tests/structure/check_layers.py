#!/usr/bin/env python3
"""Refuses an include that goes against the order of the folders, and a folder that is too full.

docs/design.md says what each folder is for.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MOST_FILES = 25

# The folders whose private headers each folder may include, besides its own.
USES = {
    "core": [],
    "kernels": ["core"],
    "control_flow": ["core"],
    "executor": ["core", "control_flow"],
    "gradients": ["core", "control_flow"],
    "formats": ["core"],
    "analysis": ["core", "control_flow", "executor", "gradients", "formats"],
    "viewer": ["core", "control_flow", "gradients", "analysis"],
    "cli": [],
    "python": [],
}

# A subfolder may include only those before it. Files directly in a folder come after them all.
ORDER = {
    "core": "support values objects graph ir ops edit",
    "kernels": "simd support math arrays nn quantization images linalg signal sparse sequences "
    "text state random",
    "control_flow": "analysis build rewrites lowering raising partition",
    "executor": "runtime baseline compiler interpreter jit transport dataflow plan",
    "gradients": "rules tape snapshots activity v1 sweep functional forward composites",
    "analysis": "training",
    "formats": "io tensors checkpoints graphs listings models",
    "viewer": "scene recording forms",
    "cli": "mpi terminal options output running verbs",
    "python": "support bindings",
}


def rank(path: Path) -> int:
    order = ORDER.get(path.parts[0], "").split()
    if len(path.parts) == 2:
        return len(order)
    if path.parts[1] not in order:
        sys.exit(f"{path}: its subfolder has no place in ORDER, in {Path(__file__).name}")
    return order.index(path.parts[1])


def wrong_includes(source: Path) -> Iterator[str]:
    folder = source.parts[0]
    for name in re.findall(r'^#include "(\w+/.+)"', (ROOT / source).read_text(), re.MULTILINE):
        header = Path(name)
        if header.parts[0] not in USES:  # The command names its own headers from its folder.
            header = folder / header
        if header.parts[0] != folder and header.parts[0] not in USES[folder]:
            yield f"{source} includes {header}, but {folder} may not use {header.parts[0]}"
        elif header.parts[0] == folder and rank(header) > rank(source):
            yield f"{source} includes {header}, which comes later in the order"


def main() -> int:
    sources = [
        path.relative_to(ROOT)
        for folder in USES
        for path in sorted((ROOT / folder).rglob("*"))
        if path.suffix in (".h", ".cpp") and "node_modules" not in path.parts
    ]
    faults = [fault for source in sources for fault in wrong_includes(source)]
    for folder, count in Counter(source.parent for source in sources).items():
        if count > MOST_FILES:
            faults.append(f"{folder} has {count} files: split it, to keep within {MOST_FILES}")
    print(*faults, sep="\n", end="\n" if faults else "")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())

"""The recorded cases, through the package. SLUICE_CASES lists more folders of them, as PATH does.

tests/conformance/README.md describes a case.
"""

import base64
import json
import os
from pathlib import Path

import numpy as np
import pytest
import sluice
from support import ROOT

TOLERANCE = {"float16": 2e-2, "float32": 1e-3, "float64": 1e-6}
FOLDERS = [ROOT / "tests/conformance/cases"]
FOLDERS += [Path(word) for word in os.environ.get("SLUICE_CASES", "").split(os.pathsep) if word]
CASES = [path for folder in FOLDERS for path in sorted(folder.rglob("*.json"))]


def array_of(tensor: dict, folder: Path) -> np.ndarray:
    if "file" in tensor:
        array = np.load(folder / tensor["file"])
        return array.astype(object) if array.dtype.kind == "S" else array
    if tensor["dtype"] != "string":
        numbers = [float(v) if isinstance(v, str) else v for v in tensor["values"]]
        return np.array(numbers, tensor["dtype"]).reshape(tensor["shape"])
    is_text = "values" in tensor
    strings = (
        map(str.encode, tensor["values"]) if is_text else map(base64.b64decode, tensor["base64"])
    )
    return np.array(list(strings), object).reshape(tensor["shape"])


def assert_as_recorded(found: np.ndarray, tensor: dict, folder: Path) -> None:
    expected = array_of(tensor, folder)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    if expected.dtype.name not in TOLERANCE:
        assert found.tolist() == expected.tolist()
        return
    tolerance = tensor.get("tolerance", TOLERANCE[expected.dtype.name])
    found, expected = found.astype(float), expected.astype(float)
    floor = 1e-3 + 0.05 * np.abs(expected[np.isfinite(expected)]).max(initial=0)
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance * floor)


@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_case_gives_its_recorded_fetches(path: Path) -> None:
    case, folder = json.loads(path.read_text()), path.parent

    def fetch(run: dict, names: list[str]) -> list[np.ndarray]:
        checkpoint = folder / case["checkpoint"] if "checkpoint" in case else None
        model = sluice.load(folder / case["graph"], checkpoint, init=case.get("init", ()))
        return model.run({name: array_of(t, folder) for name, t in run["feeds"].items()}, names)

    for run in case["runs"]:
        if "error" in run:
            with pytest.raises(sluice.Error) as raised:
                fetch(run, run["fetch"])
            assert any(word in str(raised.value) for word in run["error"])
            continue
        found = fetch(run, list(run["fetches"]))
        for array, tensor in zip(found, run["fetches"].values(), strict=True):
            assert_as_recorded(array, tensor, folder)

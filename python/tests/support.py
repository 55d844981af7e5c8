"""What the tests share."""

import subprocess
import sys
import textwrap
from pathlib import Path

import sluice

ROOT = Path(__file__).resolve().parents[2]
MODELS = ROOT / "tests/formats/models"
POWER = ROOT / "tests/conformance/cases/programs/power.v1.pb"
FORMS = ["v1", "functional"]

ENDLESS = """
graph = sluice.Graph()
x = graph.placeholder("x", "float64", ())
sluice.identity(sluice.while_loop(lambda v: v >= 0, lambda v: v + 1, x), "y")
endless = sluice.Model(graph)
"""


def endless_model() -> sluice.Model:
    """Counts up from x to y for ever, unless x is negative."""
    names = {"sluice": sluice}
    exec(ENDLESS, names)
    return names["endless"]


def passing_through(dtype: object, shape: tuple[int | None, ...] | None = None) -> sluice.Model:
    """y = x."""
    graph = sluice.Graph()
    sluice.identity(graph.placeholder("x", dtype, shape), "y")
    return sluice.Model(graph)


def in_new_python(*scripts: str, cwd: Path = ROOT) -> subprocess.CompletedProcess[str]:
    """Runs scripts, one after another, in a process that the test can afford to lose."""
    code = "\n".join(map(textwrap.dedent, scripts))
    command = [sys.executable, "-c", code]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300)


def printed_by(*scripts: str, cwd: Path = ROOT) -> str:
    done = in_new_python(*scripts, cwd=cwd)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()

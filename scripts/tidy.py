#!/usr/bin/env python3
"""Runs clang-tidy, in parallel, on the translation units that hold the given source files.

Most of clang-tidy's time goes in headers, so the build should be a unity build, which parses them
once for many sources. A unit that passed is not checked again until something that it reads
changes, in this checkout or in any other. scripts/lint is the usual way to run this.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONFIG = ROOT / ".clang-tidy"
# Earlier versions search the system's headers too, which takes several times as long.
CLANG_TIDY = "clang-tidy-22"


@dataclass(frozen=True)
class Unit:
    """An entry of compile_commands.json."""

    file: Path
    directory: Path
    command: list[str]
    sources: frozenset[Path]  # The file itself, and those that it includes if it is a unity file.


def output_of(command: list[str], directory: Path = ROOT) -> str:
    done = subprocess.run(command, cwd=directory, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        sys.exit(f"{done.stdout}{command[0]} failed")
    return done.stdout


def read_units(build: Path) -> list[Unit]:
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        text = file.read_text() if file.parent.name == "Unity" else ""
        sources = [file, *map(Path, re.findall(r'^#include "(.*)"$', text, re.MULTILINE))]
        resolved = frozenset(source.resolve() for source in sources)
        units.append(Unit(file, Path(entry["directory"]), shlex.split(entry["command"]), resolved))
    return units


def generate_sources(build: Path) -> None:
    """Makes what must exist before anything is compiled, such as protobuf's headers."""
    made = output_of(["ninja", "-t", "targets", "rule", "CUSTOM_COMMAND"], build).splitlines()
    if sources := [path for path in made if path.endswith((".h", ".inc", ".cc", ".cpp"))]:
        output_of(["ninja", *sources], build)


def tidy_command(build: Path) -> list[str]:
    """Reports on the project's own folders, which leaves out generated and system code."""
    paths = output_of(["git", "ls-files", "-z", "-co", "--exclude-standard", "*.h", "*.cpp"])
    folders = sorted({Path(path).parts[0] for path in paths.split("\0") if path})
    return [
        CLANG_TIDY,
        "--quiet",
        f"-p={build}",
        f"--config-file={CONFIG}",
        f"--header-filter=^{re.escape(str(ROOT))}/({'|'.join(folders)})/",
        "--extra-arg=-Wno-unknown-warning-option",  # The flags are GCC's.
        "--extra-arg=-Wno-ignored-optimization-argument",
        "--removed-arg=-fno-ipa-sra",
        "--extra-arg=-Wno-deprecated-declarations",  # libstdc++ 12 trips it in std::stable_sort.
    ]


def fingerprint(unit: Unit, version: str) -> str:
    """A hash of all that decides the verdict on a unit, wherever the checkout is."""
    output = unit.command.index("-o")
    command = unit.command[:output] + unit.command[output + 2 :]
    rule = output_of([*command, "-M"], unit.directory)
    inputs = [unit.directory / word for word in shlex.split(rule.replace("\\\n", " "))[1:]]
    digest = hashlib.sha256()
    contents = (path.read_bytes() for path in (CONFIG, Path(__file__), *inputs))
    for part in (version.encode(), *map(str.encode, command), *contents):
        digest.update(part.replace(bytes(ROOT), b"") + b"\0")
    return digest.hexdigest()


def passes(unit: Unit, tidy: list[str], receipt: Path) -> bool:
    """Checks a unit, unless the receipt of an earlier pass exists."""
    if receipt.exists():
        return True
    start = time.monotonic()
    done = subprocess.run([*tidy, str(unit.file)], capture_output=True, text=True, check=False)
    name = re.sub(r".*CMakeFiles/|\.dir/Unity", "", str(unit.file))
    findings = done.stdout + done.stderr if done.returncode else ""
    print(f"{findings}clang-tidy {name}: {time.monotonic() - start:.0f} s", flush=True)
    if done.returncode == 0:
        receipt.touch()
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="a configured Ninja build")
    parser.add_argument("--cache", type=Path, required=True, help="where passes are remembered")
    parser.add_argument("sources", type=Path, nargs="+")
    options = parser.parse_args()
    build: Path = options.build.resolve()
    cache: Path = options.cache
    sources = {source.resolve() for source in options.sources}

    generate_sources(build)
    units = [unit for unit in read_units(build) if unit.sources & sources]
    strays = sources.difference(*(unit.sources for unit in units))
    for stray in sorted(strays):
        print(f"{stray}: no target compiles this file, so it cannot be checked")

    # The largest go first, so that no core is left with one of them at the end.
    units.sort(key=lambda unit: -sum(source.stat().st_size for source in unit.sources))
    cache.mkdir(parents=True, exist_ok=True)
    tidy = tidy_command(build)
    version = output_of([CLANG_TIDY, "--version"])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(
            pool.map(lambda unit: passes(unit, tidy, cache / fingerprint(unit, version)), units)
        )
    return 0 if all(verdicts) and not strays else 1


if __name__ == "__main__":
    sys.exit(main())

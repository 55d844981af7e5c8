"""Runs the lessons of the course: the listings in this folder, which end with commands to try.

  course.py check SLUICE          each command prints what its lesson says
  course.py gallery SLUICE FOLDER writes the lessons' pages, and an index of them

SLUICE is the built command.
"""

import html
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

# "# $ COMMAND", and then a comment for each line that it prints.
COMMAND = re.compile(r"^# \$ (.*)\n((?:# (?!\$ ).*\n)*)", re.MULTILINE)

INDEX = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>The Sluice course</title>
<style>
  :root { color-scheme: light dark; }
  body { max-width: 46rem; margin: 3rem auto; padding: 0 1rem; font: 16px/1.5 sans-serif; }
  h2 { margin: 2rem 0 0; font-size: 1.1rem; }
  p { margin: 0.4rem 0; }
  a { margin-right: 1rem; }
</style>
<h1>The Sluice course</h1>
"""


def lessons() -> list[Path]:
    return sorted(Path(__file__).parent.glob("[0-9]*.txt"))


def run_lesson(lesson: Path, sluice: Path, folder: Path) -> Iterator[str]:
    """Types a lesson's commands in a folder, and gives what went wrong."""
    shutil.copy(lesson, folder)
    environment = {**os.environ, "PATH": f"{sluice.resolve().parent}:{os.environ['PATH']}"}
    commands = COMMAND.findall(lesson.read_text())
    if not commands:
        yield f"{lesson} has no command to try"
    for command, comments in commands:
        expected = re.sub(r"(?m)^# ", "", comments)
        done = subprocess.run(
            command, shell=True, cwd=folder, env=environment, capture_output=True, text=True
        )
        if (done.returncode, done.stdout, done.stderr) != (0, expected, ""):
            yield f"{lesson}: {command}\nshould print:\n{expected}but:\n{done.stdout}{done.stderr}"


def index_entry(lesson: Path) -> str:
    """The comment that a lesson starts with, and links to its pages and its listing."""
    text = lesson.read_text()
    title, _, about = re.sub(r"(?m)^# ?", "", text.partition("\n\n")[0]).partition("\n\n")
    files = [*re.findall(r"-o (\S+\.html)", text), lesson.name]
    links = "".join(f'<a href="{html.escape(file)}">{html.escape(file)}</a>' for file in files)
    heading = f"{int(lesson.name.partition('_')[0])}. {html.escape(title)}"
    return f"<h2>{heading}</h2>\n<p>{html.escape(about)}</p>\n<p>{links}</p>\n"


def gallery(sluice: Path, folder: Path) -> list[str]:
    folder.mkdir(parents=True, exist_ok=True)
    faults = [fault for lesson in lessons() for fault in run_lesson(lesson, sluice, folder)]
    (folder / "index.html").write_text(INDEX + "".join(map(index_entry, lessons())))
    return faults


def main(arguments: list[str]) -> list[str]:
    match arguments:
        case ["check", sluice]:
            with tempfile.TemporaryDirectory() as folder:
                return gallery(Path(sluice), Path(folder))
        case ["gallery", sluice, folder]:
            return gallery(Path(sluice), Path(folder))
        case _:
            return [str(__doc__)]


if __name__ == "__main__":
    sys.exit("\n".join(main(sys.argv[1:])) or 0)

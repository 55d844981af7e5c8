"""Runs the lessons of the course: the listings in this folder, which end with commands to try.

  course.py check SLUICE          each command prints what its lesson, or its page of the docs, says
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

EXAMPLES = Path(__file__).resolve().parent
PAGES = [EXAMPLES.parent / "docs" / name for name in ("tutorial.md", "viewer.md")]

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
    return sorted(EXAMPLES.glob("[0-9]*.txt"))


def replay(session: str, sluice: Path, folder: Path) -> Iterator[str]:
    """Types each "$ COMMAND" in a folder, and tells of any that prints other than what follows."""
    environment = {**os.environ, "PATH": f"{sluice.resolve().parent}:{os.environ['PATH']}"}
    for exchange in re.split(r"(?m)^\$ ", session)[1:]:
        command, _, expected = exchange.partition("\n")
        done = subprocess.run(
            command, shell=True, cwd=folder, env=environment, capture_output=True, text=True
        )
        printed = done.stdout + done.stderr
        if printed != expected or done.returncode != int(expected.startswith("sluice: ")):
            yield f"{command}\nshould print:\n{expected}but gave {done.returncode}:\n{printed}"


def run_lesson(lesson: Path, sluice: Path, folder: Path) -> Iterator[str]:
    shutil.copy(lesson, folder)
    session = re.sub(r"(?m)^# ", "", lesson.read_text().rpartition("\n\n")[2])
    if not session.startswith("$ "):
        yield f"{lesson} does not end with a command to try"
    yield from replay(session, sluice, folder)


def check_page(page: Path, sluice: Path, folder: Path) -> Iterator[str]:
    for kind, block in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text()):
        if kind == "console":
            yield from replay(block, sluice, folder)
        elif kind == "text" and not any(block in lesson.read_text() for lesson in lessons()):
            yield f"{page}: no lesson holds this listing:\n{block}"


def index_entry(lesson: Path) -> str:
    """The comment that a lesson starts with, and links to its pages and its listing."""
    text = lesson.read_text()
    title, _, about = re.sub(r"(?m)^# ?", "", text.partition("\n\n")[0]).partition("\n\n")
    files = [*re.findall(r"-o (\S+\.(?:html|svg))", text), lesson.name]
    links = "".join(f'<a href="{html.escape(file)}">{html.escape(file)}</a>' for file in files)
    heading = f"{int(lesson.name.partition('_')[0])}. {html.escape(title)}"
    return f"<h2>{heading}</h2>\n<p>{html.escape(about)}</p>\n<p>{links}</p>\n"


def gallery(sluice: Path, folder: Path) -> list[str]:
    folder.mkdir(parents=True, exist_ok=True)
    faults = [fault for lesson in lessons() for fault in run_lesson(lesson, sluice, folder)]
    (folder / "index.html").write_text(INDEX + "".join(map(index_entry, lessons())))
    return faults


def check(sluice: Path, folder: Path) -> list[str]:
    (folder / EXAMPLES.name).symlink_to(EXAMPLES)
    faults = [fault for page in PAGES for fault in check_page(page, sluice, folder)]
    return faults + gallery(sluice, folder)


def main(arguments: list[str]) -> list[str]:
    match arguments:
        case ["check", sluice]:
            with tempfile.TemporaryDirectory() as folder:
                return check(Path(sluice), Path(folder))
        case ["gallery", sluice, folder]:
            return gallery(Path(sluice), Path(folder))
        case _:
            return [str(__doc__)]


if __name__ == "__main__":
    sys.exit("\n".join(main(sys.argv[1:])) or 0)

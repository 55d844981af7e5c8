"""Runs the lessons of the course: the listings in this folder, which end with commands to try.

  course.py check SLUICE          each command prints what its lesson, or its page of the docs, says
  course.py gallery SLUICE FOLDER writes a static site: the lessons' pages, and an index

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
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>The Sluice course</title>
<style>
  :root { color-scheme: light dark; }
  body { max-width: 46rem; margin: 2rem auto; padding: 0 1rem; font: 16px/1.5 sans-serif; }
  h2 { margin: 2rem 0 0; font-size: 1.1rem; }
  p { margin: 0.4rem 0; }
  nav { display: flex; flex-wrap: wrap; gap: 0.5rem; }
  nav a { padding: 0.5rem 0.8rem; border: 1px solid #8886; border-radius: 0.4rem; }
</style>
<h1>The Sluice course</h1>
<p>Each page replays a dataflow graph, token by token. Step with → and ←, or with its buttons.</p>
"""

# What a link to a page says, by the first of these that the command that writes it holds.
LINK_TEXTS = {
    "--predict": "Predict, then step",
    "mistaken": "Find the first difference",
    "--view": "Both forms side by side",
    "--of": "Build the gradient",
    "--calls strict": "Step through, as one node",
    "sluice draw": "The drawing",
    "sluice view": "Step through",
}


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


def links_of(lesson: Path) -> dict[str, str]:
    """The files that the site has for a lesson, with the text of the link to each."""
    commands = re.findall(r"(?m)^# \$ (.* (\S+\.(?:html|svg)).*)", lesson.read_text())
    links = {
        file: next(text for sign, text in LINK_TEXTS.items() if sign in command)
        for command, file in commands
    }
    return {**links, lesson.name: "The listing"}


def index_entry(lesson: Path) -> str:
    """The comment that a lesson starts with, and links to its pages and its listing."""
    comment = re.sub(r"(?m)^# ?", "", lesson.read_text().partition("\n\n")[0])
    title, _, about = comment.partition("\n\n")
    links = "".join(
        f'<a href="{html.escape(file)}">{text}</a>' for file, text in links_of(lesson).items()
    )
    heading = f"{int(lesson.name.partition('_')[0])}. {html.escape(title)}"
    return f"<h2>{heading}</h2>\n<p>{html.escape(about)}</p>\n<nav>{links}</nav>\n"


def gallery(sluice: Path, site: Path) -> list[str]:
    """The lessons run elsewhere, so that the site gets only the files that its index links to."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        faults = [fault for lesson in lessons() for fault in run_lesson(lesson, sluice, folder)]
        if faults:
            return faults
        site.mkdir(parents=True, exist_ok=True)
        for lesson in lessons():
            for file in links_of(lesson):
                shutil.copy(folder / file, site)
    index = INDEX + "".join(map(index_entry, lessons()))
    (site / "index.html").write_text(index, encoding="utf-8")
    return []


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

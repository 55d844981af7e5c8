"""The viewer in a notebook, and the code that the notebooks and the docs show."""

import doctest
import re
from html.parser import HTMLParser
from pathlib import Path

import nbclient
import nbformat
import pytest
import sluice
from support import MODELS, POWER, ROOT, endless_model

AT = {"x": 1.5, "n": 3}


def elements_of(html: str) -> list[tuple[str, dict[str, str | None]]]:
    elements = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attrs: elements.append((tag, dict(attrs)))
    parser.feed(html)
    return elements


def test_a_cell_holds_the_whole_page_in_one_sandboxed_frame(tmp_path: Path) -> None:
    graph = sluice.Graph()
    text = graph.constant('"></iframe><img src=x> &amp; </script>')
    page = sluice.Model(graph).view({}, text)
    [(tag, attributes)] = elements_of(page._repr_html_())
    assert (tag, attributes["sandbox"]) == ("iframe", "allow-scripts")
    assert attributes["srcdoc"] == page.html
    assert "img" not in dict(elements_of(page.html))
    page.save(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text("utf-8") == page.html


def test_a_view_is_the_same_every_time_and_changes_no_variable() -> None:
    model = sluice.load(MODELS / "tf2", signature="add")
    assert model.view({"x": 1}).html == model.view({"x": 1}).html != model.view({"x": 2}).html
    assert model.variables["total"] == 100


def test_a_run_that_fails_or_never_ends_still_gives_a_page() -> None:
    page = sluice.load(POWER).view({"x": 1e200, "n": 3}, "out0", check_numerics=True)
    assert (page.failure.op, page.failure.iteration) == ("Mul", 1)
    page = endless_model().view({"x": 0}, "y", start=700, max_events=50)
    assert page.is_cut and page.failure is None and "703" in page.html
    with pytest.raises(sluice.Error, match="out9"):
        sluice.load(POWER).view(AT, "out9")


def test_graphs_and_models_draw_themselves_unless_they_are_too_large() -> None:
    model = sluice.load(POWER)
    for shown in (
        model,
        model.graph,
        model.view_side_by_side(AT),
        model.view_gradient("out0", "x"),
    ):
        assert "NextIteration" in shown._repr_html_()
    value = sluice.Graph().constant(1)
    for _ in range(20_001):
        value = -value
    assert value.graph._repr_html_() is None


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("python/notebooks/*.ipynb")), ids=lambda path: path.stem
)
@pytest.mark.installed
def test_a_notebook_runs_and_shows_several_viewers(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    nbclient.execute(notebook, cwd=str(path.parent), timeout=300)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("<iframe" in output.get("data", {}).get("text/html", "") for output in outputs) > 1


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_in_a_page_runs_and_prints_what_it_shows(
    page: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    for path in (POWER, *MODELS.iterdir()):
        (tmp_path / path.name).symlink_to(path)
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"^```(python|pycon)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    assert blocks
    names = {}
    for language, code in blocks:
        if language == "python":
            exec(code, names)
            continue
        session = doctest.DocTestParser().get_doctest(code, names, page, page, 0)
        assert not doctest.DocTestRunner().run(session, clear_globs=False).failed
        names = session.globs


@pytest.mark.installed
def test_everything_public_has_a_docstring_and_the_stubs_are_there() -> None:
    public = [getattr(sluice, name) for name in sluice.__all__ if name != "__version__"]
    methods = [m for name, m in vars(sluice.Model).items() if not name.startswith("_")]
    assert [thing for thing in public + methods if not thing.__doc__] == []
    package = Path(sluice.__file__).parent
    assert (package / "py.typed").exists()
    assert "def tanh(x: Value) -> Value" in (package / "_core/__init__.pyi").read_text()

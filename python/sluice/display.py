"""The viewer's pages, in files and in the cells of a notebook."""

from sluice import _core
from sluice.arguments import Path
from sluice.errors import Error

_CELL_HEIGHT = 520


class Page:
    """A self-contained web page of the viewer. As the value of a cell, it shows itself.

    html: the whole page.
    failure: the Error at which the recorded run ended, or None. The page opens there.
    is_cut: whether the run went on past the end of the recording.
    height: that of the cell, in pixels.
    """

    def __init__(self, html: str, failure: Error | None = None, is_cut: bool = False) -> None:
        self.html = html
        self.failure = failure
        self.is_cut = is_cut
        self.height = _CELL_HEIGHT

    def save(self, path: Path) -> None:
        """Writes a file that a browser can open."""
        _core.write_file(path, self.html)

    def _repr_html_(self) -> str:
        # In a frame of its own, a page shares no names, styles or keys with others in the notebook.
        source = self.html.replace("&", "&amp;").replace('"', "&quot;")
        style = f"width: 100%; height: {int(self.height)}px; border: 1px solid #8884"
        attributes = f'title="Sluice" sandbox="allow-scripts" style="{style}"'
        return f'<iframe {attributes} srcdoc="{source}"></iframe>'

    def __repr__(self) -> str:
        return f"<Page of a run that failed: {self.failure}>" if self.failure else "<Page>"


def recorded_page(recording: _core.Recording) -> Page:
    return Page(recording.html, recording.failure, recording.is_cut)


def draw_in_cell(graph: _core.Graph) -> str | None:
    """Gives None for a graph that is too large to draw. A notebook then shows its repr()."""
    try:
        return Page(graph.to_html())._repr_html_()
    except Error:
        return None

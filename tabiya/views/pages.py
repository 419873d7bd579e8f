"""Self-contained HTML pages from one template. Everything that a page is given is escaped."""

from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from tabiya.files import PathLike, write_text
from tabiya.version import __version__
from tabiya.views.boards import Diagram, definitions


def _percent(share: float | None, digits: int = 1) -> str:
    return "–" if share is None else f"{100 * share:.{digits}f}%"


def _board(diagram: Diagram, title: str = "") -> Markup:
    return Markup(diagram.svg(title=title, standalone=False))


def write_page(path: PathLike, template: Path, **context: Any) -> None:
    """Fill a template that extends ``page.html``, and write it."""
    loader = jinja2.FileSystemLoader([template.parent, Path(__file__).with_name("templates")])
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=False)
    environment.filters |= {"percent": _percent, "count": "{:,}".format, "board": _board}
    page = environment.get_template(template.name)
    write_text(path, page.render(definitions=Markup(definitions()), version=__version__, **context))

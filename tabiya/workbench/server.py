"""The web server: on loopback, and deaf to any page but its own."""

import inspect
import logging
import secrets
import socket
import typing
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import flask
from werkzeug.serving import BaseWSGIServer, make_server

import tabiya
from tabiya.workbench import playing
from tabiya.workbench.documents import ConflictError
from tabiya.workbench.state import Reply, WorkbenchState

HOST = "127.0.0.1"
MAX_REQUEST_BYTES = 3 << 20
# Flask would guess these, and on Windows from the registry, where a script is often plain text.
STATIC_TYPES = {".js": "text/javascript", ".css": "text/css"}
# The methods of the state that the page may call, each at /api/<name>.
_ACTIONS = (
    "state",
    "check",
    "edit",
    "concepts",
    "card",
    "names",
    "name",
    "games",
    "game",
    "worth",
    "suggestions",
    "graph",
    "gexf",
    "save",
)


def _has_type(value: object, kind: Any) -> bool:
    """Whether a value from a request has the type that an action's annotation gives, and a sane size."""
    if typing.get_origin(kind) is list:
        return (
            isinstance(value, list)
            and len(value) <= 2_000
            and all(_has_type(item, *typing.get_args(kind)) for item in value)
        )
    if type(value) is int:
        return kind is int and -1 <= value < 2**31
    return type(value) is kind


def make_app(workbench: WorkbenchState) -> flask.Flask:
    app = flask.Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    actions: dict[str, Callable[..., Reply]] = {name: getattr(workbench, name) for name in _ACTIONS}
    actions |= {game.__name__: partial(game, workbench) for game in (playing.reconstruct, playing.quiz)}

    @app.before_request
    def refuse_other_sites() -> None:
        """Another site's page can send requests here, and can rename its own host to this address."""
        request = flask.request
        flask.g.nonce = secrets.token_urlsafe(16)
        host, port = request.headers.get("Host", ""), request.environ["SERVER_PORT"]
        names = {f"{HOST}:{port}", f"localhost:{port}"}
        if port == "80":  # a browser leaves the default port out
            names |= {HOST, "localhost"}
        if host not in names or request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            flask.abort(403)

    @app.after_request
    def add_security_headers(response: flask.Response) -> flask.Response:
        sources = (
            f"default-src 'self'; script-src 'self' 'nonce-{flask.g.nonce}'; "
            "style-src 'self' 'unsafe-inline'; img-src data:"
        )
        response.headers["Content-Security-Policy"] = f"{sources}; frame-ancestors 'none'"
        response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Cache-Control"] = "no-store"
        return response

    @app.after_request
    def set_static_type(response: flask.Response) -> flask.Response:
        if flask.request.endpoint == "static" and response.status_code == 200:
            response.mimetype = STATIC_TYPES[Path(flask.request.path).suffix.lower()]
        return response

    @app.get("/")
    def page() -> str:
        return tabiya.page_text(Path(__file__).with_name("workbench.html"), nonce=flask.g.nonce)

    @app.post("/api/<name>")
    def act(name: str) -> Reply | tuple[Reply, int]:
        if name not in actions:
            flask.abort(404)
        action, given = actions[name], flask.request.get_json()
        signature = inspect.signature(action)
        try:
            bound = signature.bind(**given).arguments
        except TypeError:
            flask.abort(400)
        if not all(_has_type(value, signature.parameters[key].annotation) for key, value in bound.items()):
            flask.abort(400)
        try:
            return action(**given)
        except ConflictError as error:
            return {"error": str(error)}, 409
        except tabiya.TabiyaError as error:
            return {"error": str(error)}, 422
        except IndexError:  # a game or a list that is not there
            flask.abort(404)

    return app


def open_server(workbench: WorkbenchState, port: int = 0) -> BaseWSGIServer:
    """Bound and ready for ``serve_forever``. Port 0 takes any free one; a busy port raises ``InputError``."""
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    try:
        with socket.create_server((HOST, port)) as bound:
            return make_server(
                HOST, bound.getsockname()[1], make_app(workbench), threaded=True, fd=bound.fileno()
            )
    except OSError as error:
        raise tabiya.InputError(
            f"port {port} cannot be used ({error.strerror}). Choose another with `port`."
        ) from error

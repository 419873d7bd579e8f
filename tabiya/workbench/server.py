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
from tabiya.workbench.desk import Desk
from tabiya.workbench.documents import ConflictError

HOST = "127.0.0.1"
MAX_REQUEST_BYTES = 3 << 20
_ON_DESK = (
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


def _fits(value: Any, kind: Any) -> bool:
    if typing.get_origin(kind) is list:
        return (
            isinstance(value, list)
            and len(value) <= 2_000
            and all(_fits(item, *typing.get_args(kind)) for item in value)
        )
    return type(value) is kind and (kind is not int or -1 <= value < 2**31)


def make_app(desk: Desk) -> flask.Flask:
    app = flask.Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    actions: dict[str, Callable[..., Any]] = {name: getattr(desk, name) for name in _ON_DESK}
    actions |= {game.__name__: partial(game, desk) for game in (playing.reconstruct, playing.quiz)}

    @app.before_request
    def refuse_strangers() -> None:
        """Another site's page can send requests here, and can rename its own host to this address."""
        request, flask.g.nonce = flask.request, secrets.token_urlsafe(16)
        host, port = request.headers.get("Host", ""), request.environ["SERVER_PORT"]
        names = {
            name + suffix for name in (HOST, "localhost") for suffix in (f":{port}", *[""] * (port == "80"))
        }
        if host not in names or request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            flask.abort(403)

    @app.after_request
    def guard(response: flask.Response) -> flask.Response:
        sources = (
            f"default-src 'self'; script-src 'self' 'nonce-{flask.g.nonce}'; "
            "style-src 'self' 'unsafe-inline'; img-src data:"
        )
        response.headers["Content-Security-Policy"] = f"{sources}; frame-ancestors 'none'"
        response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Cache-Control"] = "no-store"
        return response

    @app.get("/")
    def page() -> str:
        return tabiya.page_text(Path(__file__).with_name("workbench.html"), nonce=flask.g.nonce)

    @app.post("/api/<name>")
    def act(name: str) -> Any:
        action, given = actions.get(name) or flask.abort(404), flask.request.get_json()
        signature = inspect.signature(action)
        try:
            bound = signature.bind(**given).arguments
        except TypeError:
            flask.abort(400)
        if not all(_fits(value, signature.parameters[key].annotation) for key, value in bound.items()):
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


def open_server(desk: Desk, port: int = 0) -> BaseWSGIServer:
    """Bound and ready for ``serve_forever``. Port 0 takes any free one."""
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    try:
        with socket.create_server((HOST, port)) as bound:
            return make_server(HOST, bound.getsockname()[1], make_app(desk), threaded=True, fd=bound.fileno())
    except OSError as error:
        raise tabiya.InputError(
            f"port {port} cannot be used ({error.strerror}). Choose another with --port."
        ) from error

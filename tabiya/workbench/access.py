"""Who may use the workbench: whoever has the secret in the address that it prints."""

import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import flask
from markupsafe import escape

from tabiya.files import write_text

HOST = "127.0.0.1"
NO_TOKEN = (
    "This workbench opens only at the whole address that 'tabiya workbench' printed in its terminal, "
    "which ends in ?token= and a secret. The secret is new each time that it starts."
)


def restrict(app: flask.Flask) -> str:
    """Make the app answer 403 to other sites, and to any request without a new secret, which is returned."""
    token = secrets.token_hex(24)

    def is_token(given: str) -> bool:
        return secrets.compare_digest(given.encode("utf-8", "replace"), token.encode())

    @app.before_request
    def refuse_others() -> flask.Response | None:
        request = flask.request
        scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
        offered = (
            request.args.get("token", ""),
            request.cookies.get(_cookie_name(), ""),
            credentials.strip() if scheme.lower() == "token" else "",
        )
        if _is_from_this_site() and any(map(is_token, offered)):
            return None
        return flask.Response(f"{NO_TOKEN}\n", 403, mimetype="text/plain")

    @app.after_request
    def give_cookie(response: flask.Response) -> flask.Response:
        if _is_from_this_site() and is_token(flask.request.args.get("token", "")):
            # Not "Strict": the first visit comes from a file, which a browser takes for another site.
            response.set_cookie(_cookie_name(), token, httponly=True, samesite="Lax")
        response.headers["Referrer-Policy"] = "no-referrer"
        return response

    return token


def _cookie_name() -> str:
    """A browser shares a host's cookies among its ports, and two workbenches may be open."""
    return f"tabiya-{flask.request.environ['SERVER_PORT']}"


def _is_from_this_site() -> bool:
    """Another site's page can send requests here, and can rename its own host to this address."""
    request = flask.request
    host, port = request.headers.get("Host", ""), request.environ["SERVER_PORT"]
    names = {f"{HOST}:{port}", f"localhost:{port}"}
    if port == "80":  # a browser leaves the default port out
        names |= {HOST, "localhost"}
    return host in names and request.headers.get("Origin", f"http://{host}") == f"http://{host}"


@contextmanager
def private_link(address: str) -> Iterator[str]:
    """The URL of a file that leads to the address, and that only its owner can read.

    A browser is started on this, since every account can see a command line.
    """
    with tempfile.TemporaryDirectory(prefix="tabiya-") as folder:
        path = Path(folder) / "workbench.html"
        write_text(
            path,
            f'<!doctype html><meta http-equiv="refresh" content="0;url={escape(address)}">\n'
            f'<a href="{escape(address)}">Open the workbench</a>\n',
        )
        path.chmod(0o600)
        yield path.as_uri()

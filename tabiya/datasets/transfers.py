"""Requests to a server. One is retried if the server is busy, and a download is resumed if it is cut."""

import json
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

import requests
import urllib3

from tabiya.errors import InputError, TabiyaError
from tabiya.files import remove, write_text
from tabiya.progress import notice, task
from tabiya.version import __version__

T = TypeVar("T")

TIMEOUT_SECONDS = 60
PAUSES = (0.5, 1, 2, 4)  # seconds before each new try; one that gets further than any before starts them anew
RATE_LIMIT_SECONDS = 60  # after a 429 that names no time
LONGEST_WAIT_SECONDS = 600

CUT = "the connection was cut"


class NotFoundError(InputError):
    """The server has no such file."""


class TemporaryError(Exception):
    """Another try may succeed. ``seconds`` is the wait that the server asks for."""

    def __init__(self, cause: str, seconds: float | None = None) -> None:
        super().__init__(cause)
        self.seconds = seconds


class Transfer:
    """A download into ``path``. A note beside it says which version of the file its bytes belong to."""

    def __init__(self, url: str, path: Path) -> None:
        self.url, self.path = url, path
        self._note = path.with_name(f"{path.name}.json")

    def complete(self) -> None:
        """Get the bytes that are missing. On ``TabiyaError``, what has arrived is kept for the next call."""
        with_retries(self.url, self._attempt, self._received)

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        remove(self._note)

    def _received(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    def _noted(self) -> tuple[str | None, int | None]:
        """The version and the whole size of the file that was begun."""
        with suppress(FileNotFoundError, ValueError, TypeError):
            version, size = json.loads(self._note.read_bytes())
            return version, size
        return None, None

    def _attempt(self) -> None:
        version, size = self._noted()
        # The last byte is asked for again, since a range that starts at the end of a file is an error.
        start = max(min(self._received(), size) - 1, 0) if size else 0
        headers = {"Range": f"bytes={start}-"} if start else {}
        if start and version:
            headers["If-Range"] = version
        with get(self.url, headers) as reply:
            if reply.status_code == 200:
                start, size = 0, _length_of(reply)
                self.discard()
                write_text(self._note, json.dumps([_version_of(reply), size]))
            elif not _continues(reply, start, version, size):
                self.discard()
                raise TemporaryError("the file changed on the server")
            with self.path.open("ab") as file, task("Downloading", size, "bytes") as advance:
                file.truncate(start)
                advance(start)
                # `read1` gives what has come, so a cut loses nothing that arrived.
                while block := reply.raw.read1(1 << 20):
                    file.write(block)
                    advance(len(block))
        if size is not None and self._received() != size:
            raise TemporaryError(CUT)


def read_page(url: str) -> str:
    """A small text file, with the same retries. Raises ``NotFoundError`` if there is none."""
    return with_retries(url, lambda: get(url, {}).text, lambda: 0)


def mirrored(url: str, mirror: str | None) -> str:
    """The same path at ``mirror``, or else at ``TABIYA_MIRROR``, if there is one."""
    mirror = mirror or os.environ.get("TABIYA_MIRROR")
    return mirror.rstrip("/") + urlsplit(url).path if mirror else url


def with_retries(url: str, attempt: Callable[[], T], received: Callable[[], int]) -> T:
    """The result of ``attempt``, after the pauses that failures need. ``received`` gives its progress."""
    failures, furthest = 0, received()
    while True:
        try:
            return attempt()
        except TemporaryError as error:
            failure = error
        except (requests.ConnectionError, requests.Timeout):
            failure = TemporaryError("the server cannot be reached")
        except (requests.exceptions.ChunkedEncodingError, urllib3.exceptions.HTTPError):
            failure = TemporaryError(CUT)
        if received() > furthest:
            failures, furthest = 0, received()
        again = "Run this again to resume it." if received() else "Check the network, or try again later."
        if failures == len(PAUSES) or (failure.seconds or 0) > LONGEST_WAIT_SECONDS:
            raise TabiyaError(f"{url} could not be downloaded: {failure}. {again}") from failure
        seconds = max(PAUSES[failures], failure.seconds or 0)
        notice(f"{url}: {failure}. Trying again in {seconds:g} s.")
        time.sleep(seconds)
        failures += 1


def _usual_headers() -> dict[str, str]:
    contact = ascii(os.environ.get("TABIYA_CONTACT", ""))[1:-1]
    return {
        "User-Agent": f"tabiya/{__version__}" + (f" (contact: {contact})" if contact else ""),
        "Accept-Encoding": "identity",  # ranges count the bytes as they are stored
    }


def get(url: str, headers: dict[str, str]) -> requests.Response:
    """One request, whose body is still to be read. Raises ``TemporaryError`` if another try may succeed."""
    try:
        reply = requests.get(url, stream=True, timeout=TIMEOUT_SECONDS, headers=_usual_headers() | headers)
    except requests.exceptions.SSLError as error:
        raise TabiyaError(f"{url} could not be reached securely ({error}).") from error
    except (requests.ConnectionError, requests.Timeout):
        raise
    except (requests.RequestException, urllib3.exceptions.LocationValueError) as error:
        raise InputError(f"{url} cannot be downloaded ({type(error).__name__}). Check `mirror`.") from error
    status = reply.status_code
    if status == 200 or (status in (206, 416) and "Range" in headers):
        return reply
    if status == 304 and "If-None-Match" in headers:
        return reply
    reply.close()
    if status in (404, 410):
        raise NotFoundError(f"{url} does not exist ({status}). Check the name, its capitals, or the date.")
    if status == 429:
        seconds = _retry_after(reply, RATE_LIMIT_SECONDS)
        raise TemporaryError(f"the server asks for a pause of {seconds:,.0f} s (429)", seconds)
    if status == 408 or status >= 500:
        raise TemporaryError(f"the server is in trouble ({status})", _retry_after(reply, 0))
    remedy = " Some sites ask who is calling: set TABIYA_CONTACT to your e-mail address." * (status == 403)
    raise TabiyaError(f"{url} could not be downloaded: the server refuses it ({status}).{remedy}")


def _retry_after(reply: requests.Response, default: float) -> float:
    try:
        return round(urllib3.Retry().parse_retry_after(reply.headers.get("Retry-After", "")))
    except urllib3.exceptions.InvalidHeader:
        return default


def _length_of(reply: requests.Response) -> int | None:
    length = reply.headers.get("Content-Length", "")
    return int(length) if length.isdecimal() else None


def _version_of(reply: requests.Response) -> str | None:
    """What ``If-Range`` may name: a strong ETag, or else the date."""
    tag = reply.headers.get("ETag")
    return tag if tag and not tag.startswith("W/") else reply.headers.get("Last-Modified")


def _continues(reply: requests.Response, start: int, version: str | None, size: int | None) -> bool:
    """Whether a partial reply is the rest of the same file."""
    is_rest = re.fullmatch(rf"bytes {start}-\d+/{size}", reply.headers.get("Content-Range", ""))
    return reply.status_code == 206 and bool(is_rest) and _version_of(reply) in (version, None)

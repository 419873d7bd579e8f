"""Downloading public games into a cache. A transfer is retried if the server is busy, and resumed if cut."""

import hashlib
import json
import os
import re
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote, urljoin, urlsplit

import filelock
import platformdirs
import requests
import urllib3

from tabiya.errors import InputError, TabiyaError, clipped, suggestion
from tabiya.files import PathLike, remove, replace_file, write_failure, write_text
from tabiya.progress import notice, task

_MONTH = "20[0-9]{2}-(0[1-9]|1[0-2])"
_NAME = r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,80}"
_MAGIC = {".zip": (b"PK",), ".zst": (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"), ".gz": (b"\x1f\x8b",)}

T = TypeVar("T")

TIMEOUT_SECONDS = 60
PAUSES = (0.5, 1, 2, 4)  # seconds before each new try; one that gets further than any before starts them anew
RATE_LIMIT_SECONDS = 60  # after a 429 that names no time
LONGEST_WAIT_SECONDS = 600

_HEADERS = {
    "User-Agent": "tabiya",
    "Accept-Encoding": "identity",
}  # ranges count the bytes as they are stored
_CUT = "the connection was cut"


@dataclass(frozen=True)
class Source:
    """A site that publishes games."""

    url: str  # with {} for the item
    item: str  # what the item must look like, as a regular expression; empty for a site with one file
    example: str
    holds: str
    terms: str
    checksums: str | None = None  # the name of a list of SHA-256 sums, beside the files


_MENTOR_TERMS = "PGN Mentor (pgnmentor.com) states no licence: credit it, and ask before you redistribute."
SOURCES = {
    "twic": Source(
        "https://theweekinchess.com/zips/twic{}g.zip",
        "[0-9]{1,5}",
        "1500",
        "one issue of The Week in Chess",
        "The Week in Chess is free for personal use only.",
    ),
    "player": Source(
        "https://www.pgnmentor.com/players/{}.zip", _NAME, "Tal", "one player's games", _MENTOR_TERMS
    ),
    "opening": Source(
        "https://www.pgnmentor.com/openings/{}.zip",
        _NAME,
        "ModernBenoni6e4",
        "one opening's games",
        _MENTOR_TERMS,
    ),
    "broadcast": Source(
        "https://database.lichess.org/broadcast/lichess_db_broadcast_{}.pgn.zst",
        _MONTH,
        "2024-01",
        "a month of games broadcast on Lichess",
        "Lichess broadcasts are licensed CC BY-SA 4.0: credit lichess.org, and share alike.",
        checksums="sha256sums.txt",
    ),
    "lichess": Source(
        "https://database.lichess.org/standard/lichess_db_standard_rated_{}.pgn.zst",
        _MONTH,
        "2013-01",
        "a month of rated Lichess games (recent ones are tens of GB)",
        "Lichess database exports are in the public domain (CC0).",
        checksums="sha256sums.txt",
    ),
    "puzzles": Source(
        "https://database.lichess.org/lichess_db_puzzle.csv.zst",
        "",
        "",
        "Lichess's puzzles, with their themes",
        "Lichess puzzles are in the public domain (CC0).",
        checksums="sha256sums.txt",
    ),
}


def cache_folder() -> Path:
    """Where downloads are kept: ``TABIYA_CACHE``, or the user's cache folder."""
    return Path(os.environ.get("TABIYA_CACHE") or platformdirs.user_cache_dir("tabiya")).expanduser()


def fetch_games(
    source: str,
    item: str | int = "",
    *,
    cache: PathLike | None = None,
    mirror: str | None = None,
    refresh: bool = False,
) -> Path:
    """Download public games into the cache, once. A busy server or a cut connection is tried again.

    Args:
        source: ``"twic"``, ``"player"``, ``"opening"``, ``"broadcast"``, ``"lichess"`` or ``"puzzles"``.
        item: Which of its files: an issue, a name, or a month such as ``"2024-01"``. Puzzles take none.
        cache: The folder to keep it in; by default, ``TABIYA_CACHE`` or your cache folder.
        mirror: A server to ask for the same path, in place of the site.
        refresh: Download it again, even if it is in the cache.

    Returns:
        The file's path. Lichess's files are checked against its checksums.

    Raises:
        InputError: If there is no such source or item.
        TabiyaError: If the download fails. The same call then resumes it.

    Example:
        # needs a network connection
        games = tabiya.read_games(tabiya.fetch_games("twic", 1500))
    """
    if source not in SOURCES:
        raise InputError(
            f"unknown source '{clipped(source)}'.{suggestion(source, SOURCES)} There are: "
            f"{', '.join(SOURCES)}."
        )
    site = SOURCES[source]
    if not re.fullmatch(site.item, str(item)):
        remedy = f"An example: {site.example}." if site.item else "It has one file, so give no name."
        raise InputError(f"'{clipped(str(item))}' names nothing at {source}. {remedy}")
    notice(site.terms)
    folder = Path(cache or cache_folder()).expanduser() / source
    url = site.url.format(quote(str(item)))
    return download(url, folder, mirror=mirror, refresh=refresh, checksums=site.checksums)


def download(
    url: str, folder: Path, *, mirror: str | None = None, refresh: bool = False, checksums: str | None = None
) -> Path:
    """The cached copy of ``url``, which appears only when it is whole.

    A ``mirror`` (or ``TABIYA_MIRROR``) replaces its scheme and host. ``checksums`` names a list beside it.
    """
    path = urlsplit(url).path
    target = folder / path.rsplit("/", 1)[-1]
    if mirror := mirror or os.environ.get("TABIYA_MIRROR"):
        url = mirror.rstrip("/") + path
    if target.exists() and not refresh:
        return target
    transfer = Transfer(url, folder / f".{target.name}.part")
    lock = folder / f".{target.name}.lock"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(lock, timeout=0):
            transfer.complete()
            expected = _published_checksum(urljoin(url, checksums), target.name) if checksums else None
            fault = _fault_of(transfer.path, target.suffix, expected)
            if not fault:
                replace_file(transfer.path, target)
            transfer.discard()
    except filelock.Timeout as error:
        raise InputError("another program is downloading this file. Wait for it.", path=target) from error
    except OSError as error:
        raise write_failure(error, target) from error
    finally:
        _remove_if_free(lock)
    if fault:
        raise TabiyaError(f"{url} {fault}. Nothing was kept: try again later.")
    return target


def _remove_if_free(lock: Path) -> None:
    with suppress(OSError), filelock.FileLock(lock, timeout=0):
        lock.unlink()


def _published_checksum(url: str, name: str) -> str | None:
    with suppress(NotFoundError):
        if found := re.search(rf"^([0-9a-f]{{64}}) +\*?{re.escape(name)}\s*$", read_page(url), re.MULTILINE):
            return found[1]
    notice(f"{url} has no checksum for {name}, so it is not verified.")
    return None


def _fault_of(path: Path, suffix: str, checksum: str | None) -> str | None:
    """What is wrong with a downloaded file, if anything."""
    with path.open("rb") as file:
        is_archive = file.read(4).startswith(_MAGIC.get(suffix, (b"",)))
    if not is_archive or (suffix == ".zip" and not zipfile.is_zipfile(path)):
        return f"did not send a whole {suffix} archive"
    if checksum and _sha256(path) != checksum:
        return "does not match its published checksum"
    return None


def _sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file, task("Verifying", path.stat().st_size, "bytes") as advance:
        while block := file.read(1 << 20):
            digest.update(block)
            advance(len(block))
    return digest.hexdigest()


class NotFoundError(InputError):
    """The server has no such file."""


class _TemporaryError(Exception):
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
        _with_retries(self.url, self._attempt, self._received)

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
        with _get(self.url, headers) as reply:
            if reply.status_code == 200:
                start, size = 0, _length_of(reply)
                self.discard()
                write_text(self._note, json.dumps([_version_of(reply), size]))
            elif not _continues(reply, start, version, size):
                self.discard()
                raise _TemporaryError("the file changed on the server")
            with self.path.open("ab") as file, task("Downloading", size, "bytes") as advance:
                file.truncate(start)
                advance(start)
                # `read1` gives what has come, so a cut loses nothing that arrived.
                while block := reply.raw.read1(1 << 20):
                    file.write(block)
                    advance(len(block))
        if size is not None and self._received() != size:
            raise _TemporaryError(_CUT)


def read_page(url: str) -> str:
    """A small text file, with the same retries. Raises ``NotFoundError`` if there is none."""
    return _with_retries(url, lambda: _get(url, {}).text, lambda: 0)


def _with_retries(url: str, attempt: Callable[[], T], received: Callable[[], int]) -> T:
    failures, furthest = 0, received()
    while True:
        try:
            return attempt()
        except _TemporaryError as error:
            failure = error
        except (requests.ConnectionError, requests.Timeout):
            failure = _TemporaryError("the server cannot be reached")
        except (requests.exceptions.ChunkedEncodingError, urllib3.exceptions.HTTPError):
            failure = _TemporaryError(_CUT)
        if received() > furthest:
            failures, furthest = 0, received()
        again = "Run this again to resume it." if received() else "Check the network, or try again later."
        if failures == len(PAUSES) or (failure.seconds or 0) > LONGEST_WAIT_SECONDS:
            raise TabiyaError(f"{url} could not be downloaded: {failure}. {again}") from failure
        seconds = max(PAUSES[failures], failure.seconds or 0)
        notice(f"{url}: {failure}. Trying again in {seconds:g} s.")
        time.sleep(seconds)
        failures += 1


def _get(url: str, headers: dict[str, str]) -> requests.Response:
    try:
        reply = requests.get(url, stream=True, timeout=TIMEOUT_SECONDS, headers=_HEADERS | headers)
    except requests.exceptions.SSLError as error:
        raise TabiyaError(f"{url} could not be reached securely ({error}).") from error
    except (requests.ConnectionError, requests.Timeout):
        raise
    except (requests.RequestException, urllib3.exceptions.LocationValueError) as error:
        raise InputError(f"{url} cannot be downloaded ({type(error).__name__}). Check `mirror`.") from error
    status = reply.status_code
    if status == 200 or (status in (206, 416) and "Range" in headers):
        return reply
    reply.close()
    if status == 404:
        raise NotFoundError(f"{url} does not exist (404). Check the name, its capitals, or the date.")
    if status == 429:
        seconds = _retry_after(reply, RATE_LIMIT_SECONDS)
        raise _TemporaryError(f"the server asks for a pause of {seconds:,.0f} s (429)", seconds)
    if status == 408 or status >= 500:
        raise _TemporaryError(f"the server is in trouble ({status})", _retry_after(reply, 0))
    raise TabiyaError(f"{url} could not be downloaded: the server refuses it ({status}).")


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

"""Downloading public games into a cache."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from tabiya.errors import InputError, TabiyaError, clipped, suggestion
from tabiya.files import PathLike, write_failure
from tabiya.progress import notice, task

TIMEOUT_SECONDS = 60
_MONTH = "20[0-9]{2}-(0[1-9]|1[0-2])"
_NAME = r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,80}"
_MAGIC = {".zip": (b"PK",), ".zst": (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"), ".gz": (b"\x1f\x8b",)}


@dataclass(frozen=True)
class Source:
    """A site that publishes games."""

    url: str  # with {} for the item
    item: str  # what the item must look like, as a regular expression
    example: str
    holds: str
    terms: str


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
    ),
    "lichess": Source(
        "https://database.lichess.org/standard/lichess_db_standard_rated_{}.pgn.zst",
        _MONTH,
        "2013-01",
        "a month of rated Lichess games (recent ones are tens of GB)",
        "Lichess database exports are in the public domain (CC0).",
    ),
}


def cache_folder() -> Path:
    """Where downloads are kept: ``TABIYA_CACHE``, or the user's cache folder."""
    import pooch

    return Path(os.environ.get("TABIYA_CACHE") or pooch.os_cache("tabiya"))


def fetch_games(
    source: str,
    item: str | int,
    *,
    cache: PathLike | None = None,
    mirror: str | None = None,
    refresh: bool = False,
) -> Path:
    """The path of a downloaded file, such as ``fetch_games("twic", 1500)``. It is downloaded only once."""
    if source not in SOURCES:
        raise InputError(
            f"unknown source '{clipped(source)}'.{suggestion(source, SOURCES)} There are: "
            f"{', '.join(SOURCES)}."
        )
    site = SOURCES[source]
    if not re.fullmatch(site.item, str(item)):
        raise InputError(f"'{clipped(str(item))}' names nothing at {source}. An example: {site.example}.")
    notice(site.terms)
    folder = Path(cache or cache_folder()) / source
    return download(site.url.format(quote(str(item))), folder, mirror=mirror, refresh=refresh)


def download(url: str, folder: Path, *, mirror: str | None = None, refresh: bool = False) -> Path:
    """The cached copy of ``url``. A ``mirror`` (or ``TABIYA_MIRROR``) replaces its scheme and host."""
    import pooch

    path = urlsplit(url).path
    target = folder / path.rsplit("/", 1)[-1]
    if mirror := mirror or os.environ.get("TABIYA_MIRROR"):
        url = mirror.rstrip("/") + path
    if target.exists() and not refresh:
        return target
    pooch.get_logger().setLevel("WARNING")
    fresh = target.with_name(f".{target.name}.new")
    try:
        fresh.unlink(missing_ok=True)
        pooch.retrieve(url, None, fresh.name, folder, downloader=_downloader(target.suffix))
        return fresh.replace(target)
    except OSError as error:
        raise write_failure(error, target) from error


def _downloader(suffix: str) -> Callable[..., None]:
    """A pooch downloader that shows progress, and fails unless the whole of the right file arrived."""
    import requests

    def fetch(url: str, output: str, _: Any) -> None:
        try:
            with requests.get(
                url, stream=True, timeout=TIMEOUT_SECONDS, headers={"User-Agent": "tabiya"}
            ) as reply:
                if reply.status_code == 404:
                    raise InputError(
                        f"{url} does not exist (404). Check the name, its capitals, or the date."
                    )
                reply.raise_for_status()
                size = reply.headers.get("Content-Length", "")
                with (
                    Path(output).open("wb") as file,
                    task("Downloading", int(size) if size.isdigit() else None, "bytes") as advance,
                ):
                    for block in reply.iter_content(1 << 16):
                        file.write(block)
                        advance(len(block))
        except requests.exceptions.ChunkedEncodingError as error:
            raise TabiyaError(f"the connection to {url} was cut. Nothing was kept: try again.") from error
        except requests.RequestException as error:
            cause = (
                f"status {error.response.status_code}" if error.response is not None else type(error).__name__
            )
            raise TabiyaError(
                f"{url} could not be downloaded ({cause}). Check the network, and try again."
            ) from error
        _check_archive(Path(output), suffix, url)

    return fetch


def _check_archive(path: Path, suffix: str, url: str) -> None:
    import zipfile

    with path.open("rb") as file:
        right = file.read(4).startswith(_MAGIC.get(suffix, (b"",)))
    if not right or (suffix == ".zip" and not zipfile.is_zipfile(path)):
        raise TabiyaError(f"{url} did not send a whole {suffix} archive. Nothing was kept: try again later.")

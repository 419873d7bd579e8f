"""The sites that publish games, and the cache that their files are downloaded into."""

import hashlib
import os
import re
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urljoin, urlsplit

import filelock
import platformdirs

from tabiya.datasets.accounts import CHESSCOM, LICHESS, update_account
from tabiya.datasets.transfers import NotFoundError, Transfer, mirrored, read_page
from tabiya.errors import InputError, TabiyaError, clipped, suggestion
from tabiya.files import PathLike, replace_file, write_failure
from tabiya.progress import notice, task

_MONTH = "20[0-9]{2}-(0[1-9]|1[0-2])"
_NAME = r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,80}"
_ACCOUNT = "[A-Za-z0-9][A-Za-z0-9_-]{0,39}"
_MAGIC = {".zip": (b"PK",), ".zst": (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"), ".gz": (b"\x1f\x8b",)}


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
    LICHESS: Source(
        "https://lichess.org/api/games/user/{}",
        _ACCOUNT,
        "NAME",
        "a player's games on Lichess; later, the new ones",
        "Lichess's terms of service apply. It sends about 20 games a second.",
    ),
    CHESSCOM: Source(
        "https://api.chess.com/pub/player/{}/games",
        _ACCOUNT,
        "NAME",
        "a player's games on Chess.com; later, the new ones",
        "Chess.com's terms for its published data apply. Its latest games may come up to a day late.",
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
        source: ``"twic"``, ``"player"``, ``"opening"``, ``"broadcast"``, ``"lichess"`` or ``"puzzles"``; or
            ``"lichess-user"`` or ``"chesscom-user"``, whose file gains the new games at each call.
        item: Which of its files: an issue, a name, or a month such as ``"2024-01"``. Puzzles take none.
        cache: The folder to keep it in; by default, ``TABIYA_CACHE`` or your cache folder.
        mirror: A server to ask for the same path, in place of the site.
        refresh: Download it again, even if it is in the cache. An account's file only gains games.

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
    if source in (LICHESS, CHESSCOM):
        name = str(item).lower()
        path = folder / f"{name}.pgn"
        update_account(source, mirrored(site.url.format(name), mirror), path, refresh=refresh)
        return path
    url = site.url.format(quote(str(item)))
    return download(url, folder, mirror=mirror, refresh=refresh, checksums=site.checksums)


def download(
    url: str, folder: Path, *, mirror: str | None = None, refresh: bool = False, checksums: str | None = None
) -> Path:
    """The cached copy of ``url``, which appears only when it is whole.

    A ``mirror`` (or ``TABIYA_MIRROR``) replaces its scheme and host. ``checksums`` names a list beside it.
    """
    target = folder / urlsplit(url).path.rsplit("/", 1)[-1]
    url = mirrored(url, mirror)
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

"""What a file holds, by its name and its first bytes; and what to say of one that cannot be read."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from tabiya.errors import EmptySelectionError, clipped
from tabiya.progress import notice

GAME_SUFFIXES = (".pgn", ".fen", ".epd", ".csv", ".tsv")
# Files with these suffixes may hold anything, so a folder gives only those in which games are found.
OTHER_SUFFIXES = (
    *(".txt", ".json", ".ndjson", ".jsonl"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    *(".parquet", ".pq", ".arrow", ".arrows", ".feather", ".ipc"),
)
ARCHIVE_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")
READABLE = "PGN, a list of FENs, or a table with a fen, pgn or moves column"
NAMED_FILES = 20  # of those in a folder that are not read

WORKBOOK, PARQUET, ARROW_FILE, ARROW_STREAM, ZIP = "workbook", "parquet", "arrow", "arrow stream", "zip"
_CONTAINERS = {
    b"PK\x03\x04": ZIP,
    b"PK\x05\x06": ZIP,
    b"\xd0\xcf\x11\xe0": WORKBOOK,
    b"PAR1": PARQUET,
    b"ARROW1": ARROW_FILE,
    b"\xff\xff\xff\xff": ARROW_STREAM,
}

_DATABASES = {
    "Scid": "si3 sg3 sn3 si4 sg4 sn4 si5 sg5 sn5",
    "ChessBase": "cbh cbg cba cbp cbt cbc cbs cbe cbj cbl cbm cbb cbf cbi cbgi cbtt cbv cbz cbone cbcloud "
    "2cbh 2cbg 2cba 2cbz 2lid 2lgd 2lcd",
    "Chess Assistant": "cdp",
    "Scidb": "sci scg scn",
    "HIARCS": "hce",
    "Lucas Chess": "lcdb",
    "En Croissant": "db3",
}
_PROGRAM_OF_SUFFIX = {f".{suffix}": name for name, listed in _DATABASES.items() for suffix in listed.split()}
_UNPACK, _EXPORT = "Unpack it first", "Export the games from it as PGN or CSV"
_PASTE = "Copy the games into a plain text file"
# What it is, a pattern for its first bytes, its suffixes, and the remedy.
_OTHERS = (
    ("a Scid database", rb"Scid\.s[ing]\0", (), "Open it in Scid, and export the games as PGN"),
    ("a 7-Zip archive", rb"7z\xbc\xaf", (".7z",), _UNPACK),
    ("a RAR archive", rb"Rar!\x1a", (".rar",), _UNPACK),
    ("a tar archive", rb"(?s).{257}ustar[\0 ]", (".tar", ".tgz"), _UNPACK),
    ("an LZ4 archive", rb"\x04\x22\x4d\x18", (".lz4",), _UNPACK),
    ("an SQLite database", rb"SQLite format 3\0", (), _EXPORT),
    ("a ChessBase opening book", None, (".ctg", ".cto", ".ctb"), "Give the games that it was made from"),
    ("an Apple Numbers table", None, (".numbers",), "Export it as Excel or CSV"),
    ("a PDF", rb"%PDF", (".pdf",), _PASTE),
    ("a word processor's document", rb"\{\\rtf", (".doc", ".docx", ".odt", ".rtf", ".pages"), _PASTE),
)
_TAG = re.compile(rb'(?:\xef\xbb\xbf)?\[\w+ "')


class NoGamesError(EmptySelectionError):
    """A file holds something other than games or positions."""


def format_suffix(name: str) -> str:
    """The suffix that says what a file holds, under any that say how it is packed."""
    suffixes = [suffix for suffix in PurePosixPath(name.lower()).suffixes if suffix not in ARCHIVE_SUFFIXES]
    return suffixes[-1] if suffixes else ""


def is_hidden(name: str) -> bool:
    """Whether a file in a folder or an archive was left there by the system, or by an open spreadsheet."""
    parts = [part for part in PurePosixPath(name.lower()).parts if part not in (".", "..")]
    return any(part.startswith((".", "~$", "__macosx", "thumbs.db", "desktop.ini")) for part in parts)


def is_named_as_games(name: str) -> bool:
    """Whether a file in a folder or an archive is one to read, whatever it turns out to hold."""
    suffix = PurePosixPath(name.lower()).suffix
    packed_only = suffix in ARCHIVE_SUFFIXES and (suffix == ".zip" or not format_suffix(name))
    return format_suffix(name) in GAME_SUFFIXES or packed_only


def may_hold_games(name: str) -> bool:
    """Whether a file in a folder or an archive is one to look into."""
    return format_suffix(name) in OTHER_SUFFIXES


def container_of(head: bytes) -> str | None:
    """``ZIP``, ``WORKBOOK``, ``PARQUET``, ``ARROW_FILE`` or ``ARROW_STREAM``; None for anything else."""
    return next((kind for magic, kind in _CONTAINERS.items() if head.startswith(magic)), None)


def is_workbook(members: Sequence[str]) -> bool:
    """Whether a zip archive with these members was saved by Excel or LibreOffice."""
    return bool({"xl/workbook.xml", "xl/workbook.bin"} & set(members)) or (
        {"mimetype", "content.xml"} <= set(members)
    )


def refusal(name: str, head: bytes = b"") -> str:
    """What a file of another program is, and what to do about it. Empty if it may be one that is read."""
    suffix = "" if _TAG.match(head) else format_suffix(name)
    if program := _PROGRAM_OF_SUFFIX.get(suffix):
        return (
            f"is a database of {program}, which Tabiya does not read. "
            f"Open it in {program}, and export the games as PGN."
        )
    for what, magic, suffixes, remedy in _OTHERS:
        if suffix in suffixes or (magic and re.match(magic, head)):
            return f"is {what}, which Tabiya does not read. {remedy}."
    return ""


def nothing_inside(what: str, causes: Mapping[str, str]) -> str:
    """The message for a folder or an archive of which no file is read."""
    for name, cause in causes.items():
        if cause:
            return f"the {what} holds no games that can be read. {clipped(name, 200)}: {cause}"
    return f"the {what} holds no games. Give {READABLE}."


def tell_of_unread(place: str, causes: Mapping[str, str]) -> None:
    """Name the files of a folder or an archive that are not read, with the cause where there is one."""
    by_cause: dict[str, list[str]] = {}
    for name, cause in causes.items():
        by_cause.setdefault(cause, []).append(name)
    for cause, names in by_cause.items():
        listed = ", ".join(clipped(name, 200) for name in names[:NAMED_FILES])
        if len(names) > NAMED_FILES:
            listed += f" and {len(names) - NAMED_FILES:,} more"
        notice(f"{place}: did not read {listed}{f': {cause}' if cause else '.'}")

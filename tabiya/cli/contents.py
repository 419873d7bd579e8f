"""What a file holds, judged from its name and its beginning, for the guard on outputs."""

import re
from enum import IntEnum
from pathlib import Path

HEAD_BYTES = 1 << 16

_GAME_NAME = re.compile(r"\.(pgn|fen|epd)(\.(gz|bz2|xz|zst|zip))?$", re.IGNORECASE)
_CORPUS_NAME = re.compile(r"_manifest\.json|_unfinished\.jsonl|_lock|part-\d+\.parquet", re.IGNORECASE)
_ARCHIVES = (b"PK\x03\x04", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")
_STORED = re.compile(rb'\{\s*"kind":\s*"[\w-]+",\s*"format_version"|.{4}\0{4}\{"', re.DOTALL)
_MOVE = rb"(?:[a-h][34]|N[a-h][36]|[a-h][1-8][a-h][1-8])"
_PGN = re.compile(rb'^ *\[[A-Z]\w* +"|^ *1\. ?' + _MOVE, re.MULTILINE)
_PROLOG_COMMENT = re.compile(rb"(?<!\S)/\*.*?(?:\*/|\Z)", re.DOTALL)
_JSON_GAMES = re.compile(rb'"(?:pgn|moves)"\s*:\s*"', re.IGNORECASE)
_PLACEMENT = re.compile(rb"(?:[1-8pnbrqkPNBRQK]{1,8}/){7}[1-8pnbrqkPNBRQK]{1,8}")


class Contents(IntEnum):
    """In the order of what would be lost: games cannot be made again from their positions."""

    OTHER = 0
    STORED = 1  # one of Tabiya's own files
    POSITIONS = 2
    GAMES = 3


def has_game_suffix(path: Path) -> bool:
    return bool(_GAME_NAME.search(path.name))


def is_corpus_file(path: Path) -> bool:
    """Whether a path, which need not exist, is a name that a corpus keeps for itself."""
    path = path.resolve()
    is_in_corpus = (path.parent / "_manifest.json").exists() or (path.parent / "_unfinished.jsonl").exists()
    return is_in_corpus and bool(_CORPUS_NAME.fullmatch(path.name))


def contents_of(path: Path) -> Contents:
    """Any archive counts as games: Tabiya writes no other kind."""
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if _STORED.match(head):
        return Contents.STORED
    if head.startswith(_ARCHIVES) or (head and has_game_suffix(path)):
        return Contents.GAMES
    # All that is sought is ASCII. Without its zeros and its byte-order mark, so is UTF-16.
    text = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \r\n").replace(b"\r", b"\n")
    if text.startswith(b"<"):  # a page or a graph may quote games
        return Contents.OTHER
    text = _PROLOG_COMMENT.sub(b"", text)  # so may an expert's rule file
    first_line = text.partition(b"\n")[0]
    columns = {name.strip(b'" ') for name in re.split(rb"[,;\t]", first_line.lower())}
    has_moves = b"pgn" in columns or (b"moves" in columns and re.search(_MOVE + rb" ", text))
    if has_moves or _PGN.search(text) or (text.startswith((b"{", b"[")) and _JSON_GAMES.search(text)):
        return Contents.GAMES
    from tabiya.datasets.readers.sources import is_table_of_games

    if path.is_file() and is_table_of_games(path):
        return Contents.GAMES
    if b"fen" in columns or any(_PLACEMENT.match(line) for line in text.split(b"\n")[:3]):
        return Contents.POSITIONS
    return Contents.OTHER

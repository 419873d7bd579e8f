"""Reading text however it was saved. Every encoding that is guessed is guessed by chardet."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from tabiya.errors import InputError, LimitError, clipped
from tabiya.files import TEXT, PathLike, note_read, read_failure
from tabiya.progress import notice

PIECE_BYTES = 1 << 20  # read on so far past a foreign letter, so that a guess has more than one name to go by
EVIDENCE_WORDS = 5_000  # after so many foreign words, the guess is final
CONTEXT_WORDS = 50  # plain words in lower case, as in comments, which hint at the language

# No encoding uses a byte below "0" inside a letter, though Shift-JIS uses "}" and "\".
_MAY_BE_IN_A_LETTER = bytes(range(ord("0"), 256))
_WORD = re.compile(rb'[^\s",;]{2,}')
_FOREIGN_PLAYER = re.compile(r'\[(?:White|Black) "([^"\n]*?[^\x00-\x7f][^"\n]*)')
_FOREIGN_PHRASE = re.compile(r'([^",;\t{}\n]{0,20}[^\W\x00-\x7f][^",;\t{}\n]*)')
_FOREIGN_SIGN = re.compile(r"(\S{0,20}[^\x00-\x7f]\S*)")


def encoding_of(data: bytes) -> str | None:
    """chardet's guess, among the encodings of Windows and the web. None for bytes that are no text."""
    import chardet  # its models take a tenth of a second to load, and UTF-8 needs none

    guess = chardet.detect(
        data, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True, compat_names=False
    )
    return guess["encoding"]


def as_utf8(blocks: Iterator[bytes], name: str, encoding: str | None, remedy: str) -> Iterator[bytes]:
    """A file's blocks in UTF-8, from ``encoding`` if it is given. UTF-16 and UTF-32 are always recognised.

    Otherwise lines in UTF-8 stay as they are, and the others are read in a guessed code page. A notice then
    names the file, the code page and a word as it was read, and ends with ``remedy``.
    """
    first = next(blocks, b"")
    if b"\0" in first and (wide := encoding_of(first) or "").startswith(("utf-16", "utf-32")):
        encoding = wide
    blocks = chain([first], blocks)
    return _recoded(blocks, name, encoding) if encoding else _guessed(blocks, name, remedy)


def decode(data: bytes, name: str = "<text>", encoding: str | None = None) -> str:
    """A whole file as text, by the rules of ``as_utf8``."""
    return b"".join(as_utf8(iter([data]), name, encoding, "save the file as UTF-8")).decode()


def read_text(path: PathLike, *, limit: int, encoding: str | None = None) -> str:
    """A text file of at most ``limit`` bytes, with ``\\n`` line ends."""
    note_read(path, TEXT)
    try:
        with Path(path).open("rb") as handle:
            data = handle.read(limit + 1)
    except OSError as error:
        raise read_failure(error, path) from error
    if len(data) > limit:
        raise LimitError(f"is over the limit of {limit:,} bytes. Is it the right file?", path=path)
    return decode(data, str(path), encoding).replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")


def _recoded(blocks: Iterable[bytes], name: str, encoding: str) -> Iterator[bytes]:
    decoder, told = codecs.getincrementaldecoder(encoding)("replace"), False
    try:
        for block in blocks:
            text = decoder.decode(block)
            if not told and (at := text.find("\ufffd")) >= 0:
                told, word = True, text[max(at - 15, 0) : at + 15]
                notice(f"{name}: some bytes are not {encoding} text, as in '{clipped(word)}'.")
            yield text.encode("utf-8", "replace")
    except UnicodeError as error:
        cause = f"is not {encoding} text. Leave `encoding` out, or name another."
        raise InputError(cause, path=name) from error


def _guessed(blocks: Iterable[bytes], name: str, remedy: str) -> Iterator[bytes]:
    """Joined files mix UTF-8 with a code page, so each line is one or the other."""
    words, context = dict[bytes, None](), list[bytes]()
    code_page, told = "", set[str]()
    for piece, is_utf8 in _pieces(blocks):
        if is_utf8:
            yield piece
            continue
        lines = piece.splitlines(keepends=True)
        legacy = [index for index, line in enumerate(lines) if not _is_utf8(line)]
        written = _WORD.findall(b"".join(lines[index] for index in legacy))
        new = dict.fromkeys(word for word in written if not word.isascii() and word not in words)
        if not code_page or (new and len(words) < EVIDENCE_WORDS):
            words |= new  # chardet is given only words: among the moves, a few names would go unnoticed
            if not code_page:
                plain = (word for word in _WORD.findall(piece) if word.isalpha() and word.islower())
                context = list(dict.fromkeys(plain))[:CONTEXT_WORDS]
            code_page = encoding_of(b"\n".join([*words, *context, b""])) or "cp1252"
        texts = [lines[index].decode(code_page, "replace") for index in legacy]
        if code_page not in told:
            told.add(code_page)
            notice(
                f"{name}: is not in UTF-8, so {code_page} was guessed, which reads "
                f"'{_example(''.join(texts))}'. If that is wrong, {remedy}."
            )
        for index, text in zip(legacy, texts, strict=True):
            lines[index] = text.encode()
        yield b"".join(lines)


def _is_utf8(data: bytes) -> bool:
    try:
        return data.isascii() or bool(data.decode())
    except UnicodeDecodeError:
        return False


def _pieces(blocks: Iterable[bytes]) -> Iterator[tuple[bytes, bool]]:
    """The same bytes, cut between letters, and whether each piece is UTF-8.

    If reading fails, the whole lines that were read come before the error.
    """
    pending = bytearray()

    def taken(length: int) -> tuple[bytes, bool]:
        piece = bytes(pending[:length])
        del pending[:length]
        return piece, _is_utf8(piece)

    try:
        for block in blocks:
            if not pending and _is_utf8(block):
                yield block, True
                continue
            pending += block
            if len(pending) >= PIECE_BYTES:
                yield taken(
                    pending.rfind(b"\n") + 1 or len(pending.rstrip(_MAY_BE_IN_A_LETTER)) or len(pending)
                )
                if pending.isascii():
                    yield taken(len(pending))
    except InputError:
        yield taken(pending.rfind(b"\n") + 1)
        raise
    yield taken(len(pending))


def _example(text: str) -> str:
    """Text by which a person can judge a guess: a player's name, if one has a foreign letter."""
    found = _FOREIGN_PLAYER.search(text) or _FOREIGN_PHRASE.search(text) or _FOREIGN_SIGN.search(text)
    return clipped(found[1].strip() if found else text)

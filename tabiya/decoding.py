"""Reading text however it was saved."""

import codecs
from contextlib import suppress
from pathlib import Path

from tabiya.errors import LimitError
from tabiya.files import PathLike, read_failure

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def wide_encoding(head: bytes) -> str | None:
    """The codec of a UTF-16 or UTF-32 file that starts with ``head``; None for any other file."""
    for mark, name in _MARKS:
        if head.startswith(mark):
            return name
    even, odd = head[0:400:2], head[1:400:2]
    if odd and odd.count(0) > 0.7 * len(odd) and not even.count(0):
        return "utf-16-le"
    if odd and even.count(0) > 0.7 * len(even) and not odd.count(0):
        return "utf-16-be"
    return None


def decode(data: bytes) -> str:
    """UTF-8 where the bytes are valid as such, else Windows-1252, else Latin-1."""
    for encoding in ("utf-8", "cp1252"):
        with suppress(UnicodeDecodeError):
            return data.decode(encoding)
    return data.decode("latin-1")


def read_text(path: PathLike, *, limit: int) -> str:
    """A text file of at most ``limit`` bytes, in any usual encoding, with ``\\n`` line ends."""
    try:
        with Path(path).open("rb") as handle:
            data = handle.read(limit + 1)
    except OSError as error:
        raise read_failure(error, path) from error
    if len(data) > limit:
        raise LimitError(f"is over the limit of {limit:,} bytes. Is it the right file?", path=path)
    wide = wide_encoding(data)
    text = data.decode(wide, "replace") if wide else decode(data.removeprefix(codecs.BOM_UTF8))
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")

"""Reading text however it was saved."""

from pathlib import Path

from charset_normalizer import from_bytes

from tabiya.errors import LimitError
from tabiya.files import PathLike, read_failure

# In order of preference. Left to choose among all its code pages, charset-normalizer misreads short names.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1251", "latin_1", "utf_16_le", "utf_16_be"]


def encoding_of(data: bytes) -> str:
    """The one of ``ENCODINGS`` that reads ``data`` as the most plausible text.

    Almost any bytes are valid UTF-16 without a mark, and almost none are valid UTF-8 by chance, so those
    rank last and first. The threshold refuses only readings that are full of control characters.
    """
    ranked = [
        (name != "utf_8", name.startswith("utf_16_"), match.chaos, ENCODINGS.index(name))
        for match in from_bytes(data, cp_isolation=ENCODINGS, threshold=2, preemptive_behaviour=False)
        for name in match.could_be_from_charset
    ]
    return ENCODINGS[min(ranked)[-1] if ranked else 0]


def decode(data: bytes) -> str:
    """``data`` as text. It never fails: bytes that are no text become U+FFFD."""
    return data.decode(encoding_of(data), "replace")


def read_text(path: PathLike, *, limit: int) -> str:
    """A text file of at most ``limit`` bytes, in any usual encoding, with ``\\n`` line ends."""
    try:
        with Path(path).open("rb") as handle:
            data = handle.read(limit + 1)
    except OSError as error:
        raise read_failure(error, path) from error
    if len(data) > limit:
        raise LimitError(f"is over the limit of {limit:,} bytes. Is it the right file?", path=path)
    return decode(data).replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")

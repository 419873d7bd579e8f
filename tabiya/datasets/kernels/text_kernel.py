"""Compiled tests on the bytes of PGN, shared by the splitter and the movetext reader."""

import numpy as np

from tabiya.compiled import step

RESULTS = ("*", "1-0", "1/2-1/2", "0-1")  # indexed by result code

OPEN_BRACE, CLOSE_BRACE = b"{}"
LF, CR, SPACE, TAB = b"\n\r \t"
_STAR, _ZERO, _ONE, _TWO, _DASH, _SLASH = b"*012-/"


@step
def byte_at(text: np.ndarray, at: int, end: int) -> int:
    """The byte at ``at``; past the end, a line end."""
    return np.int64(text[at]) if at < end else LF  # type: ignore[return-value]


@step
def is_digit(letter: int) -> bool:
    return _ZERO <= letter <= _ZERO + 9


@step
def is_letter(letter: int) -> bool:
    return 97 <= letter | 32 <= 122


@step
def is_line_end(letter: int) -> bool:
    return letter == LF or letter == CR


@step
def line_end(text: np.ndarray, at: int, end: int) -> int:
    while at < end and not is_line_end(text[at]):
        at += 1
    return at


@step
def after_blanks(text: np.ndarray, at: int, end: int) -> int:
    while at < end and (text[at] == SPACE or text[at] == TAB):
        at += 1
    return at


@step
def result_at(text: np.ndarray, at: int, end: int) -> tuple[int, int]:
    """The code and length of the result written at ``at``; the length is 0 if there is none."""
    first, second, third = byte_at(text, at, end), byte_at(text, at + 1, end), byte_at(text, at + 2, end)
    if first == _STAR:
        return 0, 1
    if second == _DASH and first == _ONE and third == _ZERO:
        return 1, 3
    if second == _DASH and first == _ZERO and third == _ONE:
        return 3, 3
    if first == _ONE and second == _SLASH and third == _TWO and at + 7 <= end and text[at + 3] == _DASH:
        return 2, 7 if text[at + 4] == _ONE and text[at + 5] == _SLASH and text[at + 6] == _TWO else 0
    return 0, 0

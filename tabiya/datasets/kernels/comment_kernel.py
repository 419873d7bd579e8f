"""Compiled reading of ``[%eval]`` and ``[%clk]``. It accepts the forms that python-chess does."""

import numpy as np

from tabiya.compiled import kernel, step
from tabiya.datasets.annotations import LONGEST_MATE, MATE, MOST_CENTIPAWNS, MOST_MILLISECONDS, UNKNOWN
from tabiya.datasets.kernels.text_kernel import CR, LF, SPACE, after_blanks, byte_at, is_digit

_PERCENT, _C, _L, _K, _E, _V, _A = b"%clkeva"
_OPEN, _CLOSE, _COLON, _COMMA, _DOT, _HASH, _MINUS, _PLUS, _ZERO = b"[]:,.#-+0"
_HUGE = 10**11  # where a number stops growing
LONGEST_READING = 9  # bytes, as in 100:00:00


@step
def _seconds_at(text: np.ndarray, at: int, end: int) -> int:
    """The time written as ``1:30:00`` or ``90:00``, in seconds."""
    seconds = part = 0
    for index in range(at, at + LONGEST_READING):
        letter = byte_at(text, index, end)
        if letter == _COLON:
            seconds, part = 60 * (seconds + part), 0
        elif is_digit(letter):
            part = 10 * part + letter - _ZERO
        else:
            break
    return seconds + part


@kernel
def first_clocks(text: np.ndarray, spans: np.ndarray, seconds: np.ndarray) -> None:
    """Fill ``seconds`` with the first ``%clk`` in each span of text, or -1 where there is none."""
    for game in range(len(spans)):
        seconds[game], end = -1, spans[game, 1]
        for at in range(spans[game, 0], end - 4):
            if text[at] == _PERCENT and text[at + 1] == _C and text[at + 2] == _L and text[at + 3] == _K:
                seconds[game] = _seconds_at(text, after_blanks(text, at + 4, end), end)
                break


@step
def _number(text: np.ndarray, at: int, end: int) -> tuple[int, int]:
    """The digits at ``at`` as a number, and where they end."""
    number = 0
    while at < end and is_digit(text[at]):
        number = min(10 * number + text[at] - _ZERO, _HUGE)
        at += 1
    return number, at


@step
def _clock(text: np.ndarray, at: int, end: int) -> tuple[int, int]:
    """The milliseconds written as ``1:30:00.5]``, or ``UNKNOWN``; and how far that was read."""
    seconds = 0
    for part in range(3):
        number, after = _number(text, at, end)
        if after == at or (part < 2 and byte_at(text, after, end) != _COLON):
            return UNKNOWN, after
        seconds, at = 60 * seconds + number, after + (part < 2)
    milliseconds = 1000 * seconds
    if byte_at(text, at, end) == _DOT:
        at, worth, microseconds = at + 1, 100_000, 0
        while is_digit(byte_at(text, at, end)):
            microseconds += worth * (text[at] - _ZERO)
            at, worth = at + 1, worth // 10
        milliseconds += (microseconds + 500) // 1000
    is_valid = byte_at(text, at, end) == _CLOSE and milliseconds <= MOST_MILLISECONDS
    return milliseconds if is_valid else UNKNOWN, at


@step
def _score(text: np.ndarray, at: int, end: int, white_to_move: bool) -> tuple[int, int]:
    """White's score written as ``-0.17]`` or ``#3,20]``, or ``UNKNOWN``; and how far that was read."""
    is_mate = byte_at(text, at, end) == _HASH
    at += is_mate
    sign = -1 if byte_at(text, at, end) == _MINUS else 1
    at += sign < 0 or byte_at(text, at, end) == _PLUS
    number, after = _number(text, at, end)
    digits, at = after - at, after
    if is_mate:
        is_valid = digits > 0
        if number == 0:  # the side to move is mated
            sign = -1 if white_to_move else 1
        score = MATE - min(number, LONGEST_MATE)
    else:
        at += byte_at(text, at, end) == _DOT
        hundredths, after = _number(text, at, end)
        decimals, at = after - at, after
        is_valid = digits + decimals > 0 and digits <= 10 and decimals <= 2
        score = min(100 * number + hundredths * (10 if decimals == 1 else 1), MOST_CENTIPAWNS)
    if byte_at(text, at, end) == _COMMA:  # the depth
        _, after = _number(text, at + 1, end)
        is_valid, at = is_valid and after > at + 1, after
    return sign * score if is_valid and byte_at(text, at, end) == _CLOSE else UNKNOWN, at


@step
def _is_blank(letter: int) -> bool:
    return letter == SPACE or 9 <= letter <= 13


@step
def _commands(text: np.ndarray, at: int, end: int, white_to_move: bool) -> tuple[int, int]:
    """The last score and the last clock in a comment; ``UNKNOWN`` for one that it lacks."""
    score = clock = UNKNOWN
    while at + 8 < end:
        if text[at] != _OPEN or text[at + 1] != _PERCENT:
            at += 1
            continue
        first, second, third = text[at + 2], text[at + 3], text[at + 4]
        if first == _C and second == _L and third == _K and _is_blank(text[at + 5]):
            found, at = _clock(text, at + 6 + _is_crlf(text, at + 5), end)
            clock = clock if found == UNKNOWN else found
        elif first == _E and second == _V and third == _A and text[at + 5] == _L and _is_blank(text[at + 6]):
            found, at = _score(text, at + 7 + _is_crlf(text, at + 6), end, white_to_move)
            score = score if found == UNKNOWN else found
        else:
            at += 2
    return score, clock


@step
def _is_crlf(text: np.ndarray, at: int) -> bool:
    return text[at] == CR and text[at + 1] == LF


@step
def _note(value: int, played: int, length: int, values: np.ndarray, offsets: np.ndarray, game: int) -> None:
    """Put a value in a game's list. The first value gives the list its length."""
    if offsets[game + 1] == offsets[game]:
        offsets[game + 1] += length
        for index in range(offsets[game], offsets[game + 1]):
            values[index] = UNKNOWN
    values[offsets[game] + played] = value


@kernel
def read_commands(
    text: np.ndarray,
    comments: np.ndarray,  # (comments, 3): where each starts and ends, and the half-moves before it
    comment_offsets: np.ndarray,  # (games + 1,) into comments
    lengths: np.ndarray,  # (games,) half-moves
    start_plies: np.ndarray,  # (games,)
    evals: np.ndarray,  # out: the lists, end to end. A game with no value has an empty one
    eval_offsets: np.ndarray,  # out (games + 1,)
    clocks: np.ndarray,  # out
    clock_offsets: np.ndarray,  # out (games + 1,)
) -> None:
    eval_offsets[0] = clock_offsets[0] = 0
    for game in range(len(lengths)):
        eval_offsets[game + 1], clock_offsets[game + 1] = eval_offsets[game], clock_offsets[game]
        for comment in range(comment_offsets[game], comment_offsets[game + 1]):
            start, end, played = comments[comment, 0], comments[comment, 1], comments[comment, 2]
            score, clock = _commands(
                text, np.int64(start), np.int64(end), (start_plies[game] + played) % 2 == 0
            )
            if score != UNKNOWN:
                _note(score, played, lengths[game] + 1, evals, eval_offsets, game)
            if clock != UNKNOWN:
                _note(clock, played, lengths[game] + 1, clocks, clock_offsets, game)

"""Compiled search for the first clock reading in each game."""

import numpy as np

from tabiya.compiled import kernel, step
from tabiya.datasets.kernels.text_kernel import after_blanks, byte_at, is_digit

_PERCENT, _C, _L, _K, _COLON, _ZERO = b"%clk:0"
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

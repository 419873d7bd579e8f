"""Compiled hashes of surnames, which are the same however the rest of a name is written."""

import numpy as np

from tabiya.compiled import kernel

_COMMA, _HYPHEN = ord(","), ord("-")


@kernel
def hash_surnames(text: np.ndarray, offsets: np.ndarray, hashes: np.ndarray) -> None:
    """For each name in UTF-8, a hash of its last word of two letters or more before any comma.

    Case is ignored. A name with no such word gives that of its first letter, or else 0.
    """
    for name in range(len(hashes)):
        found, found_letters, word, letters = 0, 0, 0, 0
        for index in range(offsets[name], offsets[name + 1] + 1):
            byte = int(text[index]) if index < offsets[name + 1] else _COMMA
            if 97 <= byte | 32 <= 122 or 48 <= byte <= 57 or byte == _HYPHEN or byte >= 128:
                word, letters = (word ^ (byte | 32)) * 0x100000001B3, letters + 1
                continue
            if letters > 1 or letters > found_letters:
                found, found_letters = word, letters
            if byte == _COMMA:
                break
            word, letters = 0, 0
        hashes[name] = found

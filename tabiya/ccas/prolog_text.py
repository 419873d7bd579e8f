"""Writing values as Prolog terms, so that any text stays text."""

import re

from tabiya.datasets.attributes import is_pawn


def atom(text: str) -> str:
    """``text`` as an atom, quoted unless it is a plain lower-case word."""
    if re.fullmatch("[a-z][A-Za-z0-9_]*", text):
        return text
    letters = (c if " " <= c <= "~" and c not in "'\\" else f"\\x{ord(c):x}\\" for c in text)
    return "'" + "".join(letters).replace("\\x27\\", "\\'") + "'"


def comment(text: str) -> str:
    """``text`` as a comment of one line."""
    return "% " + "".join(letter if letter.isprintable() else " " for letter in text) + "\n"


def value_term(attribute: str, value: str) -> str:
    """An attribute's value: an integer or ``3+4`` for pawns, otherwise an atom."""
    return value if is_pawn(attribute) else atom(value)

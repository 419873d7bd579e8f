"""Selectors in words: short labels for graphs and lists, and plain English for people."""

from collections.abc import Sequence

import chess

from tabiya.ccas.selectors import Selector
from tabiya.datasets import attributes as attrs

_SIDES = {"w": "White", "b": "Black"}
_WINGS = {"q": "queen's", "k": "king's"}
_LIGHT_BISHOPS = ("wkB", "bqB")


def joined(words: Sequence[str], conjunction: str) -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} {conjunction} {words[-1]}"


def attribute_name(attribute: str) -> str:
    """Such as "White's queen's rook", "Black's e-pawn" or "the square c4"."""
    if attrs.is_square(attribute):
        return f"the square {attribute}"
    side = _SIDES[attribute[0]]
    if attribute in attrs.EXTRAS:
        return f"{side}'s extra promoted pieces"
    if attrs.is_pawn(attribute):
        return f"{side}'s {attribute[1]}-pawn"
    piece = chess.piece_name(attrs.piece_of(attribute).piece_type)
    if piece == "bishop":
        return f"{side}'s {'light' if attribute in _LIGHT_BISHOPS else 'dark'}-squared bishop"
    return f"{side}'s {_WINGS[attribute[1]]} {piece}" if len(attribute) == 3 else f"{side}'s {piece}"


def _places(attribute: str, value: str) -> list[str]:
    return [chess.square_name(square) for square in attrs.placed(attribute, value)]


def _clause(selector: Selector) -> tuple[str, str, str]:
    """Subject, verb and the rest, to be put in the order of a statement or of a question."""
    name, absent = selector.attribute, attrs.absent_value(selector.attribute)
    present = [value for value in selector.values if value != absent]
    has_absent = len(present) < len(selector.values)
    if name in attrs.EXTRAS:
        subject = f"{_SIDES[name[0]]}'s set of extra promoted pieces"
        options = ["empty"] * has_absent + [value.replace("+", " with ") for value in present]
    elif attrs.is_square(name):
        subject = name
        pieces = [piece for value in present for piece in attrs.placed(name, value).values()]
        names = [
            f"a {chess.COLOR_NAMES[piece.color]} {chess.piece_name(piece.piece_type)}" for piece in pieces
        ]
        options = ["empty"] * has_absent + ([f"occupied by {joined(names, 'or')}"] if names else [])
    else:
        subject = attribute_name(name)
        places = [_places(name, value) for value in present]
        single = [squares[0] for squares in places if len(squares) == 1]
        options = [f"on {joined(single, 'or')}"] if single else []
        for squares in (squares for squares in places if len(squares) > 1):
            options.append(f"{'doubled' if len(squares) == 2 else 'stacked'} on {joined(squares, 'and')}")
        options += ["gone"] * has_absent
    if not selector.negated:
        return subject, "is", ", or ".join(options)
    if options == ["gone"]:
        return subject, "is", "still on the board"
    return subject, "is", f"neither {' nor '.join(options)}" if len(options) > 1 else f"not {options[0]}"


def statement(selector: Selector) -> str:
    """Such as "Black's king is on g8"."""
    return " ".join(_clause(selector))


def sentence(selectors: Sequence[Selector]) -> str:
    return "; ".join(map(statement, selectors)) + "."


def question(selectors: Sequence[Selector]) -> str:
    """Such as "Is Black's king on g8?"."""
    if len(selectors) > 1:
        return f"Is all this true: {'; '.join(map(statement, selectors))}?"
    subject, verb, rest = _clause(selectors[0])
    return f"{verb.capitalize()} {subject} {rest}?"


def _short(selector: Selector) -> str:
    name, absent = selector.attribute, attrs.absent_value(selector.attribute)
    if attrs.is_square(name) or name in attrs.EXTRAS:
        return f"{name} empty" if selector.says_absent and attrs.is_square(name) else str(selector)[1:-1]
    pawn = attrs.is_pawn(name)
    piece = f"{name[1]}-pawn" if pawn else name[1:]
    if selector.values == (absent,):
        return f"{'has' if selector.negated else 'no'} {piece}"
    places = "/".join("+".join(_places(name, value)) or "gone" for value in selector.values)
    return f"{piece} not {places}" if selector.negated else ("" if pawn else name[-1]) + places


def label(selectors: Sequence[Selector]) -> str:
    """Such as "Black Kg8 Bg7 f7 g6 h7, no e-pawn"."""
    groups = []
    for side, title in (*_SIDES.items(), ("", "")):
        own = [s for s in selectors if ("" if attrs.is_square(s.attribute) else s.attribute[0]) == side]
        words = [_short(selector) for selector in own]
        phrases = [
            " ".join(word for word in words if " " not in word),
            *(word for word in words if " " in word),
        ]
        if own:
            groups.append(f"{title} {', '.join(filter(None, phrases))}".strip())
    return "; ".join(groups)

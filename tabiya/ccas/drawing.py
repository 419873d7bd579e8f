"""Turning selectors into a diagram that shows what is there, what may be, and what is gone."""

from collections.abc import Iterable

import chess

from tabiya.ccas.selectors import Selector
from tabiya.datasets import attributes as attrs
from tabiya.views.boards import Diagram


def diagram_of(selectors: Iterable[Selector]) -> Diagram:
    diagram = Diagram()
    for selector in selectors:
        name = selector.attribute
        for value in selector.values:
            pieces = attrs.placed(name, value).items()
            if selector.negated:
                diagram.ruled_out += pieces
            elif selector.is_plain:
                diagram.pieces.update(pieces)
            else:
                diagram.possible += pieces
        if attrs.absent_value(name) not in selector.values or name in attrs.EXTRAS:
            continue
        if attrs.is_square(name):
            diagram.squares[chess.parse_square(name)] = "filled" if selector.negated else "empty"
            continue
        caption = f"{name[1]}-file" if attrs.is_pawn(name) else name[1:]
        state = "kept" if selector.negated else "gone" if selector.is_plain else "maybe"
        diagram.tray.append((attrs.piece_of(name), caption, state))
        if attrs.is_pawn(name) and selector.is_plain:
            diagram.files.add("abcdefgh".index(name[1]))
    return diagram

"""Patterns in words that the diagram alone decides, with no "queen's knight" or "king's rook"."""

from collections.abc import Iterable
from typing import NamedTuple

import chess

from tabiya.ccas import phrases
from tabiya.ccas.patterns import Pattern, diagram_of
from tabiya.ccas.relations.words import joined, piece_name
from tabiya.ccas.selectors import Selector
from tabiya.datasets import attributes as attrs
from tabiya.datasets.attributes import EXTRAS, SQUARES
from tabiya.questions.counts import NUMBERS, PieceCount, bitboard, count_in, place_words
from tabiya.questions.knowledge import some_piece_on
from tabiya.views.boards import Diagram

_SIDES = {"w": "White", "b": "Black"}
_EXTRA_PIECES = "two queens, three rooks, three knights or two bishops on one colour"


class Clause(NamedTuple):
    """One thing said, as a statement and as a question, both without their last mark."""

    statement: str
    question: str


def _is(subject: str, rest: str, verb: str = "is") -> Clause:
    return Clause(f"{subject} {verb} {rest}", f"{verb.capitalize()} {subject} {rest}")


def _has(side: str, rest: str) -> Clause:
    return Clause(f"{_SIDES[side]} has {rest}", f"Does {_SIDES[side]} have {rest}")


def _denial(statement: str) -> Clause:
    """A bare "no" to a negative question can mean either thing, so it is asked as true or false."""
    return Clause(statement, f"Is it true that {statement}")


def _piece_words(kind: str) -> str:
    """Such as "white knight", for ``wN`` or ``wqN``."""
    return f"{_SIDES[kind[0]].lower()} {chess.piece_name(chess.PIECE_SYMBOLS.index(kind[-1].lower()))}"


def count_clause(count: PieceCount, affirmed: bool = True) -> Clause:
    """Such as "White has exactly one knight"."""
    if not affirmed:
        return _denial(f"{_SIDES[count.kinds[0][0]]} does not have {count.what()}")
    if count.most == 0 and not count.lead:
        return _denial(count.statement())
    if count.side:
        return _has(count.side, count.what())
    return _is("there", count.what(), "are" if count.is_plural else "is")


def _on(squares: list[str]) -> str:
    """A whole file, rank or wing goes by its name."""
    return (
        place_words(bitboard(squares)) or "on the board"
        if len(squares) >= 8
        else f"on {joined(squares, 'or')}"
    )


def _somewhere(kinds: list[str], squares: list[str], negated: bool) -> Clause:
    pieces = joined(list(map(_piece_words, kinds)), "or")
    if len(kinds) == 6 and len({kind[0] for kind in kinds}) == 1:
        pieces = f"{_SIDES[kinds[0][0]].lower()} piece or pawn"
    elif len(kinds) == 2 and kinds[0][1] == kinds[1][1]:
        pieces = f"{_piece_words(kinds[0]).split()[1]} of either colour"
    rest = f"{pieces} {_on(squares)}"
    return _denial(f"there is no {rest}") if negated else _is("there", f"a {rest}")


def _square(selector: Selector) -> Clause | None:
    if selector.values == ("-",):
        return _is(selector.attribute, "occupied" if selector.negated else "empty")
    if "-" in selector.values:
        return None
    return _somewhere(list(selector.values), [selector.attribute], selector.negated)


def _pawns(selector: Selector) -> Clause | None:
    side, file = selector.attribute[0], selector.attribute[1]
    where = f"on the {file}-file"
    if selector.negated:
        return _has(side, f"a pawn {where}") if selector.values == ("0",) else None
    places = [[file + rank for rank in value.split("+")] for value in selector.values if value != "0"]
    if not places:
        return _denial(f"{_SIDES[side]} has no pawn {where}")
    single = [squares[0] for squares in places if len(squares) == 1]
    choices = [(1, joined(single, "or"))] if single else []
    choices += [(len(squares), joined(squares, "and")) for squares in places if len(squares) > 1]
    if "0" in selector.values:
        first, later = f"no pawn {where}", choices
    else:
        (number, squares), *later = choices
        first = f"just {NUMBERS[number]} pawn{'s' * (number > 1)} {where}, on {squares}"
    rest = [f"{'only ' * (number == 1)}{NUMBERS[number]}, on {squares}" for number, squares in later]
    if "0" in selector.values and len(rest) == 1:
        return _has(side, f"either {first} or {rest[0]}")
    return _has(side, f"either {', or '.join([first, *rest])}" if rest else first)


def _piece(selector: Selector) -> Clause | None:
    """A king, queen or bishop."""
    name, squares = selector.attribute, [value for value in selector.values if value != "-"]
    if "-" not in selector.values:
        if name[-1] == "K" and not selector.negated:
            return _is(piece_name(name), _on(squares))
        return _somewhere([name], squares, selector.negated)
    if not squares:
        return _is(piece_name(name), "on the board" if selector.negated else "gone")
    return None if selector.negated else _is(piece_name(name), f"either gone or on {joined(squares, 'or')}")


def _pair(queens: Selector, kings: Selector) -> Clause | None:
    """What two selectors say of a side's rooks or knights, if it needs no names for them."""
    side, piece = queens.attribute[0], _piece_words(queens.attribute).split()[1]
    if (queens.values, queens.negated) == (kings.values, kings.negated):
        if queens.values == ("-",):
            return (
                _has(side, f"two {piece}s") if queens.negated else _denial(f"{_SIDES[side]} has no {piece}")
            )
        if queens.negated and "-" not in queens.values:
            return _somewhere([queens.attribute], list(queens.values), negated=True)
    for present, absent, files in ((queens, kings, "abcd"), (kings, queens, "efgh")):
        if absent.says_absent and present.is_plain and present.values[0][0] in files:
            return _has(side, f"just one {piece}, on {present.values[0]}")
    return None


def _extras(selectors: list[Selector]) -> Clause | None:
    if any(selector.values != ("-",) for selector in selectors):
        return None
    if len(selectors) == 2:
        is_none = not any(selector.negated for selector in selectors)
        return _denial(f"neither side has {_EXTRA_PIECES}") if is_none else None
    side = selectors[0].attribute[0]
    if selectors[0].negated:
        return _has(side, _EXTRA_PIECES)
    return _denial(f"{_SIDES[side]} does not have {_EXTRA_PIECES}")


def _group_of(selector: Selector) -> str:
    """Selectors with the same group are said together."""
    name = selector.attribute
    if count_in(selector):
        return name
    if selector.relation:
        return name.partition(".")[0] + "."
    if name in EXTRAS:
        return "extras"
    return name[0] + name[2] if name[-1] in "RN" else name


def _says_check(selector: Selector) -> bool:
    rival = "b" if selector.attribute[0] == "w" else "w"
    return not selector.negated and {rival + letter for letter in "PNBRQ"} <= set(selector.values)


def _clause(selectors: list[Selector]) -> Clause | None:
    first = selectors[0]
    if counted := count_in(first):
        return count_clause(*counted)
    if first.relation:
        if first.attribute.endswith("K.attacked_by") and len(selectors) == 1 and _says_check(first):
            return _is(_SIDES[first.attribute[0]], "in check")
        kind = some_piece_on(first)
        return _somewhere([kind], list(first.values), False) if kind and len(selectors) == 1 else None
    if first.attribute in EXTRAS:
        return _extras(selectors)
    if first.attribute[-1] in "RN":
        return _pair(first, selectors[1]) if len(selectors) == 2 else None
    if attrs.is_square(first.attribute):
        return _square(first)
    return _pawns(first) if attrs.is_pawn(first.attribute) else _piece(first)


def clauses(pattern: Pattern) -> list[Clause]:
    """All that a pattern says. What has no such wording keeps the words of ``phrases``.

    "A white queen on d1" is ``[wQ=d1]`` only where White has no second queen, which is asked first.
    """
    groups: dict[str, list[Selector]] = {}
    for selector in pattern.selectors:
        groups.setdefault(_group_of(selector), []).append(selector)
    found = []
    for file in chess.FILE_NAMES:
        if all(groups.get(name) == [Selector(name, ("0",))] for name in (f"w{file}p", f"b{file}p")):
            found.append(_is(f"the {file}-file", "open (no pawn on it)"))
            del groups[f"w{file}p"], groups[f"b{file}p"]
    for selectors in groups.values():
        if clause := _clause(selectors):
            found.append(clause)
        elif len(selectors) == 1 and not selectors[0].relation:
            found.append(Clause(phrases.statement(selectors[0]), phrases.question(selectors)[:-1]))
        else:
            found += map(_denial, phrases.statements(selectors))
    return found


def question(pattern: Pattern) -> str:
    """Such as "Is there a white knight on c3?"."""
    said = clauses(pattern)
    if len(said) == 1:
        return f"{said[0].question}?"
    return f"Is all this true: {'; '.join(clause.statement for clause in said)}?"


def opposite_without_relations(pattern: Pattern) -> Pattern | None:
    """For "some knight, or rook, is on one of these squares": that neither of the two is. Otherwise None."""
    kind = some_piece_on(pattern.selectors[0])
    if len(pattern) > 1 or kind is None or kind[1] not in "RN":
        return None
    squares = pattern.selectors[0].values
    return Pattern(Selector.of(kind[0] + wing + kind[1], squares, negated=True) for wing in "qk")


def open_pieces_text(attributes: Iterable[str]) -> str:
    """Such as "White's queen, knights and a-pawn; Black's king"."""
    by_side: dict[str, list[str]] = {}
    for name in attributes:
        piece = (
            f"{_piece_words(name).split()[1]}s" if name[-1] in "RN" else piece_name(name).partition(" ")[2]
        )
        by_side.setdefault(_SIDES[name[0]], []).append(piece)
    return "; ".join(
        f"{side}'s {joined(list(dict.fromkeys(pieces)), 'and')}" for side, pieces in by_side.items()
    )


def squares_named(pattern: Pattern) -> set[int]:
    """The squares to look at. For a file that is said to have no pawn, they are those where one could be."""
    squares = set()
    for selector in pattern.selectors:
        name = selector.attribute
        if selector.relation:
            squares |= {SQUARES.index(value) for value in selector.values if value in SQUARES}
        elif attrs.is_square(name):
            squares.add(SQUARES.index(name))
        else:
            is_file = attrs.is_pawn(name) and selector.values == ("0",)
            for value in ["2+3+4+5+6+7"] if is_file else selector.values:
                squares |= attrs.placed(name, value).keys()
    return squares


def diagram(pattern: Pattern) -> Diagram:
    """The pieces that a pattern names, with its squares marked. Rooks and knights get no names."""
    drawn = diagram_of(selector for selector in pattern.selectors if not selector.relation)
    drawn.tray = [(piece, caption.lstrip("qk"), state) for piece, caption, state in drawn.tray]
    for selector in pattern.selectors:
        if kind := some_piece_on(selector):
            for square in selector.values:
                drawn.possible += attrs.placed(square, kind).items()
    drawn.marked = squares_named(pattern)
    return drawn

"""What "two black rooks" or "no e-pawn" says, where they stand and where they are gone."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import or_

import chess
from lark import Tree

from tabiya.concepts.protocol import Concept
from tabiya.errors import InputError
from tabiya.questions.claims import all_of, any_of
from tabiya.questions.counts import EVERY_PIECE, NOUNS, NUMBERS, PieceCount, kinds_of
from tabiya.questions.grammar.places import Place, file_named, shade_named, usual_side
from tabiya.questions.grammar.syntax import branches, tokens, word

Range = tuple[int | None, int | None]  # the least and the most

_LETTERS = {noun: letter for letter, noun in NOUNS.items()} | {"minor": "NB", "major": "RQ", "heavy": "RQ"}
_NUMBERS = [*NUMBERS, "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen"]
_AT_THE_START = {"P": 8, "N": 2, "B": 2, "R": 2, "Q": 1, "K": 1}


def letters_named(noun: str) -> str:
    """Such as "NB", for "minor pieces"."""
    return _LETTERS.get(noun.split()[0].removesuffix("s"), "P" if "-pawn" in noun else EVERY_PIECE)


def _number(text: str) -> int:
    first = text.removeprefix("a ").split()[0]
    if first.isdecimal():
        return int(first)
    return _NUMBERS.index(first) if first in _NUMBERS else 2 if first == "pair" else 1


def range_of(amount: Tree) -> Range | None:
    """For an amount that has a number. "Two" is exactly two."""
    numbers = sorted(map(_number, tokens(amount, "NUMBER")))
    if not numbers:
        return None
    least, most, bound = numbers[0], numbers[-1], word(amount, "BOUND", "OR_BEYOND")
    if tokens(amount, "OR") and most - least > 1:
        raise InputError(f"ask about {least} and about {most} in two lines, or say '{least} to {most}'.")
    if bound in ("more than", "over"):
        return least + 1, None
    if bound in ("fewer than", "less than", "under"):
        if not most:
            raise InputError("nothing is fewer than none. Try 'White has no pawns'.")
        return None, most - 1
    if bound in ("at least", "or more", "no fewer than", "no less than"):
        return least, None
    if bound in ("at most", "or fewer", "or less", "no more than", "up to"):
        return None, most
    return least, most


@dataclass(frozen=True)
class Pieces:
    """The words before the place."""

    letters: str
    squares: chess.Bitboard  # to which "e-pawn" or "dark-squared" confines them
    is_plural: bool
    amount: str  # the type of its first word, such as "ANY" or "NO"; or nothing
    range: Range | None  # if the amount has a number
    is_only: bool  # as in "only one knight"
    is_other: bool
    colour: str

    @classmethod
    def of(cls, tree: Tree) -> "Pieces":
        nouns = [str(noun) for noun in tokens(tree, "PIECE", "FILE_PAWN")] or ["piece"]
        files = [file_named(noun) for noun in tokens(tree, "FILE_PAWN")]
        letters = "".join(map(letters_named, nouns))
        squares = reduce(or_, files) if files else chess.BB_ALL
        if 0 < len(files) < len(nouns):
            raise InputError("ask about the pawn and about the piece in two lines.")
        if shade := word(tree, "SHADED"):
            if letters != "B":
                raise InputError("only a bishop is light or dark. Try 'White has a knight on a dark square'.")
            squares = shade_named(shade)
        amount = next(iter(branches(tree, "amount")), Tree("amount", [*tokens(tree, "ANYTHING", "NOTHING")]))
        first = next((token.type for token in amount.children), "")  # type: ignore[union-attr]
        return cls(
            letters="".join(letter for letter in EVERY_PIECE if letter in letters),
            squares=squares,
            is_plural=nouns[-1].endswith(("s", "men")) and not files,
            amount="NUMBER" if range_of(amount) else {"ANYTHING": "ANY", "NOTHING": "NO"}.get(first, first),
            range=range_of(amount),
            is_only=word(amount, "BOUND") in ("only", "just") or word(amount, "NUMBER").endswith("lone"),
            is_other=bool(tokens(tree, "OTHER")),
            colour=word(tree, "COLOUR")[:1],
        )

    @property
    def is_one_each(self) -> bool:
        """Whether it is "the kings" or "the queens", and so one of each side."""
        return self.is_plural and self.letters in ("K", "Q") and self.amount in ("", "BOTH")

    def _at_the_start(self, sides: str) -> int:
        if self.squares != chess.BB_ALL:
            return len(sides) * (1 if self.letters == "B" else self.squares.bit_count() // 8)
        return len(sides) * sum(_AT_THE_START[letter] for letter in self.letters)

    def count(self, sides: str, range: Range = (1, None), squares: int = chess.BB_ALL) -> PieceCount:
        if not self.squares & squares:
            raise InputError("that piece can never stand there. Check the square.")
        return PieceCount(kinds_of(sides, self.letters), self.squares & squares, *range)

    def _range(self, sides: str) -> Range:
        if self.amount == "BOTH" and self._at_the_start(sides) != 2:
            raise InputError("whose? 'Both' needs a side that has two, as in 'White has both knights'.")
        return self.range or {"NO": (0, 0), "BOTH": (2, 2)}.get(self.amount, (1, None))

    def on_the_board(self, sides: str) -> Concept:
        if self.amount == "ALL":
            return self.count(sides, (self._at_the_start(sides),) * 2)
        return self.count(sides, self._range(sides))

    def gone(self, sides: str) -> Concept:
        """Of those that a side starts with."""
        full = self._at_the_start(sides)
        if self.amount in ("ALL", "BOTH") or (self.is_plural and not self.amount):
            self._range(sides)
            return self.count(sides, (0, 0))
        least, most = self._range(sides)
        if (least or 0) > full:
            raise InputError(
                f"there were only {full} of those. Ask how many are left: 'White has one knight'."
            )
        left = (None if most is None else max(full - most, 0), None if least is None else full - least)
        return self.count(sides, (left[0], None) if most == 0 else left)

    def standing(self, sides: str, place: Place, *, is_definite: bool) -> Concept:
        """``sides`` is empty if each square's usual side is meant. "The rooks" are definite: all of them."""
        if len(sides) == 2 and place.depends_on_side:
            if self.amount not in ("", "A", "ANY", "NO"):
                raise InputError("whose? Put White or Black before that.")
            each = [self.standing(side, place, is_definite=is_definite) for side in sides]
            return all_of(each) if self.amount == "NO" else any_of(each)
        view = sides if len(sides) == 1 else "w"
        areas, whole = place.each(view, self.letters), place.whole(view, self.letters)
        if len(areas) > 1 and not place.is_choice and self.amount != "NO":
            return self._on_each(sides, place, areas)
        if (
            place.is_all("SQUARE")
            and len(areas) == 1
            and self.is_plural
            and self.amount in ("", "BOTH", "ALL")
        ):
            raise InputError("that is one square for several pieces. Try 'rooks on a8 and f8'.")
        is_all_of_them = is_definite and self.is_plural and not self.amount and not place.is_all("SQUARE")
        if is_all_of_them and not sides:
            raise InputError("whose? Put White or Black before that.")
        sides = sides or (usual_side(whole) if place.is_all("SQUARE") else "w")
        if self.amount == "ALL" or is_all_of_them:
            return all_of([self.count(sides, squares=whole), self.count(sides, (0, 0), ~whole)])
        return self.count(sides, self._range(sides), whole)

    def _on_each(self, sides: str, place: Place, areas: list[chess.Bitboard]) -> Concept:
        if len(set(areas)) < len(areas):
            raise InputError("the list names one place twice. Check its squares.")
        if self.amount in ("ALL", "ANY") or self.range not in (None, (len(areas), len(areas))):
            raise InputError(
                "join the places with 'or' to count the pieces on them all, or ask in two lines."
            )
        if place.is_all("SQUARE") and self.letters in ("K", "Q", "R", "B", "N"):
            noun = NOUNS[self.letters]
            if not self.is_plural or len(areas) > self._at_the_start(sides or "wb"):
                raise InputError(
                    f"is '{place.areas[-1][0]}' a {noun} too? Name each piece, as in "
                    "'knights on c3 and f3, pawn on e4', or join the squares with 'or'."
                )
        usual = {area: usual_side(area) if place.is_all("SQUARE") else "w" for area in areas}
        return all_of(self.count(sides or usual[area], squares=area) for area in areas)


def without(claim: Concept, known: dict[int, str]) -> Concept:
    """A count of the *other* pieces: it leaves out those that are known, which are given by square."""
    if not isinstance(claim, PieceCount):
        raise InputError("ask about other pieces in a short line, such as 'any other white pawns?'")
    found = chess.SquareSet(square for square, kind in known.items() if kind in claim.kinds)
    return replace(claim, besides=int(found) & claim.squares)

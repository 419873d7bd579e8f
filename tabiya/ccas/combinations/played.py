"""``Played``: a combination as it was played in one line, with its real pieces, its sentence and its diagram."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import chess

from tabiya.ccas.combinations import fact_kernel as verbs
from tabiya.ccas.combinations.lines import Line
from tabiya.ccas.combinations.notation import Fact
from tabiya.ccas.combinations.sentences import told
from tabiya.views.boards import Arrow, Diagram

_COLOURS = {
    verbs.ATTACKS: "red",
    verbs.THREATENS: "red",
    verbs.PINS: "red",
    verbs.SHIELDS: "red",
    verbs.GUARDS: "green",
}


@dataclass(frozen=True, eq=False)
class Played:
    """One occurrence of a combination."""

    facts: tuple[Fact, ...]
    length: int
    line: Line
    first: int  # the ply after its first move
    cast: Mapping[str, int]  # the piece in each role

    @property
    def side(self) -> str:
        """Who plays it."""
        return "black" if self.line.side(self.first) else "white"

    @property
    def last(self) -> int:
        """The ply at which it pays off, or else that of its last move."""
        end = self.first + self.length - 1
        return max(end, self.line.payoff(self.first, end - (self.length + 1) % 2))

    @property
    def gain(self) -> int:
        """The points that it wins for good. A mate counts 1,000."""
        return self.line.gain(self.first, self.last)

    def board(self) -> chess.Board:
        """The position before its first move."""
        return self.line.board(self.first - 1)

    def moves(self) -> list[chess.Move]:
        """From its first move to its payoff."""
        return [self.line.move(ply) for ply in range(self.first, self.last + 1)]

    def squares(self) -> dict[str, int | None]:
        """Where the piece in each role stands before the first move."""
        return {role: self.line.square(self.first - 1, piece) for role, piece in self.cast.items()}

    def _numbered(self, step: int) -> str:
        ply = self.first + step - 1
        return f"{self.line.board(ply - 1).variation_san([self.line.move(ply)])}: " if step else ""

    def sentence(self) -> str:
        """What happens, move by move, naming the pieces by the squares on which they began."""
        line, before = self.line, self.first - 1
        nouns = {role: chess.piece_name(line.kind(before, piece)) for role, piece in self.cast.items()}
        repeated = {noun for noun, count in Counter(nouns.values()).items() if count > 1}
        first, again = {}, {}
        for role, square in self.squares().items():
            noun = nouns[role]
            is_plain = square is None or (noun == "king" and noun not in repeated)
            first[role] = f"the {noun}" if is_plain else f"the {chess.square_name(square or 0)}-{noun}"
            again[role] = first[role] if noun in repeated else f"the {noun}"
        return told(self.facts, self.side, first, again, self._numbered)

    def diagram(self) -> Diagram:
        """The position before the first move, with the moves as numbered arrows. Pieces with no part are pale."""
        line, pieces = self.line, self.board().piece_map()
        plies = range(self.first, self.last + 1)
        actors = {*self.cast.values(), *map(line.mover, plies), *map(line.victim, plies)}
        squares = {line.square(self.first - 1, piece) for piece in actors if piece is not None}
        if any(fact.verb == verbs.IS_MATED for fact in self.facts):
            king = line.square(self.last, line.king(1 - line.side(self.first)))
            squares |= set(chess.SquareSet(chess.BB_KING_ATTACKS[king or 0]))
        numbered = [
            Arrow(move.from_square, move.to_square, "yellow" if index % 2 else "blue")
            for index, move in enumerate(self.moves())
        ]
        arrows = list(numbered)
        for fact in self.facts:
            if fact.verb in _COLOURS and not fact.denied:
                tail, head = (line.square(self.first + fact.step - 1, self.cast[role]) for role in fact.roles)
                if (
                    tail is not None
                    and head is not None
                    and all(arrow[:2] != (tail, head) for arrow in arrows)
                ):
                    arrows.append(Arrow(tail, head, _COLOURS[fact.verb]))
        return Diagram(
            pieces={square: piece for square, piece in pieces.items() if square in squares},
            context={square: piece for square, piece in pieces.items() if square not in squares},
            arrows=arrows,
            numbered=numbered,
        )

"""What a move or a route achieves on one board, in a coach's words: "blockades the pawn on d4".

Each aim is a fact of the board after the move. None says that the move is good, or safe.
"""

from collections.abc import Iterator, Sequence

import chess
from chess import BB_FILES, BB_PAWN_ATTACKS, BB_SQUARES, BLACK, WHITE, scan_forward

from tabiya.structures.piece_aims import (
    ABOVE,
    KINGSIDE,
    MIDDLE,
    NEIGHBOURS,
    PLAN,
    QUEENSIDE,
    REASON,
    REMARK,
    Aim,
    PieceView,
    worded,
)


def aims(board: chess.Board, moves: chess.Move | Sequence[chess.Move]) -> list[str]:
    """What a move achieves, the most telling first; often nothing. Each phrase can follow the move's name.

    Several moves are the route of one piece, played with no replies, by either side. The list is empty if
    that piece is not on the board, or if the route ends on a piece of its own side.
    """
    route = [moves] if isinstance(moves, chess.Move) else list(moves)
    piece = board.piece_at(route[0].from_square) if route else None
    if piece is None or board.color_at(route[-1].to_square) == piece.color:
        return []
    flip = 0 if piece.color else 56
    before: chess.BaseBoard = chess.BaseBoard.copy(board) if piece.color else chess.BaseBoard.mirror(board)
    found: list[Aim] = []
    for move in route:
        seen = MoveView(before, move.from_square ^ flip, move.to_square ^ flip, piece.color)
        if piece.piece_type == chess.PAWN or move is route[-1]:
            found += seen.aims(route[0].from_square ^ flip)
        before = seen.after
    return list(worded(found))


def opened_files(before: chess.BaseBoard, later: chess.BaseBoard, files: Sequence[int]) -> Iterator[Aim]:
    """Those of these files from which White's pawns have gone."""
    had, has = (board.pieces_mask(chess.PAWN, WHITE) for board in (before, later))
    for file in files:
        if had & BB_FILES[file] and not has & BB_FILES[file]:
            yield Aim(REASON, f"opens the {chess.FILE_NAMES[file]}-file")


class MoveView(PieceView):
    """A move on a board that is turned so that it is White's."""

    def __init__(
        self, before: chess.BaseBoard, origin: chess.Square, target: chess.Square, colour: chess.Color
    ) -> None:
        after = before.copy()
        piece = after.remove_piece_at(origin)
        is_pawn_capture = before.pawns & BB_SQUARES[origin] and (origin ^ target) & 7
        if is_pawn_capture and target >= chess.A6 and not before.occupied & BB_SQUARES[target]:
            after.remove_piece_at(target - 8)  # en passant
        after.set_piece_at(target, piece)
        super().__init__(after, target, colour)
        self.before, self.origin, self.victim = before, origin, before.piece_type_at(target)

    def aims(self, start: chess.Square) -> list[Aim]:
        """``start`` is where the piece's route began."""
        if self.piece == chess.PAWN:
            if (self.origin ^ self.square) & 7:
                return list(opened_files(self.before, self.after, [self.origin & 7]))
            return [*self._breaks(), *self._advances()] if self.rank < 7 else []
        if self.victim:
            return list(self._exchanges())
        return [*self.duties(self.origin, self.before.attacks_mask(self.origin)), *self._transfers(start)]

    def _breaks(self) -> Iterator[Aim]:
        is_carlsbad = self.theirs & chess.BB_C6 and self.theirs & chess.BB_D5 and self.ours & chess.BB_D4
        is_outnumbered = (self.ours & QUEENSIDE).bit_count() < (self.theirs & QUEENSIDE).bit_count()
        if (
            self.square in (chess.B4, chess.B5)
            and is_carlsbad
            and is_outnumbered
            and not self.ours & BB_FILES[2]
        ):
            yield Aim(PLAN, "carries out the minority attack")
        blocked = self.theirs & self.ours << 8
        for pawn in scan_forward(self.attacks & self.theirs):
            name, is_blocked = self.name(pawn), BB_SQUARES[pawn] & blocked
            if is_blocked and BB_PAWN_ATTACKS[BLACK][pawn] & blocked & MIDDLE:
                yield Aim(PLAN, f"attacks the base of the chain on {name}")
            elif is_blocked and BB_PAWN_ATTACKS[WHITE][pawn] & blocked and BB_SQUARES[pawn] & MIDDLE:
                yield Aim(PLAN, f"attacks the head of the chain on {name}")
            elif (
                self.king_is_on_wing
                and chess.square_distance(pawn, self.king) <= 2
                and pawn & 7 not in (3, 4)
            ):
                yield Aim(PLAN, f"attacks the king's shelter on {name}")
            elif self.file in (3, 4):
                yield Aim(PLAN, f"breaks in the centre against {name}")
            elif BB_SQUARES[pawn] & chess.BB_CENTER:
                yield Aim(PLAN, f"challenges the centre pawn on {name}")
            else:
                yield Aim(PLAN, f"challenges the pawn on {name}")

    def _advances(self) -> Iterator[Aim]:
        board, here, is_break = self.after, BB_SQUARES[self.square], self.attacks & self.theirs
        wing = "queenside" if self.file < 3 else "kingside" if self.file > 4 else ""
        files = QUEENSIDE if self.file < 3 else KINGSIDE
        # A centre pawn that has been stopped in our half can no longer hold back a wing.
        theirs = self.theirs & (files | BB_FILES[3 if self.file < 3 else 4] & (ABOVE[3] | ~(self.ours << 8)))
        has_majority = (self.ours & files).bit_count() > theirs.bit_count()
        stoppers = self.theirs & (BB_FILES[self.file] | NEIGHBOURS[self.file])
        if not stoppers & ABOVE[self.rank]:
            verb = "makes a" if stoppers & ABOVE[self.origin >> 3] else "pushes the"
            yield Aim(PLAN, f"{verb} passed pawn")
        elif self.rank > 2 and self.king_is_on_wing and wing and BB_SQUARES[self.king] & files:
            if not is_break and (self.file != 5 or self.rank > 3):
                yield Aim(PLAN, "advances on the king")
        elif self.rank > 2 and wing and has_majority:
            yield Aim(REASON, f"advances the {wing} majority")
        for square in scan_forward(self.attacks & self.enemies(board.knights | board.bishops)):
            piece = chess.piece_name(board.piece_type_at(square) or chess.PAWN)
            yield Aim(REASON, f"attacks the {piece} on {self.name(square)}")
        if self.square in (chess.D4, chess.E4) and self.ours & chess.BB_D4 and self.ours & chess.BB_E4:
            yield Aim(PLAN, "builds a pawn centre")
        elif self.origin in (chess.D4, chess.E4) and not here << 8 & self.theirs:
            if not self.ours & NEIGHBOURS[self.file]:
                yield Aim(PLAN, "advances the isolated pawn")
            elif self.ours & NEIGHBOURS[self.file] & MIDDLE & chess.BB_RANK_4:
                yield Aim(PLAN, "sets the centre rolling")
        had_tension = BB_PAWN_ATTACKS[WHITE][self.origin] & self.theirs
        if had_tension and here << 8 & self.theirs and self.file in (3, 4):
            yield Aim(PLAN, "closes the centre")
        elif had_tension and not is_break:
            yield Aim(REMARK, "releases the tension")
        for bishop in scan_forward(self.friends(board.bishops)):
            gained = board.attacks_mask(bishop) & ~self.before.attacks_mask(bishop) & ~self.ours
            if gained.bit_count() >= 3:
                yield Aim(REMARK, f"opens the diagonal of the bishop on {self.name(bishop)}")
        if not is_break:
            yield from (Aim(REASON, f"prepares {move}") for move in self.guarded_breaks(self.attacks))
        if self.square == chess.A4 and self.theirs & (chess.BB_B6 | chess.BB_B7):
            yield Aim(REASON, f"restrains {'...' if self.colour else ''}{self.name(chess.B5)}")
        if self.rank > 2:
            yield Aim(REMARK, f"gains space on the {wing}" if wing else "gains space in the centre")
        for pawn in scan_forward(self.attacks & self.ours & chess.BB_CENTER):
            yield Aim(REMARK, f"supports the pawn on {self.name(pawn)}")

    def _transfers(self, start: chess.Square) -> Iterator[Aim]:
        if self.piece == chess.KNIGHT and self.square != chess.F3:
            if self.file > 4 >= start & 7 and self.rank > 1:
                yield Aim(REASON, "brings the knight to the kingside")
            is_locked = self.ours & chess.BB_E4 and self.theirs & chess.BB_E5 and self.theirs & chess.BB_D4
            if start == chess.F3 and self.ours & chess.BB_F2 and is_locked:
                yield Aim(REASON, "clears the way for the f-pawn")
        was_behind = self.origin < chess.A3 and self.origin not in (chess.B2, chess.G2)
        if self.piece == chess.BISHOP and self.rank > 2 and was_behind and self.is_bad_bishop():
            yield Aim(PLAN, "brings the bad bishop outside the pawns")
        was, now = (chess.square_distance(square, chess.E5) for square in (self.origin, self.square))
        if self.piece == chess.KING and not self.after.queens and now < was and self.rank > 0:
            yield Aim(REASON, "brings the king towards the centre")

    def _exchanges(self) -> Iterator[Aim]:
        """Nothing for a capture that cannot be answered on its square."""
        board, takers = self.after, self.after.attackers_mask(BLACK, self.square)
        if not takers or not self.victim:
            return
        is_lost = takers & self.theirs or not board.attackers_mask(WHITE, self.square)
        if self.piece == chess.ROOK and self.victim in (chess.KNIGHT, chess.BISHOP) and is_lost:
            yield Aim(PLAN, "sacrifices the exchange")
        if self.piece == self.victim == chess.QUEEN:
            yield Aim(REASON, "exchanges queens")
        if self.victim == chess.BISHOP and self.is_fianchetto(self.square):
            yield Aim(REASON, "removes the fianchettoed bishop")
        bishops = [(self.before.bishops & self.before.occupied_co[side]).bit_count() for side in chess.COLORS]
        if (self.piece, self.victim, bishops) == (chess.KNIGHT, chess.BISHOP, [2, 2]):
            yield Aim(REASON, "gains the bishop pair")
        if not takers & ~self.theirs and self.theirs & BB_FILES[self.file]:
            yield Aim(REASON, f"doubles the {chess.FILE_NAMES[self.file]}-pawns")
        if self.victim == chess.KNIGHT:
            for square in scan_forward(chess.BB_KNIGHT_ATTACKS[self.square] & chess.BB_CENTER & ~self.theirs):
                if self.is_outpost(square) and not BB_SQUARES[square] & self.ours and square != self.origin:
                    yield Aim(PLAN, f"removes a guard of the outpost on {self.name(square)}")

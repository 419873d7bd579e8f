"""What a move or a route achieves on one board, in a coach's words: "blockades the pawn on d4".

Each aim is a fact of the board after the move. None says that the move is good, or safe.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import chess
from chess import BB_FILES, BB_PAWN_ATTACKS, BB_SQUARES, BLACK, WHITE, scan_forward

# How much an aim tells: the reason for a plan, a reason for a move, or a remark.
PLAN, REASON, REMARK = 3, 2, 1

_NEIGHBOURS = [sum(BB_FILES[near] for near in (file - 1, file + 1) if 0 <= near < 8) for file in range(8)]
_ABOVE = [chess.BB_ALL << 8 * (rank + 1) & chess.BB_ALL for rank in range(8)]
_QUEENSIDE, _KINGSIDE = sum(BB_FILES[:3]), sum(BB_FILES[5:])
_MIDDLE = sum(BB_FILES[2:6]) & (chess.BB_RANK_4 | chess.BB_RANK_5)
_WORTH = (0, 1, 3, 3, 5, 9, 100)


class Aim(NamedTuple):
    weight: int
    words: str


def aims(board: chess.Board, moves: chess.Move | Sequence[chess.Move]) -> list[str]:
    """What a move achieves, the most telling first; often nothing. Each phrase can follow the move's name.

    Several moves are the route of one piece, played with no replies, by either side. The list is empty if
    that piece is not on the board, or if the route ends on a piece of its own side.
    """
    route = [moves] if isinstance(moves, chess.Move) else list(moves)
    piece = board.piece_at(route[0].from_square)
    if piece is None or board.color_at(route[-1].to_square) == piece.color:
        return []
    flip = 0 if piece.color else 56
    before = chess.BaseBoard.copy(board) if piece.color else chess.BaseBoard.mirror(board)
    found: list[Aim] = []
    for move in route:
        seen = MoveView(before, move.from_square ^ flip, move.to_square ^ flip, piece.color)
        if piece.piece_type == chess.PAWN or move is route[-1]:
            found += seen.aims(route[0].from_square ^ flip)
        before = seen.after
    return list(dict.fromkeys(aim.words for aim in sorted(found, key=lambda aim: -aim.weight)))


def opened_files(before: chess.BaseBoard, later: chess.BaseBoard, files: Sequence[int]) -> Iterator[Aim]:
    """Those of these files from which White's pawns have gone."""
    had, has = (board.pieces_mask(chess.PAWN, WHITE) for board in (before, later))
    for file in files:
        if had & BB_FILES[file] and not has & BB_FILES[file]:
            yield Aim(REASON, f"opens the {chess.FILE_NAMES[file]}-file")


class PieceView:
    """A piece on a board that is turned so that it is White's. ``colour`` is its real one, for the words."""

    def __init__(self, board: chess.BaseBoard, square: chess.Square, colour: chess.Color) -> None:
        self.after, self.square, self.colour = board, square, colour
        self.file, self.rank = square & 7, square >> 3
        self.piece = board.piece_type_at(square) or chess.PAWN
        self.ours, self.theirs = (board.pawns & board.occupied_co[side] for side in chess.COLORS)
        self.attacks = board.attacks_mask(square)
        king = board.king(BLACK)
        self.king = chess.E8 if king is None else king

    def name(self, square: chess.Square) -> str:
        return chess.SQUARE_NAMES[square if self.colour else square ^ 56]

    def enemies(self, pieces: int) -> int:
        return pieces & self.after.occupied_co[BLACK]

    def friends(self, pieces: int) -> int:
        return pieces & self.after.occupied_co[WHITE] & ~BB_SQUARES[self.square]

    @property
    def king_is_on_wing(self) -> bool:
        """Whether the enemy king has castled, and there is a queen to attack it with."""
        return self.king & 7 not in (3, 4, 5) and bool(self.after.queens & self.after.occupied_co[WHITE])

    def is_hole(self, square: chess.Square) -> bool:
        """Whether no enemy pawn could come to attack it."""
        return not self.theirs & _NEIGHBOURS[square & 7] & _ABOVE[square >> 3]

    def is_outpost(self, square: chess.Square) -> bool:
        is_guarded = bool(BB_PAWN_ATTACKS[BLACK][square] & self.ours)
        return 3 <= square >> 3 <= 5 and is_guarded and self.is_hole(square)

    def weakness(self, pawn: chess.Square) -> str:
        """An enemy pawn's adjective, with a space after it; empty for an ordinary pawn."""
        file, rank = pawn & 7, pawn >> 3
        neighbours = self.theirs & _NEIGHBOURS[file]
        if not self.ours & (BB_FILES[file] | _NEIGHBOURS[file]) & ~_ABOVE[rank - 1]:
            return "passed "
        if not neighbours:
            return "isolated "
        is_held = BB_PAWN_ATTACKS[BLACK][pawn - 8] & self.ours and not self.ours & BB_FILES[file]
        return "backward " if is_held and not neighbours & _ABOVE[rank - 1] else ""

    def duties(self, attacked_before: int = 0) -> Iterator[Aim]:
        """What a piece other than a pawn does where it stands. Old attacks are left out."""
        fresh = self.attacks & ~attacked_before
        yield from self._posts()
        if self.piece == chess.ROOK:
            yield from self._rook_lines()
        if self.piece in (chess.BISHOP, chess.QUEEN):
            yield from self._diagonals(fresh)
        if self.piece != chess.KING:
            yield from self._targets(fresh)

    def _posts(self) -> Iterator[Aim]:
        ahead, here = self.square + 8, self.name(self.square)
        is_before_pawn = ahead < 64 and self.theirs & BB_SQUARES[ahead]
        if is_before_pawn and self.piece not in (chess.ROOK, chess.QUEEN) and (kind := self.weakness(ahead)):
            yield Aim(PLAN, f"blockades the {kind}pawn on {self.name(ahead)}")
        if self.piece in (chess.KNIGHT, chess.BISHOP) and self.is_outpost(self.square):
            yield Aim(PLAN, f"occupies the outpost on {here}")
        elif self.piece == chess.KNIGHT and 3 <= self.rank <= 5 and 0 < self.file < 7:
            if self.rank > 3 and self.is_hole(self.square):
                yield Aim(PLAN, f"occupies the hole on {here}")
            elif BB_SQUARES[self.square] & _MIDDLE:
                where = "in the centre" if self.file in (3, 4) else f"on {here}"
                yield Aim(PLAN if self.rank > 3 else REASON, f"posts the knight {where}")
        elif self.piece == chess.KNIGHT:
            for square in scan_forward(self.attacks & _MIDDLE & ~self.after.pawns):
                if self.is_outpost(square):
                    yield Aim(REASON, f"controls the outpost on {self.name(square)}")

    def _rook_lines(self) -> Iterator[Aim]:
        file, letter = BB_FILES[self.file], chess.FILE_NAMES[self.file]
        sees_ahead = self.attacks & file & _ABOVE[self.rank]
        if self.rank == 6:
            yield Aim(PLAN, "reaches the seventh rank")
        elif not self.ours & file and self.friends(self.after.rooks) & self.attacks & file:
            yield Aim(PLAN, f"doubles rooks on the {letter}-file")
        elif self.rank in (2, 3) and self.king_is_on_wing and abs(self.file - (self.king & 7)) <= 1:
            yield Aim(PLAN, "swings the rook towards the king")
        elif not self.ours & file and not sees_ahead & self.friends(self.after.bishops):
            yield Aim(REASON, f"takes the {'half-open' if self.theirs & file else 'open'} {letter}-file")
        elif (pawn := sees_ahead & self.ours) and not pawn << 8 & self.theirs and self.file not in (0, 7):
            yield Aim(REMARK, f"backs the {letter}-pawn")

    def _diagonals(self, fresh: int) -> Iterator[Aim]:
        board = self.after
        partners = self.friends(board.queens if self.piece == chess.BISHOP else board.bishops)
        for partner in scan_forward(partners & self.attacks):
            line = chess.ray(self.square, partner)
            if partner & 7 == self.file or partner >> 3 == self.rank or not self.king_is_on_wing:
                continue
            shelter = line & self.theirs & chess.BB_KING_ATTACKS[self.king]
            if shelter and not chess.between(self.square, chess.lsb(shelter)) & board.pawns:
                yield Aim(PLAN, f"lines up queen and bishop against {self.name(chess.lsb(shelter))}")
        if self.piece != chess.BISHOP:
            return
        for bishop in scan_forward(fresh & self.enemies(board.bishops)):
            if bishop in (chess.G7, chess.B7) and self.theirs & BB_SQUARES[bishop - 8]:
                yield Aim(PLAN, "offers to exchange the fianchettoed bishop")
            elif self.is_bad_bishop():
                yield Aim(PLAN, "offers to exchange the bad bishop")
            else:
                yield Aim(REASON, f"offers to exchange the {shade(self.square, self.colour)} bishops")
        for knight in scan_forward(fresh & self.enemies(board.knights)):
            for behind in scan_forward(
                chess.ray(self.square, knight) & self.enemies(board.kings | board.queens)
            ):
                if chess.between(self.square, behind) & board.occupied == BB_SQUARES[knight]:
                    yield Aim(REASON, f"pins the knight on {self.name(knight)}")
        is_long = self.file in (self.rank, 7 - self.rank)
        if is_long and self.rank < 3 and self.attacks & chess.BB_CENTER & ~self.ours:
            yield Aim(REASON, "takes the long diagonal")

    def is_bad_bishop(self) -> bool:
        """Whether two of its side's centre pawns are on its shade, and one of those is blocked."""
        squares = (
            chess.BB_LIGHT_SQUARES
            if BB_SQUARES[self.square] & chess.BB_LIGHT_SQUARES
            else chess.BB_DARK_SQUARES
        )
        pawns = self.ours & squares & sum(BB_FILES[2:6]) & _ABOVE[1]
        return pawns.bit_count() >= 2 and bool(pawns << 8 & self.theirs)

    def _targets(self, fresh: int) -> Iterator[Aim]:
        zone = chess.BB_KING_ATTACKS[self.king] if self.king_is_on_wing else 0
        is_near = chess.square_distance(self.square, self.king) <= 4 and abs(self.file - (self.king & 7)) <= 2
        if fresh & zone and is_near and self.piece != chess.ROOK:
            yield Aim(PLAN if self.piece != chess.BISHOP else REASON, "joins the attack on the king")
        elif self.piece == chess.BISHOP and (shelter := fresh & zone & self.theirs):
            yield Aim(REASON, f"aims at {self.name(chess.lsb(shelter))}")
        for pawn in scan_forward(fresh & self.theirs & ~zone):
            kind, is_guarded = self.weakness(pawn), BB_PAWN_ATTACKS[WHITE][pawn] & self.theirs
            is_fixed = BB_SQUARES[pawn - 8] & self.ours or not self.ours & BB_FILES[pawn & 7]
            if not is_guarded and (kind or (is_fixed and pawn < chess.A7)):
                yield Aim(REASON, f"presses on the {kind}pawn on {self.name(pawn)}")
        for pawn in scan_forward(fresh & self.ours & _MIDDLE):
            if self.after.attackers_mask(BLACK, pawn):
                yield Aim(REMARK, f"guards the pawn on {self.name(pawn)}")


def shade(square: chess.Square, colour: chess.Color) -> str:
    """The adjective for a bishop on a square of a board that is turned so that ``colour`` is White."""
    is_light = bool(BB_SQUARES[square] & chess.BB_LIGHT_SQUARES) == colour
    return "light-squared" if is_light else "dark-squared"


class MoveView(PieceView):
    """A move on a board that is turned so that it is White's."""

    def __init__(
        self, before: chess.BaseBoard, origin: chess.Square, target: chess.Square, colour: chess.Color
    ) -> None:
        after = before.copy()
        piece = after.remove_piece_at(origin)
        if (
            piece
            and piece.piece_type == chess.PAWN
            and (origin ^ target) & 7
            and not after.piece_type_at(target)
        ):
            after.remove_piece_at(target - 8)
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
        return [*self.duties(self.before.attacks_mask(self.origin)), *self._transfers(start)]

    def _breaks(self) -> Iterator[Aim]:
        is_carlsbad = self.theirs & chess.BB_C6 and self.theirs & chess.BB_D5 and self.ours & chess.BB_D4
        is_outnumbered = (self.ours & _QUEENSIDE).bit_count() < (self.theirs & _QUEENSIDE).bit_count()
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
            if is_blocked and BB_PAWN_ATTACKS[BLACK][pawn] & blocked & _MIDDLE:
                yield Aim(PLAN, f"attacks the base of the chain on {name}")
            elif is_blocked and BB_PAWN_ATTACKS[WHITE][pawn] & blocked and BB_SQUARES[pawn] & _MIDDLE:
                yield Aim(PLAN, f"attacks the head of the chain on {name}")
            elif (
                self.king_is_on_wing
                and chess.square_distance(pawn, self.king) <= 2
                and pawn & 7 not in (3, 4)
            ):
                yield Aim(PLAN, f"attacks the king's shelter on {name}")
            elif self.file in (3, 4) and not self.ours & _NEIGHBOURS[self.file]:
                yield Aim(PLAN, "breaks with the isolated pawn")
            elif BB_SQUARES[pawn] & chess.BB_CENTER:
                yield Aim(PLAN, f"challenges the centre pawn on {name}")
            elif self.file in (3, 4):
                yield Aim(PLAN, "breaks in the centre")
            else:
                yield Aim(PLAN, f"attacks the pawn on {name}")

    def _advances(self) -> Iterator[Aim]:
        board, here, is_break = self.after, BB_SQUARES[self.square], self.attacks & self.theirs
        wing = "queenside" if self.file < 3 else "kingside" if self.file > 4 else ""
        files = _QUEENSIDE if self.file < 3 else _KINGSIDE
        theirs = self.theirs & (files | BB_FILES[3 if self.file < 3 else 4])
        has_majority = (self.ours & files).bit_count() > theirs.bit_count()
        stoppers = self.theirs & (BB_FILES[self.file] | _NEIGHBOURS[self.file])
        if not stoppers & _ABOVE[self.rank]:
            verb = "makes a" if stoppers & _ABOVE[self.origin >> 3] else "pushes the"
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
        had_tension = BB_PAWN_ATTACKS[WHITE][self.origin] & self.theirs
        if had_tension and here << 8 & self.theirs and self.file in (3, 4):
            yield Aim(PLAN, "closes the centre")
        elif had_tension and not is_break:
            yield Aim(REASON, "releases the tension")
        for bishop in scan_forward(self.friends(board.bishops)):
            gained = board.attacks_mask(bishop) & ~self.before.attacks_mask(bishop) & ~self.ours
            if gained.bit_count() >= 3:
                yield Aim(REMARK, f"opens the diagonal of the bishop on {self.name(bishop)}")
        is_b5_ready = self.theirs & (chess.BB_B6 | chess.BB_B7) and self.theirs & (chess.BB_A6 | chess.BB_C6)
        if self.square == chess.A4 and is_b5_ready:
            yield Aim(REASON, f"restrains {'...' if self.colour else ''}{self.name(chess.B5)}")
        if not is_break and self.rank > (2 if wing else 3):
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
        if (
            self.victim == chess.BISHOP
            and self.square in (chess.G7, chess.B7)
            and self.theirs & BB_SQUARES[self.square - 8]
        ):
            yield Aim(PLAN, "removes the fianchettoed bishop")
        if self.piece == chess.BISHOP and _WORTH[self.victim] == 3 and self.is_bad_bishop():
            yield Aim(REASON, "gets rid of the bad bishop")
        bishops = [(self.before.bishops & self.before.occupied_co[side]).bit_count() for side in chess.COLORS]
        if (self.piece, self.victim, bishops) == (chess.KNIGHT, chess.BISHOP, [2, 2]):
            yield Aim(REASON, "gains the bishop pair")
        if not takers & ~self.theirs and self.theirs & BB_FILES[self.file]:
            yield Aim(REASON, f"doubles the {chess.FILE_NAMES[self.file]}-pawns")
        if self.victim == chess.KNIGHT:
            for square in scan_forward(chess.BB_KNIGHT_ATTACKS[self.square] & chess.BB_CENTER & ~self.theirs):
                if self.is_outpost(square) and not BB_SQUARES[square] & self.ours:
                    yield Aim(REASON, f"removes a guard of the outpost on {self.name(square)}")

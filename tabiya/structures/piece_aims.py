"""What a piece does where it stands: an outpost, a blockade, an open file, a target."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import chess
from chess import BB_FILES, BB_PAWN_ATTACKS, BB_SQUARES, BLACK, WHITE, scan_forward

# How much an aim tells: a square that play turns on, the reason for a plan, a reason for a move, a remark.
KEY_SQUARE, PLAN, REASON, REMARK = 4, 3, 2, 1

NEIGHBOURS = [sum(BB_FILES[near] for near in (file - 1, file + 1) if 0 <= near < 8) for file in range(8)]
ABOVE = [chess.BB_ALL << 8 * (rank + 1) & chess.BB_ALL for rank in range(8)]
QUEENSIDE, KINGSIDE = sum(BB_FILES[:3]), sum(BB_FILES[5:])
MIDDLE = sum(BB_FILES[2:6]) & (chess.BB_RANK_4 | chess.BB_RANK_5)


# For an aim, another that would only repeat it.
_VAGUER = {
    "advances the queenside majority": "gains space on the queenside",
    "advances the kingside majority": "gains space on the kingside",
    "posts the knight on f4": "brings the knight to the kingside",
    "posts the knight on f5": "brings the knight to the kingside",
}


class Aim(NamedTuple):
    weight: int
    words: str


def worded(aims: Iterable[Aim]) -> tuple[str, ...]:
    """Their words, the most telling first, without remarks where there is a plan.

    Two that differ only in a square become one: "eyes c4 and e4".
    """
    squares: dict[str, list[str]] = {}
    ranked = sorted(dict.fromkeys(aims), key=lambda aim: -aim.weight)
    vague = {_VAGUER.get(aim.words) for aim in ranked}
    ranked = [aim for aim in ranked if aim.words not in vague]
    for aim in (aim for aim in ranked if aim.weight > REMARK or ranked[0].weight < PLAN):
        start, _, last = aim.words.rpartition(" ")
        if last in chess.SQUARE_NAMES and "pawn" not in start:
            squares.setdefault(start, []).append(last)
        else:
            squares[aim.words] = []
    return tuple(f"{start} {' and '.join(names)}".rstrip() for start, names in squares.items())


def mirrored_words(words: str) -> str:
    """An aim's words for the other colour: "prepares c4-c5" becomes "prepares ...c5-c4"."""
    words = words.translate(str.maketrans("12345678", "87654321"))
    words = re.sub("light|dark", lambda shade: "dark" if shade[0] == "light" else "light", words)
    moves = r"(\.\.\.)?([a-h]\d-[a-h]\d)|(?<=restrains )(\.\.\.)?([a-h]\d)"
    return re.sub(moves, lambda move: move[0][3:] if move[0][0] == "." else "..." + move[0], words)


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

    @property
    def dots(self) -> str:
        """What goes before one of its side's moves."""
        return "" if self.colour else "..."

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
        return not self.theirs & NEIGHBOURS[square & 7] & ABOVE[square >> 3]

    def is_outpost(self, square: chess.Square) -> bool:
        is_guarded = bool(BB_PAWN_ATTACKS[BLACK][square] & self.ours)
        return 3 <= square >> 3 <= 5 and is_guarded and self.is_hole(square)

    def is_fianchetto(self, square: chess.Square) -> bool:
        """Whether it is the place for an enemy's fianchettoed bishop."""
        return square in (chess.B7, chess.G7) and bool(self.theirs & BB_SQUARES[square - 8])

    def weakness(self, pawn: chess.Square) -> str:
        """An enemy pawn's adjective, with a space after it; empty for an ordinary pawn."""
        file, rank = pawn & 7, pawn >> 3
        neighbours = self.theirs & NEIGHBOURS[file]
        if not self.ours & (BB_FILES[file] | NEIGHBOURS[file]) & ~ABOVE[rank - 1]:
            return "passed "
        if not neighbours:
            return "isolated "
        is_held = BB_PAWN_ATTACKS[BLACK][pawn - 8] & self.ours and not self.ours & BB_FILES[file]
        return "backward " if is_held and not neighbours & ABOVE[rank - 1] else ""

    def duties(self, origin: chess.Square | None = None, attacked_before: int = 0) -> Iterator[Aim]:
        """What a piece other than a pawn does where it stands, and did not do on its ``origin``."""
        fresh = self.attacks & ~attacked_before
        yield from self._posts(has_moved=origin is not None)
        if self.piece == chess.ROOK:
            yield from self._rook_lines(is_new_file=origin is None or origin & 7 != self.file)
        if self.piece in (chess.BISHOP, chess.QUEEN):
            yield from self._diagonals(fresh)
        if self.piece != chess.KING:
            yield from self._targets(fresh)

    def _posts(self, *, has_moved: bool) -> Iterator[Aim]:
        ahead, here = self.square + 8, self.name(self.square)
        is_before_pawn = ahead < 64 and self.theirs & BB_SQUARES[ahead]
        if is_before_pawn and self.piece not in (chess.ROOK, chess.QUEEN) and (kind := self.weakness(ahead)):
            yield Aim(KEY_SQUARE, f"blockades the {kind}pawn on {self.name(ahead)}")
        if self.piece in (chess.KNIGHT, chess.BISHOP) and self.is_outpost(self.square):
            yield Aim(KEY_SQUARE, f"occupies the outpost on {here}")
        elif self.piece == chess.KNIGHT and 3 <= self.rank <= 5 and 0 < self.file < 7:
            if self.rank > 3 and self.is_hole(self.square):
                yield Aim(PLAN, f"occupies the hole on {here}")
            elif self.rank == 4 and BB_PAWN_ATTACKS[BLACK][self.square] & self.ours:
                verb = f"plants the knight on {here} with" if has_moved else "has"
                yield Aim(PLAN, f"{verb} a pawn's support")
            elif has_moved and BB_SQUARES[self.square] & MIDDLE:
                where = "in the centre" if self.file in (3, 4) else f"on {here}"
                yield Aim(PLAN if self.rank > 3 else REASON, f"posts the knight {where}")
        elif self.piece == chess.KNIGHT:
            for square in scan_forward(self.attacks & MIDDLE & ~self.after.pawns):
                if self.is_outpost(square):
                    yield Aim(REASON, f"controls the outpost on {self.name(square)}")
                elif square >= chess.A5 and not BB_PAWN_ATTACKS[WHITE][square] & self.theirs:
                    yield Aim(REMARK, f"eyes {self.name(square)}")

    def guarded_breaks(self, squares: int) -> Iterator[str]:
        """The pawn breaks that could be played on any of these squares, such as "c4-c5"."""
        for square in scan_forward(squares & self.ours << 8 & ~self.after.pawns & (MIDDLE | chess.BB_B5)):
            if BB_PAWN_ATTACKS[WHITE][square] & self.theirs:
                yield f"{self.dots}{self.name(square - 8)}-{self.name(square)}"

    def _rook_lines(self, *, is_new_file: bool) -> Iterator[Aim]:
        file, letter = BB_FILES[self.file], chess.FILE_NAMES[self.file]
        sees_ahead = self.attacks & file & ABOVE[self.rank]
        if self.rank == 6:
            yield Aim(PLAN, "reaches the seventh rank")
        elif not is_new_file:
            if (
                self.rank == 2
                and self.king_is_on_wing
                and self.attacks & BB_FILES[self.king & 7] & ~self.ours
            ):
                yield Aim(REASON, "lifts the rook")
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
            if self.is_fianchetto(bishop):
                yield Aim(PLAN, "offers to exchange the fianchettoed bishop")
            elif self.rank < 3 and self.is_bad_bishop():
                yield Aim(PLAN, "offers to exchange the bad bishop")
            else:
                yield Aim(REMARK, f"offers to exchange the {shade(self.square, self.colour)} bishops")
        for knight in scan_forward(fresh & self.enemies(board.knights)):
            royalty = chess.ray(self.square, knight) & self.enemies(board.kings | board.queens)
            for behind in scan_forward(royalty):
                if chess.between(self.square, behind) & board.occupied == BB_SQUARES[knight]:
                    yield Aim(REASON, f"pins the knight on {self.name(knight)}")
        if self.file in (self.rank, 7 - self.rank) and self.rank < 3:
            step = 9 if self.file < 3 else 7
            centre = self.square + step * (3 - self.rank)
            way = chess.between(self.square, centre)
            # Its own knight will move away.
            is_clear = not way & board.occupied & ~self.friends(board.knights) and not self.ours >> centre & 1
            if is_clear and fresh >> self.square + step & 1:
                yield Aim(REASON, "takes the long diagonal")

    def is_bad_bishop(self) -> bool:
        """Whether two of its side's centre pawns are on its shade, and one of those is blocked."""
        is_light = BB_SQUARES[self.square] & chess.BB_LIGHT_SQUARES
        squares = chess.BB_LIGHT_SQUARES if is_light else chess.BB_DARK_SQUARES
        pawns = self.ours & squares & sum(BB_FILES[2:6]) & ABOVE[1]
        return pawns.bit_count() >= 2 and bool(pawns << 8 & self.theirs)

    def _targets(self, fresh: int) -> Iterator[Aim]:
        zone = chess.BB_KING_ATTACKS[self.king] if self.king_is_on_wing else 0
        is_near = chess.square_distance(self.square, self.king) <= 4 and abs(self.file - (self.king & 7)) <= 2
        if is_near and self.piece in (chess.KNIGHT, chess.QUEEN) and (fresh & zone).bit_count() > 1:
            yield Aim(PLAN, "joins the attack on the king")
        elif self.piece != chess.ROOK and (shelter := fresh & zone & self.theirs):
            yield Aim(REASON, f"aims at {self.name(chess.lsb(shelter))}")
        if self.piece == chess.KNIGHT and self.rank < 3:
            yield from (Aim(REMARK, f"supports {move}") for move in self.guarded_breaks(fresh))
        for pawn in scan_forward(fresh & self.theirs & ~zone):
            kind, is_guarded = self.weakness(pawn), BB_PAWN_ATTACKS[WHITE][pawn] & self.theirs
            is_fixed = BB_SQUARES[pawn - 8] & self.ours or not self.ours & BB_FILES[pawn & 7]
            if not is_guarded and (kind or (is_fixed and pawn < chess.A7)):
                yield Aim(REASON, f"presses on the {kind}pawn on {self.name(pawn)}")
        for pawn in scan_forward(fresh & self.ours & MIDDLE):
            if self.after.attackers_mask(BLACK, pawn):
                yield Aim(REMARK, f"guards the pawn on {self.name(pawn)}")


def shade(square: chess.Square, colour: chess.Color) -> str:
    """The adjective for a bishop on a square of a board that is turned so that ``colour`` is White."""
    is_light = bool(BB_SQUARES[square] & chess.BB_LIGHT_SQUARES) == colour
    return "light-squared" if is_light else "dark-squared"

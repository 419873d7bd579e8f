"""The steps of a plan, read from text and printed. A step is one move, or the route of one piece."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import chess

from tabiya.errors import InputError, LimitError

MAX_PLAN_CHARACTERS = 500

# Each replacement is one character, so that the columns in errors stay right.
_PLAIN = str.maketrans("♔♕♖♗♘♙♚♛♜♝♞♟–—−×:;", "KQRBNPKQRBNP---xx,")
_PREFIX = re.compile(r"\s*(?:\d+\s*(?=[.…]))?(?P<dots>[.…]*)\s*")
_SUFFIX = r"(?:=?(?P<promotion>[qrbn])(?![a-h1-8]))?(?P<check>[+#]?)\+?[!?]*"
_CASTLING = re.compile(r"[o0]-?[o0](?P<long>-?[o0])?(?P<check>[+#]?)[!?]*", re.I)
_ORIGIN = re.compile(r"(?P<piece>[kqrbnp])?(?P<square>[a-h][1-8])(?=\s*[-x]|[a-h][1-8])", re.I)
_LEG = re.compile(r"\s*(?P<link>[-x]?)\s*(?P<square>[a-h][1-8])" + _SUFFIX, re.I)
_SAN = re.compile(
    r"(?P<piece>[kqrbnp])?(?P<file>[a-h])?(?P<rank>[1-8])?(?P<link>[-x]?)(?P<square>[a-h][1-8])" + _SUFFIX,
    re.I,
)
_EXPECTED = "expected a move or a route here, such as Bxh7+, ...f5 or Nd2-f1-g3."


@dataclass(frozen=True)
class Leg:
    """One move of a step."""

    target: chess.Square
    capture: bool | None = None  # None: either
    promotion: chess.PieceType | None = None  # None: any, or no promotion
    check: str = ""  # "+" asks for check or mate, and "#" for mate

    def __str__(self) -> str:
        promotion = f"={chess.piece_symbol(self.promotion).upper()}" if self.promotion else ""
        return chess.square_name(self.target) + promotion + self.check


@dataclass(frozen=True)
class PlanStep:
    """Consecutive moves of one piece. A route gives the file and the rank that it starts from."""

    colour: chess.Color
    piece: chess.PieceType
    file: int | None
    rank: int | None
    legs: tuple[Leg, ...]

    @property
    def origin(self) -> chess.Square | None:
        """The square that it starts from, if that is given."""
        return None if self.file is None or self.rank is None else chess.square(self.file, self.rank)

    @property
    def is_castling(self) -> bool:
        """Whether it is castling, and nothing more."""
        home = chess.E1 if self.colour else chess.E8
        return (
            (self.piece, self.origin) == (chess.KING, home)
            and len(self.legs) == 1
            and abs(self.legs[0].target - home) == 2
        )

    def __str__(self) -> str:
        dots, first = "" if self.colour else "...", self.legs[0]
        if self.is_castling:
            return dots + ("O-O" if chess.square_file(first.target) == 6 else "O-O-O") + first.check
        letter = "" if self.piece == chess.PAWN else chess.piece_symbol(self.piece).upper()
        file = "" if self.file is None else chess.FILE_NAMES[self.file]
        rank = "" if self.rank is None else chess.RANK_NAMES[self.rank]
        link = "" if self.origin is None else "-"
        legs = "".join(("x" if leg.capture else link) + str(leg) for leg in self.legs)
        return dots + letter + file + rank + legs

    def mirrored(self) -> "PlanStep":
        """The same step for the other colour."""
        legs = tuple(replace(leg, target=chess.square_mirror(leg.target)) for leg in self.legs)
        rank = None if self.rank is None else 7 - self.rank
        return replace(self, colour=not self.colour, rank=rank, legs=legs)

    def origins(self) -> list[chess.Square]:
        """The squares from which its first move could be made on an empty board."""
        return [
            square
            for square in chess.SQUARES
            if self.file in (None, chess.square_file(square))
            and self.rank in (None, chess.square_rank(square))
            and (self.origin is not None or not _castles(self, square, self.legs[0]))
            and _is_possible(self, square, self.legs[0])
        ]

    def describe(self) -> str:
        """The step in words, without its side: "takes on h7 with a bishop, with check"."""
        first, piece = self.legs[0], chess.piece_name(self.piece)
        ending = {"": "", "+": " with check", "#": " with mate"}[self.legs[-1].check]
        if promotion := self.legs[-1].promotion:
            ending = f" and promotes to a {chess.piece_name(promotion)}{ending}"
        if self.is_castling:
            return f"castles {'short' if chess.square_file(first.target) == 6 else 'long'}{ending}"
        *way, last = (chess.square_name(leg.target) for leg in self.legs)
        if self.origin is None:
            mover = f"a {piece}" if self.file is None else f"the {chess.FILE_NAMES[self.file]}-{piece}"
            verb = f"takes on {last} with {mover}" if first.capture else f"plays {mover} to {last}"
            return verb + ("," + ending if first.capture and ending.startswith(" with") else ending)
        verb = "advances" if self.piece == chess.PAWN else "brings"
        by = f" by {' and '.join(way)}" if way else ""
        taken = [chess.square_name(leg.target) for leg in self.legs if leg.capture]
        taking = f", taking on {' and '.join(taken)}" if taken else ""
        return f"{verb} the {piece} from {chess.square_name(self.origin)}{by} to {last}{taking}{ending}"


def _castles(step: PlanStep, origin: chess.Square, leg: Leg) -> bool:
    home = chess.E1 if step.colour else chess.E8
    return step.piece == chess.KING and origin == home and abs(leg.target - home) == 2 and not leg.capture


@cache
def _attacks(piece: chess.PieceType, colour: chess.Color, square: chess.Square) -> chess.SquareSet:
    board = chess.BaseBoard.empty()
    board.set_piece_at(square, chess.Piece(piece, colour))
    return board.attacks(square)


def _is_possible(step: PlanStep, origin: chess.Square, leg: Leg) -> bool:
    """Whether the step's piece could make this move on an empty board."""
    attacks = leg.target in _attacks(step.piece, step.colour, origin)
    if step.piece != chess.PAWN:
        return not leg.promotion and (attacks or _castles(step, origin, leg))
    start, end = (square if step.colour else chess.square_mirror(square) for square in (origin, leg.target))
    if not chess.A2 <= start <= chess.H7 or (leg.promotion and end < chess.A8):
        return False
    advances = end - start == 8 or (end - start == 16 and start <= chess.H2)
    return (attacks and leg.capture is not False) or (advances and not leg.capture)


@lru_cache(maxsize=4096)  # an atlas has the same few moves in many places
def parse_steps(text: str) -> tuple[PlanStep, ...]:
    """The steps of a plan. Raises ``InputError``, with the column, for one that no game could hold."""
    if len(text) > MAX_PLAN_CHARACTERS:
        raise LimitError(f"the plan is over the limit of {MAX_PLAN_CHARACTERS} characters.")
    return tuple(_PlanParser(" ".join(text.split())).steps())


class _PlanParser:
    def __init__(self, text: str) -> None:
        self.shown, self.text, self.at = text, text.translate(_PLAIN), 0

    def fault(self, cause: str, start: int) -> InputError:
        return InputError(cause, column=start + 1, excerpt=self.shown, width=max(self.at - start, 1))

    def take(self, form: re.Pattern[str]) -> re.Match[str] | None:
        if match := form.match(self.text, self.at):
            self.at = match.end()
        return match

    def steps(self) -> Iterator[PlanStep]:
        while True:
            prefix = self.take(_PREFIX)
            colour = not prefix or prefix["dots"] in ("", ".")
            yield self.castling(colour) or self.route(colour) or self.move(colour)
            rest = self.text[self.at :].lstrip()
            if not rest:
                return
            self.at = len(self.text) - len(rest)
            if rest[0] != ",":
                raise self.fault(
                    "expected a comma between moves, and ... before Black's: Bxh7+, ...Kxh7, Ng5+.", self.at
                )
            self.at += 1

    def castling(self, colour: chess.Color) -> PlanStep | None:
        if not (match := self.take(_CASTLING)):
            return None
        rank = 0 if colour else 7
        leg = Leg(chess.square(2 if match["long"] else 6, rank), check=match["check"])
        return PlanStep(colour, chess.KING, 4, rank, (leg,))

    def route(self, colour: chess.Color) -> PlanStep | None:
        if not (match := self.take(_ORIGIN)):
            return None
        square = chess.parse_square(match["square"].lower())
        step = PlanStep(colour, _kind(match["piece"] or "p"), square & 7, square >> 3, ())
        start = match.start()
        while (found := _LEG.match(self.text, self.at)) and (found["link"] or not step.legs):
            self.at, leg = found.end(), _leg(found, quiet=None)
            if step.piece == chess.PAWN:
                if not step.legs and leg.target >> 3 < square >> 3:  # only Black's pawns go down the board
                    step = replace(step, colour=chess.BLACK)
                if leg.target & 7 != square & 7:
                    leg = replace(leg, capture=True)
            if not _is_possible(step, square, leg):
                raise self.fault(_impossible(step, f"from {chess.square_name(square)} ", leg), start)
            step, square = replace(step, legs=(*step.legs, leg)), leg.target
            start = found.start("square")
        if not step.legs or self.text[self.at :].lstrip()[:1] in ("-", "x"):
            self.at += len(self.text[self.at :]) - len(self.text[self.at :].lstrip(" -x"))
            raise self.fault("expected the next square of the route here, as in Nd2-f1-g3.", self.at)
        return step

    def move(self, colour: chess.Color) -> PlanStep:
        start = self.at
        if not (match := self.take(_SAN)):
            raise self.fault(_EXPECTED, start)
        letter, file, leg = match["piece"] or "p", match["file"], _leg(match, quiet=False)
        if letter == "b" and not file and not match["rank"] and leg.target & 7 in (0, 2):
            if not leg.capture:
                square = chess.square_name(leg.target)
                raise self.fault(f"write B{square} for the bishop, or bx{square} for the pawn.", start)
            letter, file = "p", "b"
        if match["link"] == "-":
            raise self.fault("a route needs the square that it starts from, as in Nd2-f1-g3.", start)
        if _kind(letter) == chess.PAWN and file:
            leg = replace(leg, capture=True)
        step = PlanStep(
            colour=colour,
            piece=_kind(letter),
            file=chess.FILE_NAMES.index(file.lower()) if file else None,
            rank=int(match["rank"]) - 1 if match["rank"] else None,
            legs=(leg,),
        )
        if not step.origins():
            raise self.fault(_impossible(step, "from there " if file or match["rank"] else "", leg), start)
        return step


def _kind(letter: str) -> chess.PieceType:
    return chess.PIECE_SYMBOLS.index(letter.lower())


def _leg(match: re.Match[str], *, quiet: bool | None) -> Leg:
    """``quiet`` is what ``capture`` is without an x."""
    return Leg(
        target=chess.parse_square(match["square"].lower()),
        capture=True if match["link"].lower() == "x" else quiet,
        promotion=_kind(match["promotion"]) if match["promotion"] else None,
        check=match["check"],
    )


def _impossible(step: PlanStep, origin: str, leg: Leg) -> str:
    piece = f"{chess.COLOR_NAMES[step.colour]} {chess.piece_name(step.piece)}"
    promoting = " and promote" if leg.promotion else ""
    verb = f"capture {origin}on" if leg.capture else f"move {origin}to"
    return f"a {piece} cannot {verb} {chess.square_name(leg.target)}{promoting}."

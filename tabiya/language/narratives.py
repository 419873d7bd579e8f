"""Games told in English, and their moves read back.

A game is a paragraph: a line on who played, one on the opening, and then a line for each move.
"""

import random
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import chess
import numpy as np

from tabiya.concepts.inputs import GamesLike, as_game_table
from tabiya.datasets.boards import Boards
from tabiya.datasets.filters import Plies
from tabiya.datasets.openings import eco_codes
from tabiya.datasets.positions import Positions
from tabiya.language.openings import Openings

VERBS = ("moves", "plays", "brings", "shifts")
PAWN_VERBS = ("moves", "plays", "pushes", "advances")
MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
OPENING_PLIES = 36  # no named line is longer
_GAMES_AT_ONCE = 300
PIECE_NAMES = ("pawn", "knight", "bishop", "rook", "queen", "king")

_VERB = "|".join(dict.fromkeys(VERBS + PAWN_VERBS))
_SENTENCE = re.compile(r"[^.\n]*[.\n]")
_MOVE = re.compile(
    rf"(?:In move (?P<number>\d{{1,6}}),? )?(?:[^.]{{1,90}}? (?:{_VERB}) (?P<colour>white|black)|"
    rf"(?P<side>White|Black) (?:{_VERB}|castles (?:king|queen)side with)(?: "
    rf"the)?) (?P<piece>{'|'.join(PIECE_NAMES)}) "
    r"from (?P<from>[a-h][1-8]) to (?P<to>[a-h][1-8])\."
)
_PROMOTION = re.compile(r"It becomes a (knight|bishop|rook|queen)\.")
_LOOKS_LIKE_A_MOVE = re.compile(rf"^In move\b|\b(from|to|[a-z][0-9]|castles|{_VERB})\b(?<!\d moves)")
_PREAMBLE = re.compile(  # names hold no digit, so none of these can hide a square
    r"The game begins as.*|(On \w+ \d+, |In )?(\d+, )?\D+ (played|met|faced) \D+\.|"
    r"\D+ (was rated \d+|had an Elo rating of \d+|in a game that lasted \d+ moves)\."
)


def _plain(text: str, keep: str) -> str:
    """Words that can neither end a sentence nor pass for a move. ``keep`` is the punctuation allowed."""
    return " ".join(re.sub(rf"[^\w'{keep}-]|_", " ", text.replace("’", "'")).split())[:80].strip()


def _player(tag: str, side: str) -> tuple[str, str]:
    """The full name, and the short one."""
    last, _, first = (_plain(re.sub(r"\d", "", part), keep="") for part in tag.partition(","))
    return f"{first} {last}".strip() or side, last.rpartition(" ")[2] or side


def _introduction(tags: Mapping[str, str], outcome: int, moves: int, rng: random.Random) -> str:
    white, black = (_player(tags.get(side, ""), side)[0] for side in ("White", "Black"))
    year, month, day = (*re.findall(r"\d+|\?+", tags.get("Date") or tags.get("UTCDate", "")), "", "", "")[:3]
    when = f"In {year}, " if re.fullmatch("[0-9]{4}", year) else ""
    if when and re.fullmatch("0?[1-9]|1[0-2]", month) and re.fullmatch("[0-9]{1,2}", day):
        when = f"On {MONTHS[int(month) - 1]} {int(day)}, {year}, "
    sentences = [f"{when}{white} {rng.choice(('played', 'met', 'faced'))} {black}."]
    for name, rating in ((white, tags.get("WhiteElo", "")), (black, tags.get("BlackElo", ""))):
        if re.fullmatch("[0-9]{3,4}", rating):
            sentences.append(f"{name} {rng.choice(('was rated', 'had an Elo rating of'))} {rating}.")
    winner, loser = (white, black) if outcome == 1 else (black, white)
    won = f"{winner} {rng.choice(('defeated', 'beat'))} {loser}"
    ending = ("There was no result", won, "They drew", won)[outcome]
    return " ".join([*sentences, f"{ending} in a game that lasted {moves} moves."])


@dataclass(frozen=True)
class Narrative:
    """One game in English; ``str`` gives all of it.

    ``opening_lines`` tell the players, the result and the opening. ``moves`` has the text of each half-move,
    with the space or line break before it.
    """

    opening_lines: str
    moves: list[str]

    def __str__(self) -> str:
        return self.opening_lines + "".join(self.moves)


class _Ply(NamedTuple):
    """What is told of one half-move. Pieces are python-chess's types, and 0 is none."""

    ply: int
    origin: int
    target: int
    promotion: int
    piece: int
    captured: int  # what stood on the target square
    check: int
    mate: int


def _plies(positions: Positions) -> list[_Ply]:
    """A row for each position of whole games. That of a game's last position means nothing."""
    codes = positions.move_codes().astype(np.int64)
    origins, targets, promotions = codes & 63, codes >> 6 & 63, codes >> 12

    def piece_types(squares: np.ndarray) -> np.ndarray:
        pieces = positions.squares[np.arange(len(positions)), squares].astype(np.int64)
        return np.where(pieces > 0, (pieces - 1) % 6 + 1, 0)

    legal_moves = Boards.of(positions).legal_moves()
    checks = np.roll(legal_moves.in_check, -1)  # in the position after the move
    mates = checks & np.roll(legal_moves.counts == 0, -1)
    columns = [positions.ply, origins, targets, promotions, piece_types(origins), piece_types(targets)]
    return [_Ply._make(row) for row in np.column_stack([*columns, checks, mates]).tolist()]


def _move_text(move: _Ply, is_first: bool, names: tuple[str, str], rng: random.Random) -> str:
    is_black = move.ply % 2 == 1
    side, opponent = ("Black", "white") if is_black else ("White", "black")
    piece = chess.PIECE_NAMES[move.piece]
    path = f"from {chess.SQUARE_NAMES[move.origin]} to {chess.SQUARE_NAMES[move.target]}"
    style = rng.random()
    verbs = PAWN_VERBS if move.piece == chess.PAWN else VERBS
    verb = verbs[int(len(verbs) * rng.random() ** 2)]  # the first is the commonest
    if move.piece == chess.KING and abs(move.target - move.origin) == 2:
        wing = "kingside" if move.target > move.origin else "queenside"
        text = f"{side} castles {wing} with the king {path}."
    elif style < 0.1:
        text = f"{names[is_black]} {verb} {side.lower()} {piece} {path}."
    elif style > 0.85:
        text = f"{side} {verb} the {piece} {path}."
    else:
        text = f"{side} {verb} {piece} {path}."
    changes_file = chess.square_file(move.origin) != chess.square_file(move.target)
    if move.captured or (move.piece == chess.PAWN and changes_file):  # en passant ends on an empty square
        takes = "takes" if rng.random() < 0.8 else "captures"
        text += f" {side} {takes} {opponent} {chess.PIECE_NAMES[move.captured or chess.PAWN]}."
    if move.promotion:
        text += f" It becomes a {chess.PIECE_NAMES[move.promotion]}."
    if move.check:
        text += " Checkmate." if move.mate else " Check."
    if is_black and not is_first:
        return f" {text}"
    if is_first or rng.random() < 0.5:
        return f"\nIn move {move.ply // 2 + 1}, {text}"
    return f"\n{text}"


def tell_move(board: chess.Board, move: chess.Move, rng: random.Random) -> str:
    """The text of one legal move, in a game between "White" and "Black"."""
    after = board.copy(stack=False)
    after.push(move)
    told = _Ply(
        ply=board.ply(),
        origin=move.from_square,
        target=move.to_square,
        promotion=move.promotion or 0,
        piece=board.piece_type_at(move.from_square) or 0,
        captured=board.piece_type_at(move.to_square) or 0,
        check=after.is_check(),
        mate=after.is_checkmate(),
    )
    return _move_text(told, not board.ply(), ("White", "Black"), rng)


def _opening(tags: Mapping[str, str], eco: str, fens: list[str], openings: Openings) -> str:
    """By the tags, or else by the latest named position, or else by the ECO code."""
    tagged = ", ".join(filter(None, (tags.get(name, "").strip("? ") for name in ("Opening", "Variation"))))
    by_position = next(filter(None, (openings.get(fen.split()[0]) for fen in reversed(fens))), None)
    by_code = openings.get(eco, "") if eco else ""
    if name := _plain((tagged or by_position or by_code).replace(":", ","), keep=","):
        return f"The game begins as the {name}."
    if re.fullmatch("[A-E][0-9]{2}", eco):
        return f"The game begins as opening {eco}."
    return "The game begins as an unnamed opening."


def narrate(
    games: GamesLike, *, seed: int = 0, openings: Openings | None = None, infer_eco: bool = True
) -> Iterator[Narrative]:
    """A narrative for each game, in order. The choice of words depends only on the seed and the moves.

    An opening is named by the game's tags, or else by ``openings``, from ``read_openings``, or else by its
    ECO code, which with ``infer_eco`` the moves give if no tag does. A bare FEN gives a narrative with no
    moves.
    """
    table = as_game_table(games)
    for start in range(0, len(table), _GAMES_AT_ONCE):
        batch = table.take(np.arange(start, min(start + _GAMES_AT_ONCE, len(table))))
        positions = Positions.of(batch, Plies())
        boards, plies = Boards.of(positions), _plies(positions)
        codes = (eco_codes(batch) if infer_eco else batch.column("eco")).fill_null("").to_pylist()
        for row, first in enumerate(np.searchsorted(positions.row, np.arange(len(batch))).tolist()):
            tags, length = batch.tags(row), int(batch.lengths[row])
            rng = random.Random(f"{seed} {batch.fingerprints[row]}")
            names = _player(tags.get("White", ""), "White")[1], _player(tags.get("Black", ""), "Black")[1]
            fens = boards[first : first + min(length, OPENING_PLIES) + 1].fens() if openings else []
            introduction = _introduction(tags, int(batch.outcomes[row]), (length + 1) // 2, rng)
            moves = [_move_text(plies[first + step], step == 0, names, rng) for step in range(length)]
            yield Narrative(f"{introduction}\n{_opening(tags, codes[row][:3], fens, openings or {})}", moves)


@dataclass(frozen=True)
class NarratedMove:
    """One move, as the sentence ``text`` tells it. It need not be legal, or even possible.

    Colours, pieces and squares are names, such as "white", "knight" and "f3". ``number`` is the move number,
    if the sentence gives it.
    """

    text: str
    colour: str
    piece: str
    origin: str
    target: str
    number: int | None = None
    promotion: str | None = None

    @property
    def move(self) -> chess.Move:
        """The squares and the promotion, as python-chess holds them."""
        promotion = PIECE_NAMES.index(self.promotion) + 1 if self.promotion else None
        return chess.Move(chess.parse_square(self.origin), chess.parse_square(self.target), promotion)


def read_moves(text: str | Narrative | Iterable[str | Narrative]) -> tuple[list[NarratedMove], list[str]]:
    """The moves that a text tells, and the sentences that set out to tell a move but cannot be read.

    It also takes what ``narrate`` gives, or several texts. What follows a text's last full stop or line break
    is an unfinished sentence, and is in neither list.
    """
    moves: list[NarratedMove] = []
    unreadable = []
    texts = [text] if isinstance(text, str | Narrative) else text
    sentences = (sentence.strip() for part in texts for sentence in _SENTENCE.findall(str(part)))
    for sentence in sentences:
        if (match := _MOVE.fullmatch(sentence)) and not sentence.startswith("The game begins as"):
            move = NarratedMove(
                text=sentence,
                colour=(match["colour"] or match["side"]).lower(),
                piece=match["piece"],
                origin=match["from"],
                target=match["to"],
                number=int(match["number"]) if match["number"] else None,
            )
            moves.append(move)
        elif moves and (promoted := _PROMOTION.fullmatch(sentence)):
            moves[-1] = replace(moves[-1], promotion=promoted[1])
        elif _LOOKS_LIKE_A_MOVE.search(sentence) and not _PREAMBLE.fullmatch(sentence):
            unreadable.append(sentence)
    return moves, unreadable

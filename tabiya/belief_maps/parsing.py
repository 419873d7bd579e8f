"""Reading moves back from text in the narrator's grammar."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import chess

from tabiya.belief_maps.geometry import PIECES
from tabiya.belief_maps.narration import PAWN_VERBS, VERBS, Narrative

_VERB = "|".join(dict.fromkeys(VERBS + PAWN_VERBS))
_SENTENCE = re.compile(r"[^.\n]*[.\n]")
_MOVE = re.compile(
    rf"(?:In move (?P<number>\d{{1,6}}),? )?(?:[^.]{{1,90}}? (?:{_VERB}) (?P<colour>white|black)|"
    rf"(?P<side>White|Black) (?:{_VERB}|castles (?:king|queen)side with)(?: "
    rf"the)?) (?P<piece>{'|'.join(PIECES)}) "
    r"from (?P<from>[a-h][1-8]) to (?P<to>[a-h][1-8])\."
)
_PROMOTION = re.compile(r"It becomes a (knight|bishop|rook|queen)\.")
_LOOKS_LIKE_A_MOVE = re.compile(rf"^In move\b|\b(from|to|[a-z][0-9]|castles|{_VERB})\b(?<!\d moves)")
_PREAMBLE = re.compile(  # names hold no digit, so none of these can hide a square
    r"The game begins as.*|(On \w+ \d+, |In )?(\d+, )?\D+ (played|met|faced) \D+\.|"
    r"\D+ (was rated \d+|had an Elo rating of \d+|in a game that lasted \d+ moves)\."
)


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
        promotion = PIECES.index(self.promotion) + 1 if self.promotion else None
        return chess.Move(chess.parse_square(self.origin), chess.parse_square(self.target), promotion)


Said = NarratedMove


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

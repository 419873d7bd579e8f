"""Every relation, with its values and its words. ``docs/relations.md`` gives the exact definitions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from tabiya.datasets.attributes import SQUARE_VALUES, SQUARES

NO_YES = ("no", "yes")
KINDS = SQUARE_VALUES  # "-", then wP … bK, in the order of the piece codes
UP_TO_THREE = ("0", "1", "2", "3+")
DISTANCES = ("0", "1", "2", "3", "4+")


@dataclass(frozen=True, kw_only=True)
class Relation:
    """What can be asked of a piece, a move or a side. ``RELATIONS`` has them all, by name."""

    name: str
    of: Literal["piece", "move", "side"] = "piece"  # a move also has every relation of the piece that moved
    labels: tuple[str, ...] = NO_YES  # a kernel gives the set of those that apply, as bits in this order
    has_squares: bool = False  # squares are values too
    several: bool = False  # it may have several values at once
    banded: bool = False  # its labels are in order, so that neighbours may be joined
    whose: Literal["own", "enemy", "either"] = "either"  # the kinds of piece that can be its values
    says: str  # what follows the subject in a sentence; the values go at {}
    denies: str = ""  # the same for "no" and !=; by default "is" becomes "is not", "has" "does not have"
    words: Mapping[str, str] = field(default_factory=dict)  # for labels that do not read well as they are
    nothing: str = ""  # what the value "-" says
    idle: tuple[str, ...] = ("-", "no")  # values that say only that nothing of note is there
    measure: str = ""  # the number, in `measures.py`, whose bands its labels are
    cuts: tuple[int, ...] = ()  # the least such number that has each label after the first

    @property
    def values(self) -> tuple[str, ...]:
        """In the order in which they print."""
        return self.labels + SQUARES if self.has_squares else self.labels

    @property
    def values_in_words(self) -> str:
        """Such as "no, yes", or "a piece such as bQ, or - for none"."""
        labels = "a piece such as bQ, or - for none" if self.labels == KINDS else ", ".join(self.labels)
        return "; ".join(filter(None, [labels, "a square" if self.has_squares else ""]))


def _kinds(
    name: str,
    says: str,
    denies: str = "",
    *,
    nothing: str,
    whose: Literal["own", "enemy", "either"],
    of: Literal["piece", "move"] = "piece",
    several: bool = True,
    has_squares: bool = False,
) -> Relation:
    return Relation(
        name=name,
        of=of,
        labels=KINDS,
        has_squares=has_squares,
        several=several,
        whose=whose,
        says=says,
        denies=denies,
        nothing=nothing,
    )


def _bands(name: str, labels: tuple[str, ...], says: str, of: Literal["piece", "move", "side"]) -> Relation:
    return Relation(name=name, of=of, labels=labels, banded=True, says=says)


def _flag(name: str, says: str, denies: str) -> Relation:
    """Whether the measure of that name is above 0."""
    return Relation(name=name, of="move", says=says, denies=denies, measure=name, cuts=(1,))


def _count(name: str, labels: tuple[str, ...], says: str, denies: str, measure: str = "") -> Relation:
    """A measure in bands, each of which is labelled by its range, such as ``3-5``."""
    cuts = tuple(int(label.rstrip("+").partition("-")[0]) for label in labels[1:])
    return Relation(
        name=name,
        of="move",
        labels=labels,
        banded=True,
        says=says,
        denies=denies,
        idle=("0",),
        measure=measure or name,
        cuts=cuts,
    )


def _sign(name: str, words: dict[str, str], says: str, denies: str, measure: str = "") -> Relation:
    """Whether a measure is below 0, at 0, or above it: the three labels that ``words`` has."""
    labels = tuple(words)
    return Relation(
        name=name,
        of="move",
        labels=labels,
        banded=True,
        says=says,
        denies=denies,
        words=words,
        idle=labels[1:2],
        measure=measure or name,
        cuts=(0, 1),
    )


_RANKS = dict(zip("12345678", "first second third fourth fifth sixth seventh eighth".split(), strict=True))  # noqa: SIM905

_OF_PIECES = (
    _kinds("piece", "is {}", nothing="is empty", whose="own", several=False),
    Relation(name="on", labels=(), has_squares=True, says="is on {}"),
    Relation(name="rank", labels=tuple(_RANKS), banded=True, says="is on its {} rank", words=_RANKS),
    Relation(
        name="edge",
        labels=("no", "rank", "file", "corner"),
        says="is {}",
        words={
            "no": "away from the edge",
            "rank": "on a back rank",
            "file": "on the rim",
            "corner": "in a corner",
        },
    ),
    Relation(name="shade", labels=("dark", "light"), says="is on a {} square"),
    Relation(
        name="file",
        labels=("open", "half_open", "exposed", "closed"),
        says="is on {}",
        words={
            "open": "an open file",
            "half_open": "a half-open file",
            "exposed": "a file that is half-open for the enemy",
            "closed": "a closed file",
        },
        idle=("exposed", "closed"),
    ),
    Relation(name="outpost", says="is on an outpost"),
    Relation(
        name="hole",
        labels=("-", "white", "black"),
        says="is on a hole in {} position",
        words={"white": "White's", "black": "Black's"},
        nothing="is on no hole",
    ),
    Relation(name="passed", says="is passed"),
    Relation(name="isolated", says="is isolated"),
    Relation(name="doubled", says="is doubled"),
    Relation(name="backward", says="is backward"),
    _kinds(
        "blocked_by", "has {} right in front", nothing="has nothing in front", whose="either", several=False
    ),
    _kinds("next_to", "is next to {}", nothing="is next to nothing", whose="either"),
    _bands("king_distance", DISTANCES, "is {} squares from the enemy king", "piece"),
    _bands("own_king_distance", DISTANCES, "is {} squares from its own king", "piece"),
    _bands("pawns_on_shade", ("0-2", "3-4", "5+"), "has {} of its side's pawns on its shade", "piece"),
    _kinds(
        "attacks",
        "attacks {}",
        "does not attack {}",
        nothing="attacks nothing",
        whose="enemy",
        has_squares=True,
    ),
    _kinds(
        "guards", "guards {}", "does not guard {}", nothing="guards nothing", whose="own", has_squares=True
    ),
    _kinds("attacked_by", "is attacked by {}", nothing="is not attacked", whose="enemy"),
    _kinds("guarded_by", "is guarded by {}", nothing="is unguarded", whose="own"),
    _kinds("threatens", "threatens {}", "does not threaten {}", nothing="threatens nothing", whose="enemy"),
    _kinds("xrays", "x-rays {}", "does not x-ray {}", nothing="x-rays nothing", whose="enemy"),
    _kinds("shields", "shields {}", "does not shield {}", nothing="shields nothing", whose="own"),
    Relation(name="pinned", says="is pinned to its king"),
    Relation(name="hanging", says="is hanging"),
    Relation(name="loose", says="is loose"),
    _bands("mobility", ("0", "1-2", "3-5", "6-9", "10+"), "has {} squares to go to", "piece"),
    _bands("free", DISTANCES, "has {} free squares round it", "piece"),
    _bands("flights", UP_TO_THREE, "has {} flight squares", "piece"),
    _kinds(
        "covered_by", "has a free square covered by {}", nothing="has no free square covered", whose="enemy"
    ),
    _bands("shelter", UP_TO_THREE, "has {} pawns for shelter", "piece"),
)

_OF_MOVES = (
    Relation(
        name="from",
        of="move",
        labels=(),
        has_squares=True,
        says="comes from {}",
        denies="does not come from {}",
    ),
    _kinds(
        "takes",
        "takes {}",
        "does not take {}",
        nothing="takes nothing",
        whose="enemy",
        of="move",
        several=False,
    ),
    Relation(
        name="trade",
        of="move",
        labels=("-", "down", "even", "up", "free"),
        says="captures {}",
        denies="does not capture {}",
        words={"down": "at a loss", "even": "on even terms", "up": "at a profit", "free": "for free"},
        nothing="takes nothing",
    ),
    Relation(name="recaptures", of="move", says="recaptures", denies="does not recapture"),
    Relation(
        name="takes_mover",
        of="move",
        says="takes the piece that had just moved",
        denies="does not take the piece that had just moved",
    ),
    Relation(name="same_piece", of="move", says="is moved twice running"),
    Relation(
        name="crosses",
        of="move",
        labels=("-", "own", "enemy"),
        several=True,
        says="crosses the square that {} just left",
        denies="does not cross the square that {} just left",
        words={"own": "its own side", "enemy": "the enemy"},
        nothing="crosses no square that was just left",
    ),
    Relation(name="checks", of="move", says="gives check", denies="gives no check"),
    Relation(name="escapes_check", of="move", says="answers a check", denies="answers no check"),
    Relation(
        name="castles",
        of="move",
        labels=("-", "short", "long"),
        says="castles {}",
        denies="does not castle {}",
        nothing="does not castle",
    ),
    Relation(name="promotes", of="move", says="promotes", denies="does not promote"),
    _kinds(
        "uncovers",
        "uncovers an attack on {}",
        "uncovers no attack on {}",
        nothing="uncovers no attack",
        whose="enemy",
        of="move",
    ),
    _kinds(
        "leaves_loose",
        "leaves {} loose",
        "does not leave {} loose",
        nothing="leaves nothing loose",
        whose="own",
        of="move",
    ),
    Relation(
        name="replies",
        of="move",
        labels=UP_TO_THREE,
        banded=True,
        says="leaves {} legal replies",
        denies="does not leave {} legal replies",
    ),
)

_OUTCOMES = {"loses": "behind", "even": "level", "wins": "ahead"}
_SUPPORT = {"less": "less often than", "equal": "as often as", "more": "more often than"}
_DIRECTIONS = {"back": "back", "sideways": "sideways", "forward": "forward"}
_MOBILITIES = ("0-9", "10-19", "20-29", "30-39", "40+")
_ATTACKS = ("0", "1-2", "3-5", "6+")

_MEASURED = (
    _sign("exchange", _OUTCOMES, "comes out {} on its square", "does not come out {} on its square"),
    _count("risks", UP_TO_THREE, "leaves {} points en prise", "does not leave {} points en prise"),
    _sign("nets", _OUTCOMES, "comes out {} in material", "does not come out {} in material"),
    _count(
        "threat", UP_TO_THREE, "threatens to win {} points", "does not threaten to win {} points", "threatens"
    ),
    _flag("forks", "leaves the enemy facing two threats", "does not leave the enemy facing two threats"),
    _flag("allows_fork", "allows a double attack", "allows no double attack"),
    _count("allows_checks", UP_TO_THREE, "allows {} safe checks", "does not allow {} safe checks"),
    _flag("mates", "mates", "does not mate"),
    _flag("allows_mate", "allows mate in one", "allows no mate in one"),
    _flag("threatens_mate", "threatens mate in one", "threatens no mate in one"),
    _flag("draws", "draws the game", "does not draw the game"),
    _flag("repeats", "repeats a position", "repeats no position"),
    _count(
        "own_mobility",
        _MOBILITIES,
        "gives its side's pieces {} squares",
        "does not give its side's pieces {} squares",
        "mobility",
    ),
    _count(
        "enemy_mobility",
        _MOBILITIES,
        "leaves the enemy's pieces {} squares",
        "does not leave the enemy's pieces {} squares",
    ),
    _count(
        "king_attack",
        _ATTACKS,
        "keeps up {} attacks next to the enemy king",
        "does not keep up {} attacks next to the enemy king",
    ),
    _count(
        "king_danger",
        _ATTACKS,
        "allows {} attacks next to its own king",
        "does not allow {} attacks next to its own king",
    ),
    _sign("direction", _DIRECTIONS, "goes {}", "does not go {}", "advances"),
    _flag("centralises", "goes towards the centre", "does not go towards the centre"),
    _sign(
        "support",
        _SUPPORT,
        "goes where it is guarded {} it is attacked",
        "does not go where it is guarded {} it is attacked",
    ),
    _count("concedes", UP_TO_THREE, "loses {} points by force", "does not lose {} points by force"),
    _count("passes_up", UP_TO_THREE, "passes up {} points", "does not pass up {} points"),
    _count("costs", UP_TO_THREE, "costs {} points", "does not cost {} points"),
)

_OF_SIDES = (
    Relation(name="to_move", of="side", says="is to move"),
    Relation(
        name="material",
        of="side",
        labels=("far_behind", "behind", "level", "ahead", "far_ahead"),
        banded=True,
        says="is {} in material",
        words={"far_behind": "far behind", "far_ahead": "far ahead"},
    ),
    _bands("pawns", tuple("012345678"), "has {} pawns", "side"),
    _bands("knights", UP_TO_THREE, "has {} knights", "side"),
    _bands("bishops", UP_TO_THREE, "has {} bishops", "side"),
    _bands("rooks", UP_TO_THREE, "has {} rooks", "side"),
    _bands("queens", UP_TO_THREE, "has {} queens", "side"),
    _bands("pieces", ("0", "1-2", "3-4", "5+"), "has {} pieces", "side"),
    _bands("islands", tuple("01234"), "has {} pawn islands", "side"),
    Relation(
        name="majority",
        of="side",
        labels=("-", "queenside", "centre", "kingside"),
        several=True,
        says="has a pawn majority {}",
        words={"queenside": "on the queenside", "centre": "in the centre", "kingside": "on the kingside"},
        nothing="has no pawn majority",
    ),
)

RELATIONS = {relation.name: relation for relation in (*_OF_PIECES, *_OF_MOVES, *_MEASURED, *_OF_SIDES)}

"""Reading a question as a chess player types it: ``Kg1``, ``...Bg7``, "White has castled short"."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from tabiya.ccas.patterns import MAX_PATTERN_CHARACTERS, Pattern
from tabiya.ccas.selectors import Selector
from tabiya.concepts.compounds import Conjunction
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.datasets.attributes import mirror_value
from tabiya.errors import InputError, LimitError, clipped
from tabiya.questions import sentences

Resolver = Callable[[str], Concept]


"""Gives the concept that some words name, or raises ``InputError``."""

_SELECTOR = re.compile(r"\[[^\]]*\]|[\w.]+\s*(?:!=|≠|<>|==?)\s*[^\s,&;|]+(?:\s*\|\s*[^\s,&;|]+)*")
_CLAUSE_END = re.compile(r"[,;&]|\band\b", re.IGNORECASE)
_FIGURINES = str.maketrans(
    {figure: f"w{letter}" for figure, letter in zip("♔♕♖♗♘♙", "KQRBNP", strict=True)}
    | {figure: f"b{letter}" for figure, letter in zip("♚♛♜♝♞♟", "KQRBNP", strict=True)}
    | {"’": "'", "…": "...", "?": " "}
)
_FILLERS = re.compile(
    r"'s\b|\b(?:is|are|there|an?(?![ -](?:pawn|file))|the|has|have|does|did|got|still|on|at)\b"
)
_LETTERS = {"king": "K", "queen": "Q", "rook": "R", "bishop": "B", "knight": "N", "pawn": "P"}
_ROLES = {"queen": ["Q"], "rook": ["qR", "kR"], "bishop": ["qB", "kB"], "knight": ["qN", "kN"]}
_NUMBERS = {
    word: str(n)
    for n, word in enumerate(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight"])
}
_NUMBERS["both"] = "2"
_CASTLED = {"short": ["g1", "h1"], "long": ["a1", "b1", "c1"], "": ["a1", "b1", "c1", "g1", "h1"]}
_WINGS = {
    "kingside": "short",
    "queenside": "long",
    "o-o": "short",
    "o-o-o": "long",
    "0-0": "short",
    "0-0-0": "long",
}
_SQUARE = "[a-h][1-8]"
_PLACED = re.compile(rf"([wb](?=[kqrbnp]{_SQUARE}))?([kqrbnp])?({_SQUARE}(?:\|\1?\2?{_SQUARE})*)")
_MOVE = re.compile(rf"\b(?:([KQRBN])[a-h1-8]?x?|[a-h]x)({_SQUARE})\b[+#]?")  # only where it lands matters
_ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth"]
_REGION = re.compile(
    r"(king|queen|rook|bishop|knight|pawn)s? (?:(queenside|kingside)|([a-h])[ -]file"
    rf"|(back|{'|'.join(_ORDINALS)}|[1-8](?:st|nd|rd|th))(?: rank)?)"
)
_BLACKS_RANKS = "678"  # a piece named with no colour is Black's on these


def read_question(text: str, resolve: Resolver | None = None) -> Concept:
    """What a player means by ``Kg1``, ``...Bg7``, ``Nc3/d2``, "queens off" or ``wN.outpost=yes``.

    Parts joined by "and" or commas must all hold. Dots or a colour hold for the rest of the line; with none,
    a piece is Black's on the ranks 6 to 8, and otherwise White's. Any other words go to ``resolve``. Raises
    ``InputError`` for what is not understood.
    """
    if len(text) > MAX_PATTERN_CHARACTERS:
        raise LimitError(f"the question is over the limit of {MAX_PATTERN_CHARACTERS:,} characters.")
    text = text.translate(_FIGURINES)
    try:
        return _read_parts(text, resolve)
    except InputError:
        if resolve and _CLAUSE_END.search(text):
            with suppress(InputError):
                return resolve(text)  # a name may hold an "and"
        raise


def _read_parts(text: str, resolve: Resolver | None) -> Concept:
    parser = _ClauseParser()
    selectors = [selector for found in _SELECTOR.findall(text) for selector in Pattern.parse(found).selectors]
    named = []
    for clause in filter(str.strip, _CLAUSE_END.split(_SELECTOR.sub(",", text))):
        if read := parser.selectors(clause):
            selectors += read
        elif re.search(r"\b(no|not)\b|n't", clause, re.IGNORECASE):
            named.append(_denied_name(clause.strip(), resolve))
        elif resolve:
            named.append(resolve(clause.strip()))
        else:
            raise InputError(
                f"'{clipped(clause.strip())}' is not understood. Try Kg1, ...Bg7, e4 or queens off."
            )
    parts: list[Concept] = [Pattern(selectors)] if selectors else []
    parts += named
    if not parts:
        raise InputError("there is no question here. Try Kg1, ...Bg7 or e4.")
    return parts[0] if len(parts) == 1 else Conjunction(tuple(parts))


def _denied_name(clause: str, resolve: Resolver | None) -> Concept:
    """A concept whose own name has a "no" in it. No other can be denied."""
    if resolve:
        with suppress(InputError):
            return resolve(clause)
    raise InputError(
        f"'{clipped(clause)}' is not understood. Ask without the 'no': the answer tells as much."
    )


def paraphrase(concept: Concept) -> str:
    """The concept as a question, to show how some text was read."""
    if isinstance(concept, Pattern):
        return sentences.question(concept)
    full = with_defaults(concept)
    if parts := full.parts():
        return " And: ".join(map(paraphrase, parts))
    name, meaning = concept.name[:1].upper() + concept.name[1:], full.describe()
    return f"{name}?" if meaning in ("", concept.name) else f"{name}? ({meaning})"


@dataclass
class _ClauseParser:
    """It reads a line's clauses in turn, and remembers the colour that was last named."""

    side: str | None = None

    def selectors(self, clause: str) -> list[Selector] | None:
        """None unless all of the clause is understood."""
        text = (
            _MOVE.sub(r"\1\2", clause).lower().replace("...", " black ").replace("n't", " not").rstrip(" .!")
        )
        text = re.sub(r"\b(white|black)s\b", r"\1", _FILLERS.sub(" ", text))
        text = re.sub(r"\s*(?:\bor\b|[/|])\s*", "|", text)
        words = text.split()
        negated = any(word in ("no", "not") for word in words)
        words = [word for word in words if word not in ("no", "not")]
        sides = [word[0] for word in words if word in ("white", "black")]
        rest = " ".join(word for word in words if word not in ("white", "black"))
        if len(sides) < 2 and (
            found := _phrase(rest, sides[0] if sides else self.side, negated, bool(sides))
        ):
            self.side = sides[0] if sides else self.side
            return found
        return self._pieces(words, negated)

    def _pieces(self, words: list[str], negated: bool) -> list[Selector] | None:
        """Such as "black kg8 bg7 f7", "knight c3|d2" or "c3 white knight"."""
        if len(words) > 1 and re.fullmatch(_SQUARE, words[0]) and words[-1] in _LETTERS:
            words = [*words[1:], words[0]]
        selectors, letter, side = [], None, self.side
        for word in words:
            if word in ("white", "black"):
                side = word[0]
            elif word.removesuffix("s") in _LETTERS:
                letter = _LETTERS[word.removesuffix("s")]
            elif placed := _PLACED.fullmatch(word):
                squares = re.findall(_SQUARE, placed[3])
                colour = (
                    placed[1] or side or ("b" if all(name[1] in _BLACKS_RANKS for name in squares) else "w")
                )
                selectors += _standing(colour + (placed[2] or letter or "p").upper(), squares, negated)
            else:
                return None
        if selectors:
            self.side = side
        return selectors


def _standing(kind: str, squares: list[str], negated: bool) -> list[Selector]:
    if kind[1] == "K" and (negated or len(squares) > 1):
        return [Selector.of(kind, squares, negated=negated)]
    if negated or len(squares) == 1:
        return [Selector.of(square, kind, negated=negated) for square in squares]
    return [Selector.of(f"{kind}.on", squares)]


def _phrase(text: str, side: str | None, negated: bool, is_side_named: bool) -> list[Selector] | None:
    """A set phrase, without its colour and small words. With no colour, it is about White."""
    if found := re.fullmatch(rf"((?:{_SQUARE} )+)(empty|occupied)|(nothing|anything) ({_SQUARE})", text):
        is_occupied = ((found[2] or found[3]) in ("occupied", "anything")) != negated
        return [Selector.of(name, "-", negated=is_occupied) for name in (found[1] or found[4]).split()]
    if not is_side_named and (
        found := re.fullmatch(r"queens( off| gone| exchanged| traded)?( board)?", text)
    ):
        return [Selector.of(name, "-", negated=bool(found[1]) == negated) for name in ("wQ", "bQ")]
    if found := re.fullmatch(rf"(?:(piece|man) )({_SQUARE})", text):
        kinds = [
            colour + letter for colour in (side if is_side_named else None) or "wb" for letter in "PNBRQK"
        ]
        return [Selector.of(found[2], kinds, negated=negated)]
    side = side or "w"
    castling = re.fullmatch(
        r"(?:king )?castle[ds]? ?(short|long|kingside|queenside|)|(o-o(?:-o)?|0-0(?:-0)?)", text
    )
    if castling:
        wing = castling[2] or castling[1]
        squares = _CASTLED[_WINGS.get(wing, wing)]
        squares = squares if side == "w" else [mirror_value("wK", square) for square in squares]
        return [Selector.of(f"{side}K", squares, negated=negated)]
    return _material(text, side, negated) or _in_region(text, side, negated)


def _in_region(text: str, side: str, negated: bool) -> list[Selector] | None:
    """Such as "rook d-file" or "queen queenside". Ranks are counted from the piece's own side."""
    found = _REGION.fullmatch(text)
    if not found:
        return None
    piece, wing, file, place = found.groups()
    files = file or {"queenside": "abcd", "kingside": "efgh", None: "abcdefgh"}[wing]
    ranks = list(range(1, 9))
    if place:
        number = 1 if place == "back" else _ORDINALS.index(place) + 1 if place in _ORDINALS else int(place[0])
        ranks = [number if side == "w" else 9 - number]
    squares, kind = [f"{name}{rank}" for name in files for rank in ranks], side + _LETTERS[piece]
    if piece in ("king", "queen"):
        return [Selector.of(kind, squares, negated=negated)]
    if negated:
        return None
    return [Selector.of(f"{kind}.on", squares)]


def _material(text: str, side: str, negated: bool) -> list[Selector] | None:
    """Such as "two knights", "e-pawn" or "light-squared bishop gone"."""
    found = re.fullmatch(
        r"(lost )?(?:his |her |its )?(.+?)( gone| off| exchanged| traded)?(?: board| left)?", text
    )
    if not found:
        return None
    what, is_gone = found[2], bool(found[1] or found[3]) != negated
    if pawn := re.fullmatch(r"([a-h])[ -]pawns?|pawns? ([a-h])[ -]file", what):
        return [Selector.of(f"{side}{pawn[1] or pawn[2]}p", "0", negated=not is_gone)]
    if bishop := re.fullmatch(r"(light|dark)(?:[ -]squared?)? bishop", what):
        role = "kB" if (bishop[1] == "light") == (side == "w") else "qB"
        return [Selector.of(side + role, "-", negated=not is_gone)]
    counted = re.fullmatch(r"(?:(?:only |just )?(\w+) )?(queen|rook|bishop|knight|pawn)s?", what)
    if not counted or (counted[1] and counted[1] not in (*_NUMBERS, *_NUMBERS.values())):
        return None
    count, piece = _NUMBERS.get(counted[1], counted[1]), counted[2]
    if piece in _ROLES and count is None and (is_gone or piece == "queen"):
        return [Selector.of(side + role, "-", negated=not is_gone) for role in _ROLES[piece]]
    if piece in _ROLES and counted[1] == "both" and is_gone and not negated:
        return [Selector.of(side + role, "-") for role in _ROLES[piece]]
    if count and (found[1] or found[3]):
        return None
    if count == "2" and piece in ("rook", "bishop", "knight") and not negated:
        return [Selector.of(side + role, "-", negated=True) for role in _ROLES[piece]]
    relation = f"{'white' if side == 'w' else 'black'}.{piece}s"
    return [
        Selector.of(relation, count, negated=negated)
        if count
        else Selector.of(relation, "0", negated=not is_gone)
    ]

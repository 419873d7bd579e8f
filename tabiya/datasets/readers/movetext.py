"""Movetext as people write it, read through python-chess: the authority on every game in doubt."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import chess
import numpy as np

from tabiya.datasets.fen import encode_move
from tabiya.datasets.limits import MAX_NESTING, MAX_PLIES
from tabiya.errors import InputError, LimitError, clipped

# The letters for king, queen, rook, bishop and knight. Italian uses the Spanish ones.
LANGUAGES = {"English": "KQRBN", "German": "KDTLS", "Dutch": "KDTLP", "French": "RDTFC", "Spanish": "RDTAC"}
R_IS_KING = ("French", "Spanish")

_TYPOGRAPHY = str.maketrans(
    {
        **dict.fromkeys("‐‑‒–—−", "-"),
        **dict.fromkeys("\ufeff\u200b\ufe0e\ufe0f\x00\x1a\\", ""),
        "…": "...",
        "×": "x",
        "†": "+",
        "‡": "#",
        "½": "1/2",
    }
)
_FIGURINES = str.maketrans("♔♕♖♗♘♚♛♜♝♞", "KQRBNKQRBN", "♙♟")
_LETTERS = {name: str.maketrans(letters, "KQRBN") for name, letters in LANGUAGES.items()}
_TOKEN = re.compile(
    r"[{}()]|;[^\n]*|^%[^\n]*|\$[0-9]*|0\.5-0(?:\.5)?|[0-9]*[.…]+|e\.p\.?|[^\s{}();$]+", re.MULTILINE
)
_BRACE = re.compile("[{}]")
_RESULTS = {"*": 0, "1-0": 1, "1:0": 1, "1/2-1/2": 2, "1/2:1/2": 2, "1/2": 2, "0-1": 3, "0:1": 3}
_RESULTS |= {"0.5-0.5": 2, "=-=": 2}
# Results that the play did not decide: forfeits, and an arbiter's unequal shares.
FORFEITS = (
    "0-1/2",
    "1/2-0",
    "0-0.5",
    "0.5-0",
    "1-1/2",
    "1/2-1",
    "1-1",
    "0:0",
    "+:-",
    "-:+",
    "-:-",
    "1F-0F",
    "0F-1F",
    "0F-0F",
)
_RESULTS |= dict.fromkeys(FORFEITS, 0)
_MARKS = "+#!?=±∓⩲⩱∞□‼⁇⁈⁉"
_IGNORED = re.compile(rf"[0-9]*\.+|[0-9]{{1,3}}|[{_MARKS}/~-]+|e\.?p\.?[+#!?]*|N|TN|mate|ch")
_NUMBER_OR_GLYPH = re.compile(rf"[0-9]*\.+|[1-9][0-9]{{0,2}}|[{_MARKS}/~-]+")
_SUFFIX = re.compile(rf"(?:e\.?p\.?|[{_MARKS}/-]){{1,8}}$")
_CASTLING = re.compile("[O0o]-?[O0o](-?[O0o])?")
NULL_MOVE = "--"
_NULL_MOVES = (NULL_MOVE, "Z0", "0000", "@@@@")

SAMPLE_LINES = 8


@dataclass(frozen=True)
class MainLine:
    """A game's moves as 16-bit codes, its closing result's code, and the language of its letters."""

    moves: list[int]
    result: int
    language: str
    shortened: bool = False  # whether illegal king moves at its end were left out


def read_movetext(
    text: str,
    start: chess.Board,
    *,
    languages: tuple[str, ...] = tuple(LANGUAGES),
    forfeited: bool = False,
    shorten: bool = False,
) -> MainLine:
    """The main line, in the first language that has all its piece letters and makes it legal.

    In a game that both players ``forfeited``, a closing ``0-0`` is the result and not a move. With
    ``shorten``, a game ends before the illegal king moves that an electronic board adds to signal the result.
    An ``InputError`` carries the line of the fault within ``text``, counted from 1.
    """
    text = text.replace("\r\n", "\n").replace("\r", "\n").translate(_TYPOGRAPHY)
    words, result = _main_line_words(text)
    if words and words[-1][0] == "0-0" and forfeited:
        words.pop()
    used = {letter for word, _ in words for letter in _piece_letters(word)}
    fitting = [name for name in languages if used <= set(LANGUAGES[name])]
    faults, shortened = [], None
    for name in fitting or languages[:1]:
        board = start.copy(stack=False)
        for word, position in words:
            try:
                board.push(_parse(board, word, name))
            except ValueError as error:
                faults.append((position, _explain(error, board, word, name, used if not fitting else set())))
                rest = [word for word, _ in words[len(board.move_stack) :]]
                if shorten and board.move_stack and _signal_the_result(error, rest, name, result):
                    moves = [encode_move(move) for move in board.move_stack]
                    shortened = shortened or MainLine(moves, result, name, shortened=True)
                break
        else:
            return MainLine([encode_move(move) for move in board.move_stack], result, name)
    if shortened:
        return shortened
    position, cause = max(faults, key=lambda fault: fault[0])
    raise InputError(cause, line=_line_of(text, position))


def _signal_the_result(error: ValueError, words: list[str], language: str, result: int) -> bool:
    """Whether a game's last words, of which the first failed, are kings that were lifted after the end.

    Arbiters put them in the centre. A king's move to another square counts only in a game with a result.
    """
    square = "[a-h][1-8]" if result else "[de][45]"
    king_move = re.compile(rf"[{LANGUAGES[language][0]}♔♚](?:[a-h][1-8])?[x:-]?{square}[{_MARKS}]*")
    is_illegal = isinstance(error, chess.IllegalMoveError)
    return is_illegal and len(words) <= 2 and all(map(king_move.fullmatch, words))


def with_main_line(text: str, main_line: Sequence[str]) -> str:
    """Movetext that was read, with its main line spelt as given and without its result. Asides are kept.

    So a game that was written in UCI, with figurines or in German leaves in standard notation.
    """
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\\$", "$").strip("\x00\x1a \t\n")
    parts, at, moves = [], 0, iter(main_line)
    for written, position in _outside_asides(text):
        word = written.translate(_TYPOGRAPHY)
        if _NUMBER_OR_GLYPH.fullmatch(word) and word not in (*_RESULTS, *_NULL_MOVES):
            continue
        parts.append(text[at:position])
        at = position + len(written)
        if word not in _RESULTS and not _IGNORED.fullmatch(word) and (move := next(moves, None)):
            parts.append(move + "".join(re.findall("[!?]", word)[:2]))
        elif (
            word in _NULL_MOVES and "(" in text[at:]
        ):  # at the end of a game, it holds the variations after it
            parts.append(NULL_MOVE)
    return "".join([*parts, text[at:]]).strip() + " "


def main_line_comments(text: str, plies: int) -> list[str]:
    """The comments on each position of a main line that was read, with its start. Several are joined."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").translate(_TYPOGRAPHY)
    moves = [position for _, position in _main_line_words(text)[0]]
    comments = [""] * (plies + 1)
    for token, position in _outside_asides(text, comments=True):
        if token[0] == "{" and (played := bisect(moves, position)) <= plies:
            comments[played] += token
    return comments


def asides_by_position(text: str) -> list[list[str]]:
    """For each position of movetext in standard notation, from its start, all that follows its move.

    Each comment, variation and glyph is one item, just as it was written.
    """
    asides: list[list[str]] = [[]]
    nested, at, depth, opened = text.count("{") == text.count("}"), 0, 0, 0
    while match := _TOKEN.search(text, at):
        token, at = match[0], match.end()
        if token == "{":
            at = _comment_end(text, at, nested)
        opened = opened if depth else match.start()
        depth += (token == "(") - (token == ")")
        if depth or token in _RESULTS or re.fullmatch(r"[0-9]*[.…]+|[0-9]+", token):
            continue
        if token[0] in "{);%$" or _IGNORED.fullmatch(token.translate(_TYPOGRAPHY)):
            asides[-1].append(text[opened:at])
        else:
            asides.append(re.findall("[!?]+", token))
    return asides


def piece_letters(text: str) -> set[str]:
    """The piece letters of a main line that can be read."""
    words, _ = _main_line_words(text.replace("\r", "\n").translate(_TYPOGRAPHY))
    return {letter for word, _ in words for letter in _piece_letters(word)}


def _piece_letters(word: str) -> list[str]:
    return re.findall("[A-Z]", word) if re.search("[a-h][1-8]", word) else []


def _line_of(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _main_line_words(text: str) -> tuple[list[tuple[str, int]], int]:
    """Each move of the main line with its place in the text, and the result's code."""
    words: list[tuple[str, int]] = []
    result = None
    for word, position in _outside_asides(text):
        if word == "1." and len(words) > 1 and result is None:
            cause = "the moves start again from move 1. Begin each game on a new line."
            raise InputError(cause, line=_line_of(text, position))
        if word in _RESULTS:
            result = _RESULTS[word]
        elif word in _NULL_MOVES or not _IGNORED.fullmatch(word):
            if result is not None and re.match(r"\S?[a-h]?[1-8]?x?[a-h][1-8]|[O0]-[O0]", word):
                cause = f"the move '{clipped(word)}' comes after the result. Give each game its own tags."
                raise InputError(cause, line=_line_of(text, position))
            if result is None:
                words.append((word, position))
        if len(words) > MAX_PLIES:
            raise LimitError(f"the game is over the limit of {MAX_PLIES:,} half-moves.", line=1)
    while words and words[-1][0] in _NULL_MOVES:  # ChessBase closes some games with one
        words.pop()
    return words, result or 0


def _outside_asides(text: str, *, comments: bool = False) -> Iterator[tuple[str, int]]:
    """The words outside comments and variations; with ``comments``, those outside variations too."""
    nested = text.count("{") == text.count("}")  # comments do not nest, unless they balance only so
    opened: list[int] = []
    at = 0
    while match := _TOKEN.search(text, at):
        token, at = match[0], match.end()
        if token == "{":
            at = _comment_end(text, at, nested)
            if comments and not opened:
                yield text[match.start() : at], match.start()
        elif token == "(":
            opened.append(match.start())
            if len(opened) > MAX_NESTING:
                cause = f"variations are nested past the limit of {MAX_NESTING:,}."
                raise LimitError(cause, line=_line_of(text, at))
        elif token == "}" or (token == ")" and not opened):
            raise InputError(f"'{token}' closes nothing. Remove it.", line=_line_of(text, at))
        elif token == ")":
            opened.pop()
        elif not opened and token[0] not in ";%$":
            yield token, match.start()
    if opened:
        raise InputError("a variation is never closed. Add its ')'.", line=_line_of(text, opened[0]))


def _comment_end(text: str, start: int, nested: bool) -> int:
    depth, swallowed = 1, False
    for brace in _BRACE.finditer(text, start):
        if brace[0] == "}":
            depth -= 1
        elif nested:
            depth += 1
        else:
            swallowed = swallowed or bool(re.search(r"[0-9]\. ?\S", text[start : brace.start()]))
        if depth == 0 and not swallowed:
            return brace.end()
        if depth <= 0 or swallowed:  # the next comment's "}" would hide the moves in between
            break
    raise InputError("a comment is never closed. Add its '}'.", line=_line_of(text, start))


def _parse(board: chess.Board, word: str, language: str) -> chess.Move:
    if word in _NULL_MOVES:
        raise InputError("is a null move, so this is not a real game")
    san = _SUFFIX.sub("", word[:24]).replace(":", "x").removesuffix("x")
    if castling := _CASTLING.fullmatch(san):
        return board.parse_san("O-O-O" if castling[1] else "O-O")
    if set(_piece_letters(san)) - set(LANGUAGES[language]):
        raise chess.InvalidMoveError(word)
    san = re.sub("(?<=[18])/", "=", san).translate(_LETTERS[language]).translate(_FIGURINES)
    return board.parse_san(san)


def _explain(error: ValueError, board: chess.Board, word: str, language: str, mixed: set[str]) -> str:
    move = f"{board.fullmove_number}{'.' if board.turn else '...'} {clipped(word)}"
    reading = "" if language == "English" else f", read with {language} piece letters"
    if isinstance(error, InputError):
        return f"{move} {error}."
    if isinstance(error, chess.AmbiguousMoveError):
        return f"ambiguous move {move}{reading}: two pieces can make it. Add the file or rank."
    if isinstance(error, chess.IllegalMoveError):
        return f"illegal move {move}{reading}, in {board.fen()}."
    if mixed and set(_piece_letters(word)) - set(LANGUAGES[language]):
        return (
            f"unreadable move {move}: the piece letters {', '.join(sorted(mixed))} are not those of one "
            f"language ({', '.join(LANGUAGES)}). Export the game with English letters."
        )
    return f"unreadable move {move}. Correct it, or put it in {{braces}} if it is a comment."


class MoveLists:
    """Divides the games that the splitter found in one file, where their lines are games of their own."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.line_is_game: bool | None = None  # as the file has shown so far

    def divided(self, text: np.ndarray, games: np.ndarray) -> np.ndarray:
        """``games``, with a row for each line of a list of games.

        Raises ``InputError`` if moves are legal both as one game and as several.
        """
        untagged = games[:, 0] == games[:, 1]
        bare = np.flatnonzero(untagged & (text[games[:, 0]] != ord("1")))
        parts, done = [], 0
        for game in bare.tolist():
            start, _, end, number = games[game].tolist()
            lines = text[start:end].tobytes().splitlines(keepends=True)
            written = [index for index, line in enumerate(lines) if line.strip() and line[0] not in b"#%;"]
            if len(written) > 1 and self._are_games([lines[at] for at in written[:SAMPLE_LINES]], number):
                ends = start + np.cumsum([0, *map(len, lines)])
                rows = [
                    (ends[at], ends[at], ends[at] + len(lines[at].rstrip()), number + at) for at in written
                ]
                parts += [games[done:game], np.array(rows, np.int64)]
                done = game + 1
        return np.concatenate([*parts, games[done:]]) if parts else games

    def _are_games(self, lines: list[bytes], number: int) -> bool:
        fresh = sum(map(_is_legal, lines[1:]))
        if 2 * fresh <= len(lines) - 1:
            self.line_is_game = False
        elif not _is_legal(b"".join(lines)):
            self.line_is_game = True
        elif fresh < len(lines) - 1:
            self.line_is_game = False
        elif self.line_is_game is None:
            raise InputError(
                "these lines are ambiguous: they are legal as one game, and as a game each. Number the "
                "moves, or put an empty line between games.",
                path=self.source,
                line=number,
            )
        return self.line_is_game


def _is_legal(moves: bytes) -> bool:
    """Whether these are the first moves of a game."""
    try:
        return bool(read_movetext(moves.decode(errors="replace"), chess.Board()).moves)
    except InputError:
        return False

"""Notes put into a game's PGN, round the user's own comments, variations and glyphs, which stay as written.

Each comment and variation that is put in carries a mark with its checksum, such as ``[%tabiya 12 9f3c01aa]``.
So it is known when the game is annotated again, and is replaced unless someone has changed it.
"""

import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import chess

from tabiya.datasets.readers.movetext import NULL_MOVE, asides_by_position
from tabiya.views.boards import Arrow
from tabiya.views.games import arrow_code

COLUMNS = 80
BETTER, REFUTATION = "Better", "Refutation"  # the titles of side lines
GLYPHS = {"!": 1, "?": 2, "!!": 3, "??": 4, "!?": 5, "?!": 6}  # with the number of each NAG

_COMMENT_MARK = re.compile(r"\[%tabiya\s+(\d{1,4})\s+([0-9a-f]{8})(?:\s+nag(\d))?\]")
_LINE_MARK = re.compile(r"\[%tabiya\s+([0-9a-f]{8})\]")
_WORDS_OF_LINE = re.compile(r"[(){}]|\d+\.+|[^\s(){}]+")


@dataclass(frozen=True)
class SideLine:
    """Moves that were not played."""

    title: str
    start: int  # how many of the game's half-moves lead to the position from which it starts
    moves: tuple[chess.Move, ...]
    arrows: tuple[Arrow, ...] = ()  # for the position after its first move


@dataclass(frozen=True)
class Note:
    """What is said of one move."""

    step: int  # the move's place in the game, from 1; 0 for the start
    text: str
    glyph: str = ""
    arrows: tuple[Arrow, ...] = ()
    lines: tuple[SideLine, ...] = ()


def users_asides(movetext: str) -> list[list[str]]:
    """``asides_by_position``, without the notes of an earlier annotation that are still as it left them."""
    kept = []
    for asides in asides_by_position(movetext):
        own, nags = [], list[str]()
        for aside in asides:
            if aside[0] == "{":
                aside = _without_note(aside, nags)
            elif aside[0] == "(" and (mark := _LINE_MARK.search(aside)) and mark[1] == _line_checksum(aside):
                continue
            own += [aside] * bool(aside)
        kept.append([aside for aside in own if f"${GLYPHS.get(aside, aside[1:])}" not in nags])
    return kept


def _without_note(comment: str, nags: list[str]) -> str:
    """What is left of a comment, which another program may have joined to a note. Adds the note's NAG."""
    if not (mark := _COMMENT_MARK.search(comment)):
        return comment
    words = list(re.finditer(r"\S+", comment[1 : mark.start()]))[-int(mark[1]) :]
    if not words or _checksum(word[0] for word in words) != mark[2]:
        return comment
    nags += [f"${mark[3]}"] * bool(mark[3])
    rest = comment[: words[0].start() + 1] + comment[mark.end() :].lstrip()
    return rest if rest[1:-1].strip() else ""


def glyph_of(asides: Iterable[str]) -> str:
    """The glyph among a move's asides that judges it, such as "?!"; or nothing."""
    by_nag = {f"${number}": glyph for glyph, number in GLYPHS.items()}
    return next((by_nag.get(aside, aside) for aside in asides if aside in GLYPHS or aside in by_nag), "")


def _checksum(words: Iterable[str]) -> str:
    return f"{zlib.crc32(' '.join(words).encode(errors='replace')):08x}"


def _line_checksum(variation: str) -> str:
    """Of all but its mark and its move numbers, which programs write in their own ways."""
    words = _WORDS_OF_LINE.findall(_LINE_MARK.sub("", variation))
    return _checksum(word for word in words if not word.endswith("..") and not re.fullmatch(r"\d+\.", word))


def _arrow_words(arrows: Iterable[Arrow]) -> list[str]:
    codes = ",".join(dict.fromkeys(map(arrow_code, arrows)))
    return [f"[%cal {codes}]"] if codes else []


def _comment(notes: Sequence[Note], glyph: str) -> list[str]:
    """As pieces between which a line may break. None begins with a bracket, which would look like a tag."""
    text = " ".join(note.text for note in notes).translate(str.maketrans("{}[]", "()()"))
    words = re.sub(r"\s+(?!%)", "\n", " ".join(text.split())).split("\n")
    words[-1] = " ".join([words[-1], *_arrow_words(arrow for note in notes for arrow in note.arrows)])
    counted, nag = " ".join(words).split(), f" nag{GLYPHS[glyph]}" if glyph else ""
    words[0] = "{ " + words[0]
    words[-1] += f" [%tabiya {len(counted)} {_checksum(counted)}{nag}] }}"
    return words


def _variation(board: chess.Board, line: SideLine) -> list[str]:
    board, words = board.copy(stack=False), []
    for index, move in enumerate(line.moves):
        words.append(_numbered(board, board.san(move), always=index < 2))
        board.push(move)

    def marked(mark: list[str]) -> list[str]:
        return ["(", words[0], " ".join(["{", *_arrow_words(line.arrows), *mark, "}"]), *words[1:], ")"]

    return marked([f"[%tabiya {_line_checksum(' '.join(marked([])))}]"])


def _numbered(board: chess.Board, san: str, *, always: bool) -> str:
    if board.turn == chess.WHITE:
        return f"{board.fullmove_number}. {san}"
    return f"{board.fullmove_number}... {san}" if always else san


def annotated_movetext(
    start: chess.Board,
    moves: Sequence[chess.Move],
    asides: Sequence[Sequence[str]],
    notes: Sequence[Note],
    result: str,
) -> str:
    """The moves with the user's asides and the notes. A move that the user has judged gets no glyph."""
    board, words, is_interrupted = start.copy(stack=False), list[str](), True
    lines = [line for note in notes for line in note.lines]
    for step, own in enumerate(map(list, asides)):
        here, before = [note for note in notes if note.step == step], board.copy(stack=False)
        glyph = "" if glyph_of(own) else next((note.glyph for note in here if note.glyph), "")
        if step:
            suffix = own.pop(0) if own and own[0] in GLYPHS else ""
            words.append(
                _numbered(before, board.san_and_push(moves[step - 1]) + suffix, always=is_interrupted)
            )
        ending = own.index(NULL_MOVE) if NULL_MOVE in own else len(own)  # what follows is about that move
        own, after_null = own[:ending], own[ending:]
        first_variation = next((index for index, aside in enumerate(own) if aside[0] == "("), len(own))
        added = [*[f"${GLYPHS.get(glyph)}"] * bool(glyph), *own[:first_variation]]
        added += [*(_comment(here, glyph) if here else ()), *own[first_variation:]]
        added += [word for line in lines if line.start == step - 1 for word in _variation(before, line)]
        words += [*added, *after_null]
        is_interrupted = bool(added) or not step
    return _wrapped([*words, result])


def _wrapped(words: Iterable[str]) -> str:
    """A comment after ``;`` ends its line, and one after ``%`` has a line to itself."""
    lines = [""]
    for word in words:
        last = lines[-1].rpartition("\n")[2]
        if last and (len(last) + len(word.partition("\n")[0]) >= COLUMNS or word[0] == "%"):
            lines.append("")
        lines[-1] += " " * bool(lines[-1]) + word
        if word[0] in ";%":
            lines.append("")
    return "\n".join(lines)

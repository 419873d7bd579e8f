"""Games in English. A game is a paragraph: a line on who played, one on the opening, then a line a move."""

import csv
import random
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import chess
import numpy as np

from tabiya.datasets.boards import Boards
from tabiya.datasets.filters import Plies
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.decoding import read_text
from tabiya.errors import InputError
from tabiya.files import PathLike

VERBS = ("moves", "plays", "brings", "shifts")
PAWN_VERBS = ("moves", "plays", "pushes", "advances")
MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
OPENING_PLIES = 36  # no named line is longer
_GAMES_AT_ONCE = 300

Openings = Mapping[str, str]  # names, by a position's first FEN field or by an ECO code


def read_openings(*paths: PathLike) -> dict[str, str]:
    """Tables, or folders of them, with a ``name`` column and a ``pgn`` or an ``eco`` one."""
    names: dict[str, str] = {}
    files = [
        file
        for path in map(Path, paths)
        for file in (sorted(path.glob("*.tsv")) if path.is_dir() else [path])
    ]
    for file in files or [Path(path) / "*.tsv" for path in paths]:
        lines = read_text(file, limit=1 << 24).split("\n")
        first = next(
            (
                n
                for n, line in enumerate(lines)
                if re.search(r"\bname\b", line, re.I) and re.search(r"\b(eco|pgn)\b", line, re.I)
            ),
            None,
        )
        if first is None:
            raise InputError("an opening table needs the columns name, and pgn or eco.", path=file)
        separator = max("\t;,|", key=lines[first].count)
        rows = csv.DictReader(
            [lines[first].lower().replace(" ", ""), *lines[first + 1 :]], delimiter=separator, restval=""
        )
        for row in (row for row in rows if row.get("name", "").strip()):
            names.setdefault(row.get("eco", "").strip(), row["name"].strip())
            board = chess.Board()
            try:
                for word in re.sub(r"\d+\.+", " ", row.get("pgn", "")).split():
                    board.push_san(word)
            except ValueError as error:
                raise InputError(
                    f"the moves cannot be read ({error}).", path=file, line=first + rows.line_num
                ) from error
            if board.move_stack:
                names[board.board_fen()] = row["name"].strip()
    if not names:
        raise InputError("names no opening.", path=paths[0])
    return names


def _plain(text: str, keep: str) -> str:
    """Words that can neither end a sentence nor pass for a move."""
    return " ".join(re.sub(rf"[^\w'{keep}-]|_", " ", text.replace("’", "'")).split())[:80].strip()


def _player(tag: str, side: str) -> tuple[str, str]:
    """The full name, and the short one."""
    last, _, first = (_plain(re.sub(r"\d", "", part), "") for part in tag.partition(","))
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
    opening_lines: str
    moves: list[str]  # the text of each half-move, with the space or line break before it

    def __str__(self) -> str:
        return self.opening_lines + "".join(self.moves)


def _move_text(facts: list[int], first: bool, names: tuple[str, str], rng: random.Random) -> str:
    ply, move, piece, taken, check, mate = facts
    origin, target, black, kind = move & 63, move >> 6 & 63, ply & 1, (piece - 1) % 6 + 1
    side, other = ("Black", "white") if black else ("White", "black")
    path, style = f"from {chess.SQUARE_NAMES[origin]} to {chess.SQUARE_NAMES[target]}", rng.random()
    verb, name = (
        (PAWN_VERBS if kind == chess.PAWN else VERBS)[int(4 * rng.random() ** 2)],
        chess.PIECE_NAMES[kind],
    )
    if kind == chess.KING and abs(target - origin) == 2:
        text = f"{side} castles {'kingside' if target > origin else 'queenside'} with the king {path}."
    elif style < 0.1:
        text = f"{names[black]} {verb} {side.lower()} {name} {path}."
    else:
        text = f"{side} {verb} {'the ' * (style > 0.85)}{name} {path}."
    if taken or (kind == chess.PAWN and (target - origin) % 8):
        text += (
            f" {side} {'takes' if rng.random() < 0.8 else 'captures'} {other} "
            f"{chess.PIECE_NAMES[(taken - 1) % 6 + 1 if taken else 1]}."
        )
    if move >> 12:
        text += f" It becomes a {chess.PIECE_NAMES[move >> 12]}."
    text += " Checkmate." if mate else " Check." * check
    if black and not first:
        return f" {text}"
    return f"\nIn move {ply // 2 + 1}, {text}" if first or rng.random() < 0.5 else f"\n{text}"


def narrate(games: GameTable, *, seed: int = 0, openings: Openings | None = None) -> Iterator[Narrative]:
    """One narrative a game. Its wording follows from the seed and the game's moves alone."""
    for start in range(0, len(games), _GAMES_AT_ONCE):
        some = games.take(np.arange(start, min(start + _GAMES_AT_ONCE, len(games))))
        positions = Positions.of(some, Plies())
        boards, moves, rows = (
            Boards.of(positions),
            positions.move_codes().astype(np.int64),
            np.arange(len(positions)),
        )
        survey = boards.legal_moves()
        after = np.roll([survey.in_check, survey.in_check & (survey.counts == 0)], -1, axis=1)
        on = (positions.squares[rows, square] for square in (moves & 63, moves >> 6 & 63))
        facts = np.column_stack([positions.ply, moves, *on, *after]).tolist()
        for row, first in enumerate(np.searchsorted(positions.row, np.arange(len(some))).tolist()):
            tags, length = some.tags(row), int(some.lengths[row])
            rng = random.Random(f"{seed} {some.fingerprints[row]}")
            names = _player(tags.get("White", ""), "White")[1], _player(tags.get("Black", ""), "Black")[1]
            early = boards[first : first + min(length, OPENING_PLIES) + 1].fens() if openings else []
            lines = (
                _introduction(tags, int(some.outcomes[row]), (length + 1) // 2, rng)
                + "\n"
                + _opening(tags, early, openings or {})
            )
            yield Narrative(
                lines,
                [_move_text(own, not n, names, rng) for n, own in enumerate(facts[first : first + length])],
            )


def _opening(tags: Mapping[str, str], fens: list[str], openings: Openings) -> str:
    eco = tags.get("ECO", "")[:3]
    tagged = ", ".join(filter(None, (tags.get(name, "").strip("? ") for name in ("Opening", "Variation"))))
    by_position = next(filter(None, (openings.get(fen.split()[0]) for fen in reversed(fens))), None)
    if name := _plain((tagged or by_position or (eco and openings.get(eco)) or "").replace(":", ","), ","):
        return f"The game begins as the {name}."
    return (
        "The game begins as "
        f"{f'opening {eco}' if re.fullmatch('[A-E][0-9]{2}', eco) else 'an unnamed opening'}."
    )

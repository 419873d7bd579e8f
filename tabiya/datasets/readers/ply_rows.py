"""Tables with a row for each half-move, and the games that their rows make together."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import compress, pairwise

import chess

from tabiya.datasets.fen import decode_move, parse_fen
from tabiya.datasets.filters import GameFilter
from tabiya.datasets.readers import columns
from tabiya.datasets.readers.columns import Row
from tabiya.datasets.readers.movetext import read_movetext
from tabiya.datasets.readers.rows import GameRow, GameRowRun
from tabiya.datasets.reports import Tally
from tabiya.datasets.table import GameTable
from tabiya.datasets.tags import Tags
from tabiya.errors import InputError

_PLY_COLUMNS = (
    *("ply", "moveply", "plyno", "plynum", "plynumber", "plyindex", "halfmove", "halfmovenumber"),
    *("moveno", "movenum", "movenumber", "moveindex", "fullmove", "fullmovenumber", "move"),
)
_MOVE_NUMBER = re.compile(r"^[0-9]+ ?[.…]+ *")
_ONE_MOVE = re.compile(r"[^\s.,;|]{2,9}")


def has_ply_rows(sample: Sequence[Row], moves: str, fen: str | None) -> bool:
    """Whether each row has one move, and several rows may belong to a game."""
    written = [_bare(row[moves]) for row in sample if moves in row]
    if len(written) < 2 or not all(map(_ONE_MOVE.fullmatch, written)):
        return False
    if any(_ply(row) is not None for row in sample):
        return True
    if fen is None:
        return not all(_move(chess.Board(), move) for move in written)
    keys = [key for row in sample if (key := columns.game_key(row, columns.GAME_COLUMNS))]
    return len(set(keys)) < len(keys) or has_next_plies(sample, fen)


def has_next_plies(sample: Sequence[Row], fen: str) -> bool:
    """Whether most rows have a position that is one move from that of the row above."""
    return 2 * sum(_are_close(a.get(fen, ""), b.get(fen, "")) for a, b in pairwise(sample)) >= len(sample)


class GameKeys:
    """Names the game of each row in turn: by its id, or else by whether it carries on from the row above."""

    def __init__(self, fen: str | None) -> None:
        self._fen, self._count, self._players = fen, 0, ""
        self._above: Row = {}

    def __call__(self, row: Row) -> str:
        if key := columns.game_key(row, columns.GAME_COLUMNS):
            return key
        above, players = self._above, columns.players_of(row) or self._players
        if self._fen:
            goes_on = _are_close(above.get(self._fen, ""), row.get(self._fen, ""))
        else:
            goes_on = (_ply(row) or 0) >= (_ply(above) or 0)
        self._count += not goes_on or players != self._players
        self._above, self._players = dict(row), players
        return f"\0{self._count}"


@dataclass(frozen=True)
class PlyRowRun(GameRowRun):
    """Rows of one move each. A row's ``start`` is its FEN, which may be before its move or after it.

    Where rows are missing, each unbroken stretch of a game is a line of its own, with the game's id.
    """

    def load(self, keep: GameFilter, *, tags: bool = True) -> tuple[GameTable, Tally]:
        by_id: dict[int, list[GameRow]] = {}
        for row in self.rows:
            by_id.setdefault(row.id, []).append(replace(row, text=_bare(row.text)))
        games = [_in_order(rows) for rows in by_id.values()]
        is_after = _fens_follow_moves(games)
        lines: list[GameRow] = []
        broken = []
        for rows in games:
            cells = _shared_cells(rows)
            if not any(row.start for row in rows):
                lines.append(_whole_line(rows, cells))
                continue
            tagged = _tagged(rows, cells, keep)
            stretches = list(_stretches(tagged or rows, is_after))
            own = tagged[0].cells if tagged and keep.tag else {}  # so that the game passes the same test
            lines += [stretch.as_row(rows[0], cells | own) for stretch in stretches]
            if len(stretches) > 1:
                broken.append(rows[0].line)
        table, tally = GameRowRun(self.source, lines, self.annotations, self.as_games).load(keep, tags=tags)
        if broken:
            tally.remarks["broken"], tally.first_remarks["broken"] = len(broken), f"{self.source}:{broken[0]}"
        return table, tally


@dataclass
class _Stretch:
    """Rows of a game that follow one another. ``board`` is None once a move has proved illegal."""

    row: GameRow
    start: str | None
    board: chess.Board | None
    moves: list[str] = field(default_factory=list)
    listed: list[int] = field(default_factory=list)  # for each row, the moves that lead to its FEN

    def play(self, written: str) -> None:
        move = _move(self.board, written)
        self.moves.append(written)
        if self.board and move:
            self.board.push(move)
        else:
            self.board = None

    def as_row(self, first: GameRow, cells: dict[str, str]) -> GameRow:
        listed = range(self.listed[0], self.listed[-1] + 1)
        text = " ".join(self.moves)
        return replace(self.row, id=first.id, text=text, start=self.start, cells=cells, listed=listed)


def _stretches(rows: Sequence[GameRow], is_after: bool) -> Iterator[_Stretch]:
    stretch = _Stretch(rows[0], None, chess.Board())
    for row in rows:
        fen = row.start or ""
        goes_on = _leads_to(stretch.board, row.text, fen) if is_after else _shows(stretch.board, fen)
        if row.fault or not goes_on:
            if stretch.listed:
                yield stretch
            stretch = _Stretch(row, fen, _board(fen))
        elif is_after:
            stretch.play(row.text)
        stretch.listed.append(len(stretch.moves))
        if row.text and not is_after:
            stretch.play(row.text)
    yield stretch


def _whole_line(rows: Sequence[GameRow], cells: dict[str, str]) -> GameRow:
    """A game with no FENs, which can be followed only if none of its rows is missing."""
    fault = next((row.fault for row in rows if row.fault), None)
    plies = [ply for row in rows if (ply := _ply(row.cells)) is not None]
    first = plies[0] if plies and columns.start_fen(cells) else 0
    for before, after in pairwise([first, *plies]):
        if after > before + 1:
            fault = fault or (
                f"the table has a row for each move, and this game has none numbered {after - 1}. "
                "Add the missing rows, or a column of FENs."
            )
    text = " ".join(row.text for row in rows if row.text)
    return replace(rows[0], text=text, cells=cells, fault=fault)


def _fens_follow_moves(games: Sequence[Sequence[GameRow]]) -> bool:
    """Whether a row's FEN is the position after its move, to judge by the first rows of the first games."""
    before = after = 0
    for rows in games[:20]:
        above: chess.Board | None = chess.Board()
        for row in rows[:10]:
            board = _board(row.start or "")
            before += _move(board, row.text) is not None
            after += _leads_to(above, row.text, row.start or "") or _has_arrived(board, row.text)
            above = board
    return after > before


def _has_arrived(board: chess.Board | None, written: str) -> bool:
    """Whether a move cannot be played, and the side that has just moved stands on its square."""
    squares = re.findall("[a-h][1-8]", written)
    if board is None or not squares or _move(board, written):
        return False
    return board.color_at(chess.parse_square(squares[-1])) == (not board.turn)


def _in_order(rows: list[GameRow]) -> list[GameRow]:
    if all(_ply(row.cells) is not None for row in rows):
        rows = sorted(rows, key=lambda row: _ply(row.cells) or 0)
    fields = [(row.start or "").strip(columns.QUOTES).split() for row in rows]
    if all(len(fen) == 6 and fen[5].isdecimal() for fen in fields) and len({fen[5] for fen in fields}) > 1:
        plies = [(int(fen[5][:9]), fen[1] == "b") for fen in fields]
        return [rows[index] for index in sorted(range(len(rows)), key=plies.__getitem__)]
    return rows


def _shared_cells(rows: Sequence[GameRow]) -> dict[str, str]:
    """The cells that describe the game: those on which no two rows differ."""
    cells: dict[str, str] = {}
    varying = {
        name for row in rows for name, cell in row.cells.items() if cells.setdefault(name, cell) != cell
    }
    return {name: cell for name, cell in cells.items() if name not in varying}


def _tagged(rows: list[GameRow], cells: dict[str, str], keep: GameFilter) -> list[GameRow]:
    """The rows that pass ``keep.tag``, which may ask about a column of their own."""
    if not keep.tag:
        return rows
    tags = Tags.from_rows([columns.with_standard_tags(cells | row.cells) for row in rows])
    return list(compress(rows, GameFilter(tag=keep.tag).apply(tags.columns(), len(rows), Tally())))


def _ply(row: Row) -> int | None:
    """A row's place in its game, in half-moves or in moves."""
    for cell in columns.cells_named(row, _PLY_COLUMNS):
        if (number := cell.removesuffix(".0").rstrip(".")).isdecimal():
            return int(number[:9])
    return None


def _bare(written: str) -> str:
    return "" if written.lower() in columns.MISSING else _MOVE_NUMBER.sub("", written)


def _board(fen: str) -> chess.Board | None:
    with suppress(InputError):
        return parse_fen(fen.strip(columns.QUOTES))
    return None


def _move(board: chess.Board | None, written: str) -> chess.Move | None:
    if board is None or not written:
        return None
    with suppress(ValueError):
        return board.parse_san(written) or None
    with suppress(InputError):
        return next(map(decode_move, read_movetext(written, board).moves), None)
    return None


def _shows(board: chess.Board | None, fen: str) -> bool:
    return board is not None and fen.strip(columns.QUOTES).split()[:1] == [board.board_fen()]


def _leads_to(board: chess.Board | None, written: str, fen: str) -> bool:
    if board is None or (move := _move(board, written)) is None:
        return False
    after = board.copy(stack=False)
    after.push(move)
    return _shows(after, fen)


def _are_close(fen: str, other: str) -> bool:
    """Whether two positions differ in as few squares as one move changes, and in the side to move."""
    first, second = (text.strip(columns.QUOTES).split()[:2] for text in (fen, other))
    if not first or not second or (first[1:] and first[1:] == second[1:]):
        return False
    squares = (re.sub("[1-8]", lambda run: "." * int(run[0]), fields[0]) for fields in (first, second))
    return 2 <= sum(a != b for a, b in zip(*squares, strict=False)) <= 4

"""Tables and lists, cut into runs of rows. A row is a position or a game, as its columns say."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import TypeVar

import chess

from tabiya.datasets.annotations import Annotations
from tabiya.datasets.fen import decode_move
from tabiya.datasets.readers import columns, records
from tabiya.datasets.readers.movetext import read_movetext
from tabiya.datasets.readers.ply_rows import GameKeys, PlyRowRun, has_next_plies, has_ply_rows
from tabiya.datasets.readers.records import CsvLayout, Record
from tabiya.datasets.readers.rows import BEST_MOVE, DiagramRow, DiagramRun, GameRow, GameRowRun, list_rows
from tabiya.datasets.readers.streams import NoGamesError, Stream
from tabiya.datasets.tags import spelling
from tabiya.errors import InputError, clipped
from tabiya.progress import notice

ROWS_PER_RUN = 20_000
RUN_BYTES = 16 << 20
SCATTERED_ROWS = 1_000_000  # held as one run, where the rows of a game are not next to each other
_OWN_FEN = "\0fen"  # a name that no column has

Run = DiagramRun | GameRowRun
R = TypeVar("R")


@dataclass(frozen=True, kw_only=True)
class TableSplitter:
    """Reads one table. ``rows`` is ``"games"``, ``"positions"``, or None for what the columns suggest.

    With None and ``needs_moves``, rows that have both a FEN and moves are games. With ``joins_plies``,
    they are if each row is the next half-move of a game.
    """

    name: str
    first_id: int
    rows: str | None
    needs_moves: bool = False
    joins_plies: bool = False
    annotations: Annotations = Annotations.EVALS_AND_CLOCKS

    def json(self, stream: Stream) -> Iterator[Run]:
        """The runs of a JSON table. There a ``fen`` beside a ``pgn`` is only where the game ended."""
        return self.table(records.json_records(stream), pgn_first=True)

    def csv(self, stream: Stream, layout: CsvLayout | None) -> Iterator[Run]:
        """The runs of a table of games with this layout; with none, of a table or list of positions."""
        lines = records.text_lines(stream)
        head = list(islice(lines, records.HEAD_LINES))
        layout = layout or records.positions_layout(head, self.name)
        if layout is None:
            return self._listed(chain(head, lines))
        return self.table(records.csv_records(chain(head, lines), layout, self.name), layout.fen_column)

    def _listed(self, lines: Iterator[str]) -> Iterator[Run]:
        """The runs of a FEN list or an EPD file. As games, positions are followed by their best moves."""
        rows, as_games = list_rows(lines, self.first_id), self._wants_games
        told = as_games or self.rows is not None
        while run := list(islice(rows, ROWS_PER_RUN)):
            if not told and any(BEST_MOVE in row.tags for row in run):
                told = True
                notice(
                    f'{self.name}: only the positions are read. For their best moves, give `rows="games"`.'
                )
            yield DiagramRun(self.name, run, best_moves=as_games, as_games=self.rows == "games")

    @property
    def _wants_games(self) -> bool:
        return self.rows == "games" or (self.rows is None and self.needs_moves)

    def table(
        self, rest: Iterator[Record], fen: str | None = None, *, pgn_first: bool = False
    ) -> Iterator[Run]:
        """The runs of any table. ``fen`` names its column of positions, if that is known."""
        name, head = self.name, list(islice(rest, records.SAMPLE_ROWS))
        sample = [record.cells for record in head]
        moves, fen = columns.moves_column(sample), fen or columns.fen_column(sample)
        if not head:
            return
        rows, is_pgn = self.rows, pgn_first and spelling(moves or "") == "pgn"
        by_ply = bool(moves and has_ply_rows(sample, moves, fen))
        if rows is None:
            joins = self.joins_plies and by_ply and fen and has_next_plies(sample, fen)
            rows = "games" if moves and (not fen or is_pgn or self.needs_moves or joins) else "positions"
            if moves and rows == "positions":
                notice(f'{name}: only the FENs are read. For the games in "{moves}", give `rows="games"`.')
        if rows == "games" and moves and by_ply:
            for plies in self._cut(chain(head, rest), partial(_ply_row, moves, fen), GameKeys(fen)):
                yield PlyRowRun(name, plies, self.annotations, as_games=self.rows == "games")
        elif rows == "games" and moves:
            start = fen if fen and not _is_reached(sample, moves, fen) else None
            # Beside whole games, a column named `game` numbers those of a match.
            key = partial(columns.game_key, names=columns.GAME_COLUMNS if start else ("gameid",))
            for games in self._cut(chain(head, rest), partial(_game_row, moves, start), key):
                yield GameRowRun(name, games, self.annotations, as_games=self.rows == "games")
        elif rows == "positions" and fen:
            key = partial(columns.game_key, names=columns.GAME_COLUMNS)
            for run in self._cut(chain(head, rest), partial(_diagram_row, fen), key):
                yield DiagramRun(name, run)
        elif head[0].fault and not any(sample):
            raise InputError(head[0].fault, path=name, line=head[0].line)
        else:
            wanted = {"games": "pgn or moves", "positions": "FEN", None: "FEN, pgn or moves"}[self.rows]
            found = clipped(", ".join(sample[0]), 200) or "none"
            failure = InputError if moves or fen else NoGamesError
            raise failure(f"the table has no {wanted} column. Its columns are: {found}.", path=name)

    def _cut(
        self,
        table: Iterator[Record],
        make_row: Callable[[int, int, Record], R],
        game_key: Callable[[columns.Row], str | None],
    ) -> Iterator[list[R]]:
        """Runs of rows, with all the rows of a game in one run, and the id of the first of them on each.

        Rows that name other players belong to another game, whatever their id column says.
        """
        ids: dict[tuple[str, str], int] = {}
        latest: dict[str, str] = {}  # by key: the players, whom some tables name only in a game's first row
        run: list[R] = []
        size, previous, scattered, told = 0, -1, False, False
        for number, record in enumerate(table, self.first_id):
            game = number
            if key := game_key(record.cells):
                latest[key] = columns.players_of(record.cells) or latest.get(key, "")
                game = ids.setdefault((key, latest[key]), number)
            scattered = scattered or game not in (number, previous)
            full = len(run) >= ROWS_PER_RUN or size >= RUN_BYTES
            if (full and not scattered and game != previous) or len(run) >= SCATTERED_ROWS:
                yield run
                run, size = [], 0
            if game < number - len(run) and not told:
                told = True
                notice(
                    f"{self.name}:{record.line}: the rows of a game lie far apart, so it may be "
                    "counted more than once. Sort the table by game."
                )
            run.append(make_row(game, number, record))
            size, previous = size + sum(map(len, record.cells.values())), game
        if run:
            yield run


def with_their_moves(
    source: str, rows: Sequence[DiagramRow], *, only_plies: bool = False, as_games: bool = False
) -> Run | None:
    """Positions with the moves or the best moves that their tags hold. None if they hold none.

    With ``only_plies``, it is None too unless each row is the next half-move of a game.
    """
    sample = [row.tags | {_OWN_FEN: row.fen} for row in rows[: records.SAMPLE_ROWS]]
    moves = columns.moves_column(sample)
    by_ply = moves and has_ply_rows(sample, moves, _OWN_FEN)
    if only_plies and not (by_ply and has_next_plies(sample, _OWN_FEN)):
        return None
    if moves and by_ply:
        return PlyRowRun(source, list(_stored_plies(rows, moves)), as_games=as_games)
    if not moves:
        has_best = any(BEST_MOVE in row.tags for row in rows)
        return DiagramRun(source, list(rows), best_moves=True, as_games=as_games) if has_best else None
    start = None if _is_reached(sample, moves, _OWN_FEN) else _OWN_FEN
    table = ((row.id, Record(row.line, row.tags | ({start: row.fen} if start else {}))) for row in rows)
    games = [_game_row(moves, start, game, game, record) for game, record in table]
    return GameRowRun(source, games, as_games=as_games)


def _stored_plies(rows: Sequence[DiagramRow], moves: str) -> Iterator[GameRow]:
    """Imported rows share the id of their game only if their table named it."""
    game_key, ids = GameKeys(_OWN_FEN), dict[str, int]()
    for row in rows:
        cells = row.tags | {_OWN_FEN: row.fen}
        is_named = columns.game_key(cells, columns.GAME_COLUMNS)
        game = row.id if is_named else ids.setdefault(game_key(cells), row.id)
        yield _ply_row(moves, _OWN_FEN, game, row.id, Record(row.line, cells))


def _diagram_row(column: str, game: int, _: int, record: Record) -> DiagramRow:
    fen = record.cells.pop(column, "").strip(columns.QUOTES)
    return DiagramRow(game, record.line, fen, record.cells, record.fault)


def _game_row(column: str, start: str | None, game: int, number: int, record: Record) -> GameRow:
    text = record.cells.pop(column, "")
    fen = record.cells.pop(start, None) if start else None
    fault = record.fault or (None if text or fen else f"the row has nothing in its {column} column.")
    return GameRow(game, record.line, text, fen, record.cells, fault, number, listed=range(bool(fen)))


def _ply_row(column: str, fen: str | None, game: int, number: int, record: Record) -> GameRow:
    """A game's first or last position may have a row with no move."""
    return replace(_game_row(column, fen, game, number, record), fault=record.fault)


def _is_reached(sample: Sequence[columns.Row], moves: str, fen: str) -> bool:
    """Whether the FEN column gives a position along each game, and not the one that it starts from."""
    rows = [row for row in sample if moves in row and fen in row]
    for row in rows[:5]:
        text, board = columns.as_movetext(row[moves]), chess.Board()
        if text.startswith("["):  # PGN has its start in a tag
            return True
        try:
            line = read_movetext(text, board)
        except InputError:
            continue
        for move in line.moves:
            board.push(decode_move(move))
            if row[fen].strip(columns.QUOTES).startswith(board.board_fen()):
                return True
    return False

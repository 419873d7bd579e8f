"""PGN in two steps: cut a stream into runs of whole games, then read each run, anywhere."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import chess
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabiya.datasets.annotations import (
    ANNOTATION_COLUMNS,
    ANNOTATION_TYPE,
    Annotations,
    read_comments,
    with_lists,
)
from tabiya.datasets.fen import claims_false_castling, is_chess960, parse_fen, stored_fen
from tabiya.datasets.filters import GameFilter
from tabiya.datasets.kernels import comment_kernel, movetext_kernel, split_kernel
from tabiya.datasets.kernels.board_kernel import PLY, STATE_SIZE
from tabiya.datasets.kernels.text_kernel import RESULTS
from tabiya.datasets.limits import MAX_GAME_BYTES, MAX_TAG_BYTES, MAX_TAGS
from tabiya.datasets.readers import movetext
from tabiya.datasets.readers.movetext import MoveLists
from tabiya.datasets.readers.streams import Stream, TruncatedError
from tabiya.datasets.reports import Skipped, Tally
from tabiya.datasets.table import MOVETEXT, SCHEMA, GameTable, start_states
from tabiya.datasets.tags import Tags
from tabiya.datasets.time_controls import with_seconds
from tabiya.errors import InputError, LimitError, clipped

_STANDARD = {"", "?", "-", "0", "standardchess", "fromposition", "standard", "chess", "classical", "normal"}
_START, _MOVETEXT, _END, _LINE = range(4)


@dataclass(frozen=True)
class PgnRun:
    """Consecutive whole games of one file, not yet read."""

    source: str
    first_id: int
    text: np.ndarray
    games: np.ndarray  # (games, 4): start, start of movetext, end, line
    annotations: Annotations = Annotations.EVALS_AND_CLOCKS

    def __len__(self) -> int:
        return len(self.games)

    @property
    def size(self) -> int:
        return len(self.text)

    def load(self, keep: GameFilter, *, tags: bool = True) -> tuple[GameTable, Tally]:
        """Read the games that pass ``keep``. The moves of the others are never looked at."""
        reader = GameReader(self.source, self.first_id + np.arange(len(self)), self.text, self.games)
        table, tally = reader.read(read_tags(reader.text, reader.games), keep, annotations=self.annotations)
        return table if tags else GameTable(table.arrow.drop_columns("tags")), tally


def split_pgn(stream: Stream, first_id: int, size: int, *, annotations: Annotations) -> Iterator[PgnRun]:
    """Runs of about ``size`` bytes. Of a truncated archive, the whole games come before the error."""
    buffer, line, finished = bytearray(), 1, False
    lists = MoveLists(stream.name)
    while not finished:
        failure, wanted = None, len(buffer) + size
        try:
            for block in stream.blocks:
                buffer += block
                if len(buffer) >= wanted:
                    break
            else:
                finished = True
        except TruncatedError as error:
            failure = error
        text = np.frombuffer(buffer, np.uint8)
        games = np.empty((len(text) // 2 + 1, 4), np.int64)
        games = games[: split_kernel.split_games(text, line, np.empty(MAX_TAGS + 1, np.int64), games)].copy()
        games = lists.divided(text, games)
        if not finished and len(games):  # the last may go on in the next block
            cut, line = games[-1, [_START, _LINE]].tolist()
            buffer, games = buffer[cut:], games[:-1]
        elif not finished:
            buffer = buffer.copy()
        if len(games):
            yield PgnRun(stream.name, first_id, text, games, annotations)
            first_id += len(games)
        if failure is not None:
            raise failure
        if len(buffer) > MAX_GAME_BYTES and not finished:
            cause = f"no game ends within the limit of {MAX_GAME_BYTES >> 20} MiB. Is this file PGN?"
            raise LimitError(cause, path=stream.name, line=line)


def read_tags(text: np.ndarray, games: np.ndarray) -> Tags:
    """The tags of games that ``split_games`` found."""
    size = int((games[:, _MOVETEXT] - games[:, _START]).sum())
    first = np.empty(len(games) + 1, np.int32)
    names, values = np.empty(size, np.uint8), np.empty(size, np.uint8)
    name_ends, value_ends = np.empty(size + 1, np.int32), np.empty(size + 1, np.int32)
    split_kernel.copy_tags(text, games, first, names, name_ends, values, value_ends)
    count = first[-1] + 1
    return Tags(first, _strings(name_ends[:count], names), _strings(value_ends[:count], values))


def _strings(offsets: np.ndarray, data: np.ndarray) -> Any:
    """A string array of the runs of UTF-8 between ``offsets``."""
    buffers = map(pa.py_buffer, (offsets.copy(), data[: offsets[-1]].copy()))
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, [None, *buffers])


class GameReader:
    """Reads one run of games: the filter first, then the kernel, then python-chess for what is left.

    With ``counts_lines``, a bad move is named by its line, and not by the line where its game starts.
    """

    def __init__(
        self, source: str, ids: np.ndarray, text: np.ndarray, games: np.ndarray, *, counts_lines: bool = True
    ) -> None:
        self.source, self.ids, self.counts_lines = source, ids, counts_lines
        self.text = np.require(text, requirements="W")  # one compiled signature, however it travelled
        self.games = np.require(games, requirements="W")
        self.tally = Tally(read=len(games))
        self.kept = np.ones(len(games), bool)
        self._forfeited = np.zeros(len(games), bool)

    def read(self, tags: Tags, keep: GameFilter, *, annotations: Annotations) -> tuple[GameTable, Tally]:
        """The games that pass ``keep``, with those of their annotations that are asked for."""
        count = len(self.games)
        self._forfeited = pc.equal(tags.get("Result"), "0-0").fill_null(False).to_numpy(zero_copy_only=False)
        tags, in_minutes, doubtful = with_seconds(tags, self.text, self.games[:, [_MOVETEXT, _END]])
        columns = tags.columns()
        self._refuse_oversized(tags)
        columns["result"] = pc.coalesce(columns["result"], self._closing_results(columns["result"]))
        if keep.speed is not None:
            self._remark("minutes", in_minutes)
            self._remark("perhaps minutes", doubtful)
        self.kept &= keep.apply(columns, count, self.tally)
        self._refuse_variants(tags.get("Variant"))
        columns["fen"] = self._start_fens(tags.get("FEN"))
        columns["moves"], closing, annotated = self._moves(columns["fen"], annotations)
        decided = pa.array([None, *RESULTS[1:]], pa.string()).take(closing)
        self._note_two_results(columns["result"], decided)
        columns["result"] = pc.coalesce(columns["result"], decided)
        columns["id"] = self.ids
        columns["source"] = pa.repeat(self.source, count)
        columns["line"] = self.games[:, _LINE].copy()
        columns["diagram"] = np.zeros(count, bool)
        arrow = pa.table([columns[name] for name in SCHEMA.names], schema=SCHEMA)
        for name, column in annotated.items():
            if len(column.values):
                arrow = arrow.append_column(name, column)
        if annotations == Annotations.MOVETEXT:
            written = [
                self.text[start:end].tobytes() for start, end in self.games[:, [_MOVETEXT, _END]].tolist()
            ]
            arrow = arrow.append_column(MOVETEXT, pa.array(written, pa.binary()))
        self.tally.kept = int(self.kept.sum())
        self.tally.skipped.sort(key=lambda skipped: skipped.id)
        return GameTable(arrow if self.kept.all() else arrow.filter(self.kept)), self.tally

    def skip(self, game: int, reason: str, line: int | None = None) -> None:
        """Leave a game out and name it, unless it is out already."""
        if self.kept[game]:
            self.kept[game] = False
            where = int(line or self.games[game, _LINE])
            self.tally.skipped.append(Skipped(int(self.ids[game]), self.source, where, reason))

    def _closing_results(self, tagged: Any) -> Any:
        """For games whose tags give no result, the one that ends the movetext, so that filters see it."""
        found: list[str | None] = [None] * len(tagged)
        for game in np.flatnonzero(tagged.is_null().to_numpy(zero_copy_only=False)):
            start, end = self.games[game, [_MOVETEXT, _END]]
            tail = self.text[max(start, end - 8) : end].tobytes().decode("latin-1").split()
            found[game] = tail[-1] if tail and tail[-1] in RESULTS[1:] else None
        return pa.array(found, pa.string())

    def _note_two_results(self, tagged: Any, closing: Any) -> None:
        differ = pc.not_equal(tagged, closing).fill_null(False).to_numpy(zero_copy_only=False)
        games = np.flatnonzero(differ & self.kept)
        self.tally.two_results = len(games)
        if len(games):
            self.tally.first_two_results = f"{self.source}:{self.games[games[0], _LINE]}"

    def _remark(self, kind: str, applies: np.ndarray) -> None:
        """Count the games, among those kept so far, to which one of ``reports.REMARKS`` applies."""
        games = np.flatnonzero(applies & self.kept)
        if len(games):
            self.tally.remarks[kind] = len(games)
            self.tally.first_remarks[kind] = f"{self.source}:{self.games[games[0], _LINE]}"

    def _refuse_oversized(self, tags: Tags) -> None:
        sizes = self.games[:, _END] - self.games[:, _START]
        headers = self.games[:, _MOVETEXT] - self.games[:, _START]
        all_short = self.counts_lines and headers.max(initial=0) <= MAX_TAG_BYTES  # a table's are elsewhere
        longest = headers if all_short else tags.longest()
        for faulty, reason in (
            (sizes > MAX_GAME_BYTES, f"the game is over the limit of {MAX_GAME_BYTES >> 20} MiB."),
            (np.diff(tags.first) > MAX_TAGS, f"the game is over the limit of {MAX_TAGS:,} tags."),
            (longest > MAX_TAG_BYTES, f"a tag is over the limit of {MAX_TAG_BYTES:,} bytes."),
        ):
            for game in np.flatnonzero(faulty).tolist():
                self.skip(game, reason)

    def _present(self, column: Any) -> Iterator[tuple[int, str]]:
        games = np.flatnonzero(self.kept & column.is_valid().to_numpy(zero_copy_only=False))
        return zip(games.tolist(), column.take(games).to_pylist(), strict=True)

    def _refuse_variants(self, variants: Any) -> None:
        for game, variant in self._present(variants):
            if variant.lower().replace(" ", "") not in _STANDARD:
                self.skip(game, f"the variant '{clipped(variant)}' is not standard chess.")

    def _start_fens(self, tagged: Any) -> Any:
        fens: list[str | None] = [None] * len(tagged)
        for game, text in self._present(tagged):
            try:
                board = parse_fen(text) if text.strip(" ?") else chess.Board()
            except InputError as error:
                self.skip(game, f"in the FEN tag, {error}")
                continue
            if is_chess960(board):
                self.skip(game, "the start position is Chess960, not standard chess.")
                continue
            self.tally.false_castling += claims_false_castling(board)
            fen = stored_fen(board)
            fens[game] = None if fen == chess.STARTING_FEN else fen
        return pa.array(fens, pa.string())

    def _moves(self, fens: Any, annotations: Annotations) -> tuple[Any, np.ndarray, dict[str, Any]]:
        """Each game's main line, the code of the result that closes it, and columns of evals and clocks."""
        spans = np.ascontiguousarray(self.games[:, [_MOVETEXT, _END]] * self.kept[:, None])
        moves = np.empty(int(np.diff(spans).sum()) // 2 + 1, np.uint16)
        offsets, results = np.empty(len(spans) + 1, np.int64), np.empty(len(spans), np.int64)
        comments = np.empty((len(moves) if annotations else 0, 3), np.int32)
        comment_offsets, state = np.empty_like(offsets), np.empty(STATE_SIZE, np.int64)
        starts, start_of = start_states(fens)
        movetext_kernel.read_games(
            self.text, spans, starts, start_of, state, moves, offsets, results, comments, comment_offsets
        )
        lines = pa.ListArray.from_arrays(offsets.astype(np.int32), moves[: offsets[-1]].copy())
        reread = self._reread(fens, results)
        annotated = {}
        if annotations and (comment_offsets[-1] or reread):
            plies = starts[start_of, PLY]
            annotated = _annotation_columns(self.text, comments, comment_offsets, np.diff(offsets), plies)
            found = {game: self._annotations(game, line, plies[game]) for game, line in reread.items()}
            for name, column in annotated.items():
                annotated[name] = with_lists(column, {game: found[game].get(name, []) for game in found})
        return with_lists(lines, {game: line.moves for game, line in reread.items()}), results, annotated

    def _reread(self, fens: Any, results: np.ndarray) -> dict[int, movetext.MainLine]:
        """The games that the kernel could not judge, through python-chess. Their results are put right."""
        unusual = np.flatnonzero((results == movetext_kernel.GIVE_UP) | (self._forfeited & self.kept))
        results[unusual] = 0
        reread = {game: line for game in unusual.tolist() if (line := self._read_slowly(game, fens))}
        if any(line.language in movetext.R_IS_KING for line in reread.values()):
            reread |= self._settle_letter_r(fens)
        if reread:
            shortened = [game for game, line in reread.items() if line.shortened]
            self._remark("shortened", np.isin(np.arange(len(results)), shortened))
            results[list(reread)] = [line.result for line in reread.values()]
        return reread

    def _annotations(self, game: int, line: movetext.MainLine, start_ply: int) -> dict[str, list[int]]:
        if "[%" not in (text := self._movetext(game)):
            return {}
        return read_comments(movetext.main_line_comments(text, len(line.moves)), start_ply % 2 == 0)

    def _movetext(self, game: int) -> str:
        start, end = self.games[game, [_MOVETEXT, _END]]
        return self.text[start:end].tobytes().decode(errors="replace")

    def _read_slowly(self, game: int, fens: Any) -> movetext.MainLine | None:
        try:
            return movetext.read_movetext(
                self._movetext(game), _start(fens, game), forfeited=self._forfeited[game], shorten=True
            )
        except InputError as error:
            start, middle, _, line = self.games[game].tolist()
            if self.counts_lines:
                line += split_kernel.count_lines(self.text, start, middle) + (error.line or 1) - 1
            self.skip(game, error.cause, line)
            return None

    def _settle_letter_r(self, fens: Any) -> dict[int, movetext.MainLine]:
        """Among French or Spanish games, reread those whose only letter is R: a king, not a rook."""
        letters = {
            game: movetext.piece_letters(self._movetext(game)) for game in np.flatnonzero(self.kept).tolist()
        }
        mixed = any(used & set("KQBN") for used in letters.values())
        reread = {}
        for game in (int(game) for game, used in letters.items() if used == {"R"}):
            text, start = self._movetext(game), _start(fens, game)
            try:
                as_king = movetext.read_movetext(text, start, languages=movetext.R_IS_KING)
            except InputError:
                continue
            if not mixed:
                reread[game] = as_king
            elif movetext.read_movetext(text, start, shorten=True).moves != as_king.moves:
                self.skip(
                    game, "R may be a rook or a French or Spanish king: the file has both kinds of letters."
                )
        return reread


def _annotation_columns(
    text: np.ndarray, comments: np.ndarray, offsets: np.ndarray, lengths: np.ndarray, start_plies: np.ndarray
) -> dict[str, Any]:
    """The evals and clocks in the comments that the movetext kernel found."""
    size = int((lengths + 1)[np.diff(offsets) > 0].sum())
    evals, clocks = ((np.empty(size, np.int32), np.zeros(len(offsets), np.int32)) for _ in range(2))
    if size:
        comment_kernel.read_commands(text, comments, offsets, lengths, start_plies, *evals, *clocks)
    return {
        name: pa.ListArray.from_arrays(ends, values[: ends[-1]], ANNOTATION_TYPE)
        for name, (values, ends) in zip(ANNOTATION_COLUMNS, (evals, clocks), strict=True)
    }


def _start(fens: Any, game: int) -> chess.Board:
    return chess.Board(fens[game].as_py() or chess.STARTING_FEN)


def looks_like_pgn(head: str) -> bool:
    """Whether a line opens with a tag."""
    return bool(re.search(r'^[^\w\n[]*+\[[ \t]*+[A-Za-z][\w ]*+\t*["“„]', head, re.MULTILINE))

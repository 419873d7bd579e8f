"""Gathering the evidence for patterns, and a fair sample of the positions, block by block."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath

import numpy as np

from tabiya.ccas.mining import evidence_kernel as kernel
from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.ccas.mining.rows import Block, Rows
from tabiya.concepts.evidence import Evidence, Example, NextMove, Results
from tabiya.datasets.fen import PIECE_LETTERS, decode_move
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import UNFINISHED
from tabiya.progress import task
from tabiya.stats import mixed

EXAMPLES = 5
NEXT_MOVES = 5
CONTINUATION_PLIES = 6
MOVE_ENTRIES_PER_PASS = 4_000_000  # about 100 MB
MOVES_OF_A_PATTERN = 4_000  # about as many different moves as follow a common pattern

_MILLION = 1_000_000
_LAST_KEY = (1 << 49) - 1


@dataclass(frozen=True)
class GameTotals:
    """One row a pattern, and a last row for all the positions."""

    totals: np.ndarray
    examples: np.ndarray

    def __add__(self, other: "GameTotals") -> "GameTotals":
        ranks = np.sort(np.hstack([self.examples, other.examples]), axis=1)[:, : -EXAMPLES - 1 : -1]
        return GameTotals(self.totals + other.totals, ranks)

    @property
    def positions(self) -> np.ndarray:
        return self.totals[:, kernel.POSITIONS]

    @property
    def games(self) -> np.ndarray:
        return self.totals[:, :4].sum(1)


def _bits_with_all(patterns: PatternSet, block: Block) -> tuple[np.ndarray, np.ndarray]:
    """The selectors' bitsets and the patterns' members, with a last pattern that every position matches."""
    bits = patterns.own_bits(block.positions)
    everything = np.packbits(np.arange(64 * bits.shape[1]) < len(block.positions), bitorder="little")
    members = np.pad(patterns.members, ((0, 1), (0, 0)), constant_values=-1)
    members[-1, 0] = len(bits)
    return np.vstack([bits, everything.view(np.int64)]), members


def _example_ranks(block: Block) -> np.ndarray:
    """Stronger games first, then earlier ones."""
    return block.positions.games.ratings[block.positions.row] << 49 | (_LAST_KEY - block.keys)


def game_totals(patterns: PatternSet, block: Block) -> GameTotals:
    games, rows = block.positions.games, block.positions.row
    expected = np.nan_to_num(np.round(games.expected_scores * _MILLION), nan=-1).astype(np.int64)
    expected[games.outcomes == UNFINISHED] = -1
    facts = np.column_stack([block.game_starts, games.outcomes[rows], expected[rows], _example_ranks(block)])
    bits, members = _bits_with_all(patterns, block)
    found = GameTotals(
        np.zeros((len(members), kernel.TOTALS), np.int64), np.full((len(members), EXAMPLES), -1)
    )
    kernel.tally_games(bits, members, facts, np.empty(bits.shape[1], np.int64), found.totals, found.examples)
    return found


def _move_keys(positions: Positions) -> np.ndarray:
    """The next move with the piece that makes it, and whether it captures; 0 where there is none."""
    moves, rows = positions.move_codes().astype(np.int64), np.arange(len(positions))
    piece = positions.squares[rows, moves & 63].astype(np.int64)
    sideways = (moves ^ moves >> 6) & 7 != 0
    captures = (positions.squares[rows, moves >> 6 & 63] != 0) | ((piece % 6 == 1) & sideways)
    return np.where(moves != 0, moves | piece << 15 | captures << 19, 0)


def _next_move(key: int, outcomes: list[int]) -> NextMove:
    move, piece = decode_move(key & 0x7FFF), PIECE_LETTERS[key >> 15 & 15]
    uci = move.uci()
    text = f"{piece.upper().strip('P')}{uci[:2]}{'x' if key >> 19 else '-'}{uci[2:4]}"
    if move.promotion:
        text += f"={uci[4].upper()}"
    if piece in "Kk" and abs(move.to_square - move.from_square) == 2:
        text = "O-O" if move.to_square > move.from_square else "O-O-O"
    return NextMove("..." * piece.islower() + text, uci, Results.by_outcome(outcomes))


def _move_tallies(patterns: PatternSet, counts: np.ndarray, block: Block) -> tuple[np.ndarray, np.ndarray]:
    positions = block.positions
    keys = _move_keys(positions)
    moves, index = np.unique(keys, return_inverse=True)
    cells = np.where(keys != 0, 4 * index + positions.games.outcomes[positions.row], -1).astype(np.int32)
    room = int(np.minimum(counts, len(moves)).sum())
    entries, outcomes = np.empty(room, np.int64), np.empty((room, 4), np.int32)
    bits = patterns.own_bits(positions)
    scratch = (
        np.empty(bits.shape[1], np.int64),
        np.zeros(4 * len(moves), np.int32),
        np.zeros(len(moves) // 64 + 1, np.int64),
    )
    size = kernel.tally_moves(bits, patterns.members.copy(), cells, moves, *scratch, entries, outcomes)
    return entries[:size], outcomes[:size]


def _merge_moves(*tallies: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    keys = np.sort(np.concatenate([own for own, _ in tallies]), kind="stable")
    keys = keys[np.diff(keys, prepend=-1) != 0]
    outcomes = np.zeros((len(keys), 4), np.int32)
    for own, counts in tallies:
        outcomes[np.searchsorted(keys, own)] += counts
    return keys, outcomes


def _next_moves(patterns: PatternSet, counts: np.ndarray, rows: Rows) -> Iterator[tuple[NextMove, ...]]:
    passes = np.cumsum(np.minimum(counts, MOVES_OF_A_PATTERN)) // MOVE_ENTRIES_PER_PASS
    for number in np.unique(passes):
        chosen = passes == number
        keys, outcomes = rows.fold(
            partial(_move_tallies, patterns.take(chosen), counts[chosen]), _merge_moves
        )
        best = np.full((int(chosen.sum()), NEXT_MOVES), -1)
        kernel.commonest_moves(
            np.require(keys, requirements="W"), np.require(outcomes, requirements="W"), best
        )
        for ranks in best.tolist():
            entries = (0x7FFFFFFF - (rank & 0x7FFFFFFF) for rank in ranks if rank >= 0)
            yield tuple(
                _next_move(int(keys[at]) % (1 << kernel.MOVE_BITS), outcomes[at].tolist()) for at in entries
            )


def _examples(ranks: np.ndarray, block: Block) -> dict[int, Example]:
    own = _example_ranks(block)
    rows = np.flatnonzero(np.isin(own, ranks))
    positions = block.positions[rows]
    fields = ["source", "line", "white", "black", "event", "year", "result"]
    games = positions.games.arrow.select(fields).take(positions.row).to_pylist()
    later = np.column_stack([positions.move_codes(offset) for offset in range(CONTINUATION_PLIES)]).tolist()
    examples = {}
    for index, (rank, game, game_id) in enumerate(
        zip(own[rows].tolist(), games, positions.game.tolist(), strict=True)
    ):
        board = positions.board(index)
        line = board.variation_san([decode_move(code) for code in later[index] if code])
        game["source"] = PurePath(game["source"]).name
        examples[rank] = Example(game_id, board.ply(), board.fen(), **game, continuation=line)
    return examples


def gather_evidence(patterns: PatternSet, rows: Rows) -> tuple[list[Evidence], Evidence]:
    """The evidence for each pattern, and for all the positions together."""
    with task("Gathering results and examples", len(patterns)) as advance:
        found = rows.fold(partial(game_totals, patterns))
        ranks = np.unique(found.examples[:-1])
        examples = rows.fold(partial(_examples, ranks), lambda a, b: a | b)
        next_moves = _next_moves(patterns, found.positions[:-1], rows)
        evidence = []
        bests: list[list[int]] = [*found.examples[:-1].tolist(), []]
        for totals, best in zip(found.totals.tolist(), bests, strict=True):
            rated = totals[kernel.RATED]
            expected = totals[kernel.EXPECTED] / _MILLION / rated if rated else None
            shown = tuple(examples[rank] for rank in best if rank >= 0)
            evidence.append(
                Evidence(Results.by_outcome(totals), rated, expected, next(next_moves, ()), shown)
            )
            advance(1)
    return evidence[:-1], evidence[-1]


def _sample_of(size: int, seed: int, block: Block) -> tuple[np.ndarray, Positions]:
    return _lowest(size, mixed(block.keys, seed), block.positions)


def _lowest(size: int, draws: np.ndarray, positions: Positions) -> tuple[np.ndarray, Positions]:
    rows = np.sort(np.argsort(draws, kind="stable")[:size])
    return draws[rows], positions[rows].trimmed()


def draw_sample(rows: Rows, size: int, *, seed: int = 0, tags: bool = False) -> Positions:
    """At most ``size`` positions, picked at random by a hash of their game and place, in input order."""

    def merge(
        a: tuple[np.ndarray, Positions], b: tuple[np.ndarray, Positions]
    ) -> tuple[np.ndarray, Positions]:
        return _lowest(size, np.concatenate([a[0], b[0]]), Positions.concat([a[1], b[1]]))

    return rows.fold(partial(_sample_of, size, seed), merge, tags=tags)[1]

"""Selectors on relations, put to the kernels."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tabiya.ccas.relations import move_kernel, piece_kernel, side_kernel
from tabiya.ccas.relations import walk_kernel as kernel
from tabiya.ccas.relations.attributes import MOVES, SIDES, RelationAttribute, moves_since
from tabiya.ccas.relations.measures import measure_moves, measure_played
from tabiya.datasets import attributes as attrs
from tabiya.datasets.decisions import BLOCK_MOVES, Decisions
from tabiya.datasets.filters import Plies
from tabiya.datasets.kernels.board_kernel import STATE_SIZE
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable

_QUICK = ("piece", "on", "from", "takes", "rank", "edge", "pinned", "same_piece", "crosses", "takes_mover")
_KERNELS = {"piece": piece_kernel, "move": move_kernel, "side": side_kernel}


class RelationTest(NamedTuple):
    """A selector's fields."""

    attribute: RelationAttribute
    values: tuple[str, ...]
    negated: bool

    def masks(self) -> list[int]:
        """Its labels and its squares as bits, and whether it is negated."""
        labels = self.attribute.relation.labels
        listed = sum(1 << labels.index(value) for value in self.values if value in labels)
        squares = sum(1 << attrs.SQUARES.index(value) for value in self.values if value not in labels)
        return [listed, squares - (squares >> 63 << 64), self.negated]

    @property
    def is_measured(self) -> bool:
        """Whether its relation is a band of a measure, which ``walk_kernel`` does not work out."""
        return bool(self.attribute.relation.measure)


def query_of(attribute: RelationAttribute) -> list[int]:
    """The sort of subject, which one it is, and the relation's number, as ``walk_kernel`` takes them."""
    subject, relation = attribute.subject, attribute.relation
    if relation.name == "piece" and subject in MOVES:
        number = move_kernel.MOVER  # a pawn, even if it promotes
    elif relation.name == "pieces":
        number = side_kernel.OFFICERS
    else:
        number = getattr(_KERNELS[relation.of], relation.name.upper())
    if subject in MOVES:
        return [kernel.MOVE, moves_since(subject), number]
    if subject in SIDES:
        return [kernel.SIDE, SIDES.index(subject), number]
    if subject in attrs.SQUARES:
        return [kernel.SQUARE, attrs.SQUARES.index(subject), number]
    if subject in attrs.COLUMN:
        return [kernel.PAWN_FILE if attrs.is_pawn(subject) else kernel.ROLE, attrs.COLUMN[subject], number]
    if subject in attrs.SQUARE_VALUES:
        return [kernel.SOME_KIND, attrs.SQUARE_VALUES.index(subject), number]
    return [kernel.SOME_PIECE, "wb".index(subject[0]), number]


def _dearness(test: RelationTest) -> tuple[bool, str, bool]:
    """The order in which to test: subject by subject, with single pieces and quick relations first."""
    attribute = test.attribute
    return attribute.variable is not None, attribute.subject, attribute.relation.name not in _QUICK


def _ring(tests: Sequence[RelationTest]) -> np.ndarray:
    looks_back = any(test.attribute.subject in MOVES for test in tests)
    return np.zeros((move_kernel.RING if looks_back else 1, STATE_SIZE), np.int64)


def _lanes(variable: str | None, positions: Positions) -> int:
    """The most pieces that a variable may mean in any one of the positions."""
    if variable is None:
        return 1
    if variable in attrs.COLUMN:
        counts = np.bitwise_count(positions.codes[:, attrs.COLUMN[variable]])
    elif variable in attrs.SQUARE_VALUES:
        counts = (positions.squares == attrs.SQUARE_VALUES.index(variable)).sum(1, np.uint8)
    else:
        counts = (positions.squares - np.uint8(1 if variable[0] == "w" else 7) < 6).sum(1, np.uint8)
    return int(counts.max(initial=1))


def passes_measures(
    tests: Sequence[RelationTest],
    games: GameTable,
    rows: np.ndarray,
    steps: np.ndarray,
    tried: np.ndarray | None = None,
) -> Iterator[np.ndarray]:
    """For each test on a measure, whether it holds after ``steps[i]`` moves of the game in ``rows[i]``.

    With ``tried``, it is whether it holds after the further move ``tried[i]``.
    """
    bands = {}
    for subject in {test.attribute.subject for test in tests}:
        attributes = {test.attribute for test in tests if test.attribute.subject == subject}
        before = steps - (tried is None) - moves_since(subject)
        known = before >= 0
        names = {attribute.relation.measure for attribute in attributes}
        if tried is None or moves_since(subject):
            numbers = measure_played(games, rows[known], before[known], names)
        else:
            numbers = measure_moves(Positions.at(games, rows, steps), tried, names)
        for attribute in attributes:
            relation = attribute.relation
            bands[attribute] = np.full(len(rows), len(relation.labels), np.uint8)  # no move, so no label
            bands[attribute][known] = np.digitize(numbers[relation.measure], relation.cuts)
    for test in tests:
        listed = np.array([*(label in test.values for label in test.attribute.relation.labels), False])
        yield (listed != test.negated)[bands[test.attribute]]


def pack(tests: Sequence[RelationTest], positions: Positions, order: np.ndarray) -> list[np.ndarray]:
    """An array (lanes, words) for each test, in which bit ``i`` stands for position ``order[i]``."""
    measured = [test for test in tests if test.is_measured]
    if not measured:
        return _pack_walked(tests, positions, order)
    walked = [test for test in tests if not test.is_measured]
    walked_bits = iter(_pack_walked(walked, positions, order) if walked else ())
    holding = passes_measures(measured, positions.games, positions.row[order], positions.steps[order])
    return [_as_lane(next(holding)) if test.is_measured else next(walked_bits) for test in tests]


def _as_lane(holds: np.ndarray) -> np.ndarray:
    return np.packbits(np.pad(holds, (0, -len(holds) % 64)), bitorder="little").view(np.int64)[None]


def _pack_walked(tests: Sequence[RelationTest], positions: Positions, order: np.ndarray) -> list[np.ndarray]:
    attributes = list(dict.fromkeys(test.attribute for test in tests))
    widths = {variable: _lanes(variable, positions) for variable in {name.variable for name in attributes}}
    lanes, total = {}, 0
    for attribute in attributes:
        lanes[attribute] = range(total, total := total + widths[attribute.variable])
    queries = [[*query_of(attribute), span.start, len(span)] for attribute, span in lanes.items()]
    wanted = [[lane, *masks] for test in tests for masks in [test.masks()] for lane in lanes[test.attribute]]
    bits = np.empty((len(wanted), -(-len(order) // 64)), np.int64)
    kernel.pack(
        *positions.games.replay_data,
        positions.row[order].astype(np.int64),
        positions.steps[order].astype(np.int64),
        positions.codes[order],
        np.array(queries, np.int64),
        np.array(wanted, np.int64),
        _ring(tests),
        np.empty((total, kernel.PRESENT + 1), np.int64),
        bits,
    )
    return np.split(bits, np.cumsum([len(lanes[test.attribute]) for test in tests])[:-1])


def _table(tests: Sequence[RelationTest]) -> np.ndarray:
    """The tests that ``walk_kernel`` works out, as the rows that it takes."""
    tests = sorted((test for test in tests if not test.is_measured), key=_dearness)
    ends = {test.attribute.subject: number for number, test in enumerate(tests, 1)}
    rows = [[*query_of(test.attribute), *test.masks(), ends[test.attribute.subject]] for test in tests]
    return np.array(rows, np.int64).reshape(-1, kernel.SUBJECT_END + 1)


def scan(
    tests: Sequence[RelationTest],
    columns: np.ndarray,
    allowed: np.ndarray,
    games: GameTable,
    plies: Plies,
    identity: str,
) -> np.ndarray:
    """Where the tests hold, and the ``columns`` have ``allowed`` codes.

    Measures take longest, so each is worked out only where all that came before it holds.
    """
    first, counts, stride = plies.steps(games)
    measured = [test for test in tests if test.is_measured]
    matches, tracked = np.empty(int(counts.sum()), bool), identity == "tracked"
    table, ring = _table(tests), _ring([test for test in tests if not test.is_measured])
    kernel.scan(*games.replay_data, first, counts, stride, columns, allowed, table, tracked, ring, matches)
    if measured:
        game_rows, steps = plies.rows_and_steps(games)
        for test in measured:
            matches[matches] = next(passes_measures([test], games, game_rows[matches], steps[matches]))
    return matches


def scan_moves(
    tests: Sequence[RelationTest],
    columns: np.ndarray,
    allowed: np.ndarray,
    decisions: Decisions,
    chosen: np.ndarray,
) -> np.ndarray:
    """Like ``scan``, after each move of the decisions in the mask ``chosen``. It is false for other moves."""
    positions, matches = decisions.positions, np.zeros(len(decisions.moves), bool)
    rows, steps = positions.row.astype(np.int64), positions.steps.astype(np.int64)
    kernel.scan_moves(
        *positions.games.replay_data,
        rows[chosen],
        steps[chosen],
        decisions.offsets[:-1][chosen],
        decisions.offsets[1:][chosen],
        decisions.moves,
        columns,
        allowed,
        _table(tests),
        positions.identity == "tracked",
        np.zeros((move_kernel.RING, STATE_SIZE), np.int64),
        np.zeros(steps.max(initial=0) + 1, np.uint16),
        matches,
    )
    for test in (test for test in tests if test.is_measured):
        for start in range(0, len(matches), BLOCK_MOVES):
            numbers = start + np.flatnonzero(matches[start : start + BLOCK_MOVES])
            index, tried = np.searchsorted(decisions.offsets, numbers, "right") - 1, decisions.moves[numbers]
            matches[numbers] = next(
                passes_measures([test], positions.games, rows[index], steps[index], tried)
            )
    return matches

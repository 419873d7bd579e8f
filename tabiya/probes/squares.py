"""``run_square_probes``: one probe shared by all squares, which reads that square's channels alone."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from tabiya.datasets.boards import movers_view
from tabiya.datasets.positions import Positions
from tabiya.errors import InputError, LimitError, clipped
from tabiya.files import PathLike
from tabiya.probes.controls import REACH, Control, balanced, inputs_and_sums, whitened
from tabiya.probes.networks import Probeable
from tabiya.probes.probing import Features, comparable, probe_sample
from tabiya.probes.samples import Sample, scorable
from tabiya.probes.scores import Probed, SquareExample
from tabiya.probes.subjects import Subject, by_square, chosen_layers, square_channels
from tabiya.probes.targets import Target, upright

MOST_ROWS = 320_000  # squares with a value, over all the positions

Step = tuple[int, int]  # ranks and files

_STEPS = [(rank, file) for rank, file in product(range(-7, 8), repeat=2)]
NEIGHBOURHOOD = [(rank, file) for rank, file in _STEPS if max(abs(rank), abs(file)) <= REACH]
LINES = [(rank, file) for rank, file in _STEPS if not rank or not file or abs(rank) == abs(file)]


def run_square_probes(
    positions: Positions,
    subjects: Probeable | Sequence[Probeable],
    targets: Sequence[Target],
    *,
    layers: Sequence[str] = (),
    probes: Sequence[str] = ("ridge",),
    games: np.ndarray | None = None,
    cache: PathLike | None = None,
    seed: int = 0,
) -> Probed:
    """As ``run_probes``, for targets with values (positions, 64), such as ``square_targets`` gives.

    A row is one square of one position. The controls read that square, its 5 by 5 neighbourhood, and the
    lines through it. Raises ``InputError`` unless the layers are planes of 8 by 8 or a token for each square,
    and the targets are in the subjects' view.
    """
    networks = comparable(subjects, targets)
    view = networks[0].view
    for target in targets:
        if np.shape(target.values) != (len(positions), 64) or target.view != view:
            raise InputError(
                f"the target '{clipped(target.name)}' needs 64 values for each of {len(positions):,} "
                f'positions, in the view "{view}". Make it with square_targets.'
            )
    boards = Sample.of(positions, [], networks, games, seed)
    cells = np.flatnonzero(np.any([target.known[boards.rows] for target in targets], axis=0))
    if len(cells) > MOST_ROWS:
        raise LimitError(f"probes on squares are limited to {MOST_ROWS:,} squares in all. Lower `positions`.")
    board, square = np.divmod(cells, 64)
    flat = [replace(target, values=target.values[boards.rows[board], square]) for target in targets]
    sample = Sample(
        positions=boards.positions,
        games=boards.games[board],
        folds=boards.folds[board],
        targets=scorable(flat, boards.folds[board]),
        rows=64 * boards.rows[board] + square,
    )
    features = SquareFeatures(sample, board, square)
    probed = probe_sample(sample, features, networks, layers=layers, probes=probes, cache=cache, seed=seed)
    return replace(probed, examples=list(_examples(probed, positions, view)))


class SquareFeatures(Features):
    """Each row is the ``square`` of the position ``board``."""

    enough_positions = 500

    def __init__(self, sample: Sample, board: np.ndarray, square: np.ndarray) -> None:
        super().__init__(sample)
        self.board, self.square = board, square

    def layers(self, subject: Subject, wanted: Sequence[str]) -> list[str]:
        """Of the usual layers, or of all, those that have squares; one that is named must have them."""
        layers = chosen_layers(subject, wanted)
        found = [layer for layer in layers if self.channels(subject, layer) is not None]
        are_named = bool(wanted) and layers != list(subject.layers)
        if not found or (are_named and found != layers):
            raise InputError(
                f"{', '.join(layer for layer in layers if layer not in found)} of {subject.name} cannot be "
                "read by square. That takes planes of 8 by 8, or exactly one token for each square."
            )
        return found

    def channels(self, subject: Subject, layer: str) -> np.ndarray | None:
        return square_channels(subject, layer, self.positions[:1])

    def layer(self, subject: Subject, layer: str, activations: np.ndarray) -> np.ndarray:
        channels = self.channels(subject, layer)
        assert channels is not None
        return activations[self.board[:, None], channels[self.square]]

    def raw_board(self, view: str) -> np.ndarray:
        """Which square it is, and what stands on it."""
        return np.hstack([self.square[:, None] == np.arange(64), self._around(view, [(0, 0)])])

    def controls(self, view: str, inputs: np.ndarray | None, sees_board: bool) -> Iterator[Control]:
        place = self.raw_board(view)
        if inputs is not None and (planes := by_square(inputs)) is not None:
            channels = planes[self.board, self.square].astype(np.float32)
            channels /= np.maximum(abs(channels).max(0), 1)
            sums = whitened(inputs_and_sums(inputs)[1])[self.board]
            yield "inputs", balanced(channels, place, sums)
        yield "neighbourhood", np.hstack([place, self._around(view, NEIGHBOURHOOD)])
        yield "lines", np.hstack([place, self._around(view, sorted({*NEIGHBOURHOOD, *LINES}))])

    def _around(self, view: str, steps: Sequence[Step]) -> np.ndarray:
        """Twelve features for each square that lies one of these steps away."""
        squares = movers_view(self.positions.squares, upright(self.positions, view))
        padded = np.pad(squares.reshape(-1, 8, 8), ((0, 0), (7, 7), (7, 7)))
        ranks, files = np.array(steps).T + 7
        pieces = padded[
            self.board[:, None], self.square[:, None] // 8 + ranks, self.square[:, None] % 8 + files
        ]
        return (pieces[:, :, None] == np.arange(1, 13)).reshape(len(pieces), -1)


def _examples(probed: Probed, positions: Positions, view: str) -> Iterator[SquareExample]:
    """For each yes/no target, the first position in which it holds twice, or else once: none is picked."""
    for result in probed.best():
        if result.share is None:
            continue
        probe = probed.probe(result.target, layer=result.layer, net=result.net, kind=result.probe)
        rows, squares = np.divmod(probe.rows, 64)
        row = int(np.minimum(np.bincount(rows, probe.labels), 2).argmax())
        board, here = positions.board(row), rows == row
        readings = np.zeros(64)
        readings[squares[here]] = probe.held_out[here]
        yield SquareExample(
            net=result.net,
            target=result.target,
            layer=result.layer,
            fen=(board if upright(positions[row], view)[0] else board.mirror()).fen(),
            holds=squares[here & (probe.labels > 0)].tolist(),
            readings=readings.round(3).tolist(),
        )

"""``Model``: what ``learn`` makes and ``reconstruct`` uses."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tabiya.ccas.questions.beliefs import Belief, bits_by_attribute, smoothed, value_counts
from tabiya.ccas.questions.board_tree import BoardTree
from tabiya.ccas.questions.halving import HalvingQuestioner
from tabiya.ccas.questions.nilpattern import NilpatternQuestioner
from tabiya.ccas.questions.questioner import Questioner
from tabiya.datasets.attributes import EXTRAS, Identity
from tabiya.datasets.positions import Positions
from tabiya.errors import InputError
from tabiya.files import PathLike

STRATEGIES = ("nilpattern", "chunks", "neural")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model:
    strategy: str
    identity: Identity
    ply: int  # the usual ply of the positions that it learned from
    counts: np.ndarray  # (32, 65): how often each attribute had each code
    with_extras: tuple[int, ...]  # positions in which White, and Black, had an extra piece
    seen: np.ndarray  # the sorted fingerprints of the games that it learned from
    made: Mapping[str, Any]
    belief: Belief | None = None  # the nilpattern strategy needs only the counts

    def __repr__(self) -> str:
        return f"<Model: {self.strategy}, from {self.positions:,} positions>"

    @property
    def positions(self) -> int:
        return int(self.counts[0].sum())

    @cached_property
    def _shares(self) -> np.ndarray:
        return smoothed(self.counts)

    @property
    def _extra_shares(self) -> tuple[float, ...]:
        return tuple((count + 0.05) / (self.positions + 2) for count in self.with_extras)

    def questioner(self, *, ply: int | None = None) -> Questioner:
        """A questioner for one hidden position. ``ply`` tells it how far the game has gone."""
        tracked = self.identity == "tracked"
        if self.belief is None:
            return NilpatternQuestioner(self._shares, self._extra_shares, tracked=tracked)
        told = self.ply if ply is None else ply
        return HalvingQuestioner(BoardTree(self.belief, self._extra_shares, ply=told, tracked=tracked))

    def plies_told(self, positions: Positions) -> np.ndarray:
        """The ply that a test tells the questioner: the true one in a game, the usual one for a bare FEN."""
        return np.where(positions.games.is_diagram[positions.row], self.ply, positions.ply)

    def bits(self, positions: Positions) -> np.ndarray:
        """How surprising each position's 32 attributes are: about the questions that it will take."""
        if self.belief is None:
            raise InputError("the nilpattern strategy keeps no probability for a whole board.")
        tracked = self.identity == "tracked"
        return bits_by_attribute(self.belief, positions.codes, self.plies_told(positions), tracked).sum(1)

    def has_seen(self, positions: Positions) -> np.ndarray:
        """Whether each position comes from a game that the model, or one it was tuned from, learned from."""
        return np.isin(positions.games.fingerprints, self.seen)[positions.row]

    def with_positions(self, positions: Positions) -> "Model":
        """A nilpattern model that has learned these positions too."""
        self.check_growable()
        return replace(
            self,
            counts=self.counts + value_counts(positions.codes),
            with_extras=tuple(a + b for a, b in zip(self.with_extras, extra_counts(positions), strict=True)),
            seen=np.union1d(self.seen, fingerprints_of(positions)),
            made={**self.made, "added": self.made.get("added", 0) + len(positions)},
        )

    def check_growable(self) -> None:
        if self.strategy != "nilpattern" or self.identity != "diagram":
            raise InputError(
                "only a nilpattern model with diagram identity takes single positions. "
                "For this one, add the FEN to your games and run 'tabiya learn' again."
            )

    def save(self, path: PathLike) -> None:
        """Write one file: JSON, or safetensors for the neural strategy."""
        from tabiya.ccas.questions.model_files import save_model

        save_model(self, path)


def extra_counts(positions: Positions) -> tuple[int, ...]:
    return tuple(int(np.count_nonzero(positions.column(name)[0])) for name in EXTRAS)


def fingerprints_of(positions: Positions) -> np.ndarray:
    return np.unique(positions.games.fingerprints[positions.row])

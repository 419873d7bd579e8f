"""The concept reward, and its file."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.ccas.patterns import Pattern
from tabiya.concepts.sets import ConceptSet
from tabiya.datasets.boards import Boards
from tabiya.datasets.learned_games import stored_fingerprints
from tabiya.datasets.positions import Positions
from tabiya.errors import InputError
from tabiya.files import PathLike
from tabiya.rewards.baselines import FrequencyRule
from tabiya.rewards.concepts.rates import ChoiceCounts
from tabiya.rewards.recent import PLIES, RecentMoves, seen_by
from tabiya.stats import Z95
from tabiya.stored import envelope, write_weights

if TYPE_CHECKING:
    import pandas as pd

KIND, VERSION = "concept-reward", 2
MAX_CONCEPTS = 500
LOG_ODDS_PER_REWARD = 10
CHUNK = 8_192  # positions that are tested at once


def reward_of(scores: np.ndarray) -> np.ndarray:
    return np.clip(scores / LOG_ODDS_PER_REWARD, -1, 1)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ConceptReward:
    """A reward that is a weighted sum of concepts: call it on boards, as any reward.

    A move's *score* is the ``intercept`` plus the weights of the concepts that hold after it; in those, White
    is the side that moved. Scores are log-odds: of two moves, the teacher is e times as likely to play one
    that scores 1 more. An average legal move scores 0. The reward is a tenth of the score, cut off at ±1.
    """

    concepts: ConceptSet[Pattern]
    weights: np.ndarray
    covariance: np.ndarray  # of the weights, with the game as the unit
    intercept: float
    frequency_rule: FrequencyRule  # the baseline, fitted on the same games
    seen: np.ndarray  # the fingerprints of the games that training read
    provenance: Mapping[str, Any]
    name: str = "reward"
    counts: ChoiceCounts | None = None  # of the teacher's real choices; a file of format 1 has none

    def __repr__(self) -> str:
        return f"<ConceptReward {self.name!r}: {len(self.concepts):,} concepts>"

    @cached_property
    def _patterns(self) -> PatternSet:
        return PatternSet.of(self.concepts)

    @property
    def margins(self) -> np.ndarray:
        """Half the width of each weight's 95% interval. It does not allow for the choice of concepts."""
        return Z95 * np.sqrt(self.covariance.diagonal())

    def _scores(self, positions: Positions) -> np.ndarray:
        # Not by BLAS, whose rounding depends on a column's place: moves with the same concepts must tie.
        scores = np.full(len(positions), self.intercept)
        for weight, holds in zip(self.weights, self._patterns.matches(positions), strict=True):
            scores += weight * holds
        return scores

    def scores(self, boards: Boards) -> np.ndarray:
        """The score of the move that led to each board. On a bare FEN no move is known."""
        chunks = (boards[start : start + CHUNK] for start in range(0, len(boards), CHUNK))
        parts = [self._scores(RecentMoves.of(chunk, ~chunk.white_to_move).positions()) for chunk in chunks]
        return np.concatenate([np.zeros(0), *parts])

    def __call__(self, boards: Boards) -> np.ndarray:
        """The reward of each position, from -1 to 1, for the side that has just moved."""
        return reward_of(self.scores(boards))

    def play(self, boards: Boards, rng: np.random.Generator) -> np.ndarray:
        """A legal move on each board, drawn with the probability that the teacher would play it."""
        moves, white = boards.legal_moves().moves, boards.white_to_move
        noisy = np.where(moves != 0, rng.gumbel(size=moves.shape), -np.inf)
        recent, (rows, columns) = RecentMoves.of(boards, white, PLIES - 1), np.nonzero(moves)
        turned = seen_by(moves, white)
        for start in range(0, len(rows), CHUNK):
            cells = rows[start : start + CHUNK], columns[start : start + CHUNK]
            noisy[cells] += self._scores(recent.after(cells[0], turned[cells]))
        return moves[np.arange(len(moves)), noisy.argmax(1)]

    def untrained(self, seed: int = 0) -> "ConceptReward":
        """The same concepts with random weights."""
        weights = np.random.default_rng(seed).normal(size=len(self.weights))
        return replace(self, weights=weights, intercept=0.0, name="untrained")

    def subject(self) -> NoReturn:
        """Raises ``InputError``: only a network can be probed."""
        raise InputError(
            "a concept reward has no layers to probe. 'tabiya reward explain' lists its weights."
        )

    def to_frame(self) -> "pd.DataFrame":
        """Each concept's name, pattern and weight, with the bounds of its 95% interval."""
        import pandas as pd

        return pd.DataFrame(
            {
                "concept": [concept.name for concept in self.concepts],
                "pattern": list(map(str, self.concepts)),
                "weight": self.weights,
                "low": self.weights - self.margins,
                "high": self.weights + self.margins,
            }
        )

    def save(self, path: PathLike) -> None:
        """Write one safetensors file, atomically, for ``load_reward``."""
        description = {"patterns": list(map(str, self.concepts)), "intercept": self.intercept}
        arrays = {
            "weights": self.weights,
            "covariance": self.covariance.astype(np.float32),
            "frequency_rule": self.frequency_rule.bonuses,
            "seen": self.seen,
            **(self.counts.arrays() if self.counts else {}),
        }
        write_weights(path, envelope(KIND, VERSION, self.provenance) | description, arrays)

    @classmethod
    def from_stored(
        cls, data: Mapping[str, Any], arrays: Mapping[str, np.ndarray], name: str
    ) -> "ConceptReward":
        """From what ``save`` wrote. Raises ``ValueError`` or ``KeyError`` if that is damaged."""
        count, intercept = len(data["patterns"]), float(data["intercept"])
        weights, covariance = arrays["weights"].astype(float), arrays["covariance"].astype(float)
        if not 0 < count <= MAX_CONCEPTS or (weights.shape, covariance.shape) != ((count,), (count, count)):
            raise ValueError("its weights do not fit its concepts")
        if (
            not np.isfinite([intercept, weights.sum(), covariance.sum()]).all()
            or covariance.diagonal().min() < 0
        ):
            raise ValueError("a weight or its variance is impossible")
        return cls(
            concepts=ConceptSet(map(Pattern.parse, data["patterns"])),
            weights=weights,
            covariance=covariance,
            intercept=intercept,
            frequency_rule=FrequencyRule(arrays["frequency_rule"]),
            seen=stored_fingerprints(arrays),
            provenance=dict(data["made"]),
            name=name,
            counts=ChoiceCounts.from_stored(arrays, count) if "chances" in arrays else None,
        )

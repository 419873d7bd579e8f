"""The concept reward, its file, and one move's reward concept by concept."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

import chess
import numpy as np

from tabiya.ccas.moves.bits import history_for, itemsets_of
from tabiya.ccas.patterns import Pattern
from tabiya.concepts.items import Itemsets
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.concepts.sets import ConceptSet
from tabiya.datasets.boards import Boards
from tabiya.datasets.decisions import Decisions, Source
from tabiya.datasets.learned_games import stored_fingerprints
from tabiya.datasets.snapshots import fens_of
from tabiya.datasets.variations import positions_on
from tabiya.errors import InputError
from tabiya.files import PathLike
from tabiya.rewards.baselines import FrequencyRule
from tabiya.rewards.concepts.choices import ChoiceCounts
from tabiya.schema import from_plain
from tabiya.stats import Z95
from tabiya.stored import envelope, write_weights

if TYPE_CHECKING:
    import pandas as pd

KIND, VERSION = "concept-reward", 3
MAX_CONCEPTS = 500
LOG_ODDS_PER_REWARD = 10
BATCH_BOARDS, BATCH_DECISIONS = 8_192, 1_024  # that are tested at once


def reward_of(scores: np.ndarray) -> np.ndarray:
    return np.clip(scores / LOG_ODDS_PER_REWARD, -1, 1)


@dataclass(frozen=True)
class _Description:
    """What a reward's file says, beside its arrays."""

    made: dict[str, Any]
    intercept: float
    patterns: list[str]  # the notation of each concept
    concepts: dict[str, Any] | None = None  # a whole ``ConceptSet``, unless all are patterns


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ConceptReward:
    """A reward that is a weighted sum of concepts: call it on boards, as any reward.

    A move's *score* is the ``intercept`` plus the weights of the concepts that hold after it; in those, White
    is the side that moved. Scores are log-odds: of two moves, the teacher is e times as likely to play one
    that scores 1 more. An average legal move scores 0. The reward is a tenth of the score, cut off at ±1.
    """

    concepts: ConceptSet[Concept]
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
    def _itemsets(self) -> Itemsets:
        return itemsets_of(self.concepts)

    @property
    def margins(self) -> np.ndarray:
        """Half the width of each weight's 95% interval. It does not allow for the choice of concepts."""
        return Z95 * np.sqrt(self.covariance.diagonal())

    def _scores(self, truths: np.ndarray) -> np.ndarray:
        # Not by BLAS, whose rounding depends on a column's place: moves with the same concepts must tie.
        scores = np.full(truths.shape[1], self.intercept)
        for weight, holds in zip(self.weights, truths, strict=True):
            scores += weight * holds
        return scores

    def scores(self, boards: Boards) -> np.ndarray:
        """The score of the move that led to each board. On a bare FEN no move is known."""
        scores = [np.zeros(0)]
        for start in range(0, len(boards), BATCH_BOARDS):
            batch = boards[start : start + BATCH_BOARDS]
            scores.append(self._scores(self._itemsets.matches(positions_on(batch, batch.white_to_move))))
        return np.concatenate(scores)

    def __call__(self, boards: Boards) -> np.ndarray:
        """The reward of each position, from -1 to 1, for the side that has just moved."""
        return reward_of(self.scores(boards))

    def _truths(self, decisions: Decisions) -> np.ndarray:
        return self._itemsets.matches(decisions.after(history=history_for(self._itemsets)))

    def probabilities(self, decisions: Decisions) -> np.ndarray:
        """The probability that the teacher would play each move. This makes the reward a policy."""
        scores = [self._scores(self._truths(batch)) for batch in decisions.batches(BATCH_DECISIONS)]
        return decisions.softmax(np.concatenate([np.zeros(0), *scores]))

    def untrained(self, seed: int = 0) -> "ConceptReward":
        """The same concepts with random weights."""
        weights = np.random.default_rng(seed).normal(size=len(self.weights))
        return replace(self, weights=weights, intercept=0.0, name="untrained")

    def subject(self) -> NoReturn:
        """Raises ``InputError``: only a network can be probed."""
        raise InputError(
            "a concept reward has no layers to probe. 'tabiya reward explain' lists its weights."
        )

    def _notations(self) -> list[str]:
        return [with_defaults(concept).notation() for concept in self.concepts]

    def to_frame(self) -> "pd.DataFrame":
        """Each concept's name, notation and weight, with the bounds of its 95% interval."""
        import pandas as pd

        return pd.DataFrame(
            {
                "concept": [concept.name for concept in self.concepts],
                "pattern": self._notations(),
                "weight": self.weights,
                "low": self.weights - self.margins,
                "high": self.weights + self.margins,
            }
        )

    def save(self, path: PathLike) -> None:
        """Write one safetensors file, atomically, for ``load_reward``."""
        description: dict[str, Any] = {"patterns": self._notations(), "intercept": self.intercept}
        if not all(isinstance(concept, Pattern) for concept in self.concepts):
            description["concepts"] = self.concepts.to_json()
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
        stored = from_plain(data, _Description)
        concepts = (
            ConceptSet.from_json(stored.concepts)
            if stored.concepts
            else ConceptSet(map(Pattern.parse, stored.patterns))
        )
        count, intercept = len(concepts), stored.intercept
        weights, covariance = arrays["weights"].astype(float), arrays["covariance"].astype(float)
        if not 0 < count <= MAX_CONCEPTS or (weights.shape, covariance.shape) != ((count,), (count, count)):
            raise ValueError("its weights do not fit its concepts")
        if (
            not np.isfinite([intercept, weights.sum(), covariance.sum()]).all()
            or covariance.diagonal().min() < 0
        ):
            raise ValueError("a weight or its variance is impossible")
        return cls(
            concepts=concepts,
            weights=weights,
            covariance=covariance,
            intercept=intercept,
            frequency_rule=FrequencyRule(arrays["frequency_rule"]),
            seen=stored_fingerprints(arrays),
            provenance=stored.made,
            name=name,
            counts=ChoiceCounts.from_stored(arrays, count) if "chances" in arrays else None,
        )


@dataclass(frozen=True)
class MoveTerm:
    """A concept that holds after a move, named in the game's colours."""

    concept: str
    id: str
    weight: float


@dataclass(frozen=True, kw_only=True)
class MoveBreakdown:
    """A move's ``score`` is ``base`` plus the weights of its ``terms``. Its ``reward`` is a tenth of that."""

    model: str
    fen: str  # before the move
    move: str  # in SAN
    uci: str
    rank: int  # among the legal moves, from 1
    probability: float  # that the teacher would play it
    reward: float
    score: float
    base: float  # the intercept, and the concepts that hold after every legal move
    terms: list[MoveTerm]  # the heaviest first


def break_down_moves(model: ConceptReward, board: Source | Decisions) -> list[MoveBreakdown]:
    """Every legal move of one position, board or FEN, the best first, with the concepts of its reward.

    The concepts are named in the colours of the game. Raises ``InputError`` unless there is one position.
    """
    decision = Decisions.of(board)
    if len(decision) != 1:
        raise InputError(f"`board` must hold one position, not {len(decision):,}.")
    moves, (fen,) = decision.moves_of(0), fens_of(decision.positions)
    if not moves:
        return []
    holds = model._truths(decision)  # (concepts, moves)
    everywhere = np.asarray(holds.all(1))
    base = model.intercept + float(model.weights[everywhere].sum())
    terms = {}
    for number in np.argsort(-abs(model.weights), kind="stable"):
        if holds[number].any() and not everywhere[number]:
            concept = model.concepts[number]
            name = (concept if decision.positions.white_to_move[0] else concept.mirrored()).name
            terms[number] = MoveTerm(name, concept.id, float(model.weights[number]))
    by_move = [[term for number, term in terms.items() if column[number]] for column in holds.T]
    scores = np.array([base + sum(term.weight for term in listed) for listed in by_move])
    probabilities, position = decision.softmax(scores), chess.Board(fen)
    return [
        MoveBreakdown(
            model=model.name,
            fen=fen,
            move=position.san(moves[index]),
            uci=moves[index].uci(),
            rank=int((scores > scores[index]).sum()) + 1,
            probability=float(probabilities[index]),
            reward=float(reward_of(scores[index])),
            score=float(scores[index]),
            base=base,
            terms=by_move[index],
        )
        for index in np.argsort(-scores, kind="stable")
    ]

"""``score_lists``: the questions that lists save on held-out games, over the control, paired by position."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tabiya.ccas.patterns import PatternSet
from tabiya.ccas.relevance import RelevanceList, RelevanceLists
from tabiya.concepts.inputs import PositionsLike, as_positions
from tabiya.datasets.attributes import ATTRIBUTES, COLUMN
from tabiya.datasets.positions import Positions
from tabiya.errors import EmptySelectionError
from tabiya.progress import task
from tabiya.questions.models import Model
from tabiya.questions.reconstruction import evaluate
from tabiya.questions.strategies.chunk_belief import StepFeatures, features_by_step
from tabiya.questions.strategies.chunk_mining import (
    CHUNK_POSITIONS,
    ChunkSettings,
    subsample_games,
    without_moves,
)
from tabiya.questions.strategies.chunks import Fitter, StepFit, fit_in_best_order, pair_gains
from tabiya.stats import Estimate, mean_by_game

ASKED_POSITIONS = 2_000  # the questioner is played on at most this many; bits are counted on all
SCORED_POSITIONS = 20_000


@dataclass(frozen=True)
class ListWorth:
    """What one list contributes, in bits a held-out position. A bit costs about one question."""

    list: RelevanceList
    concepts: int
    alone: Estimate  # saved by this list with no other
    dropping: Estimate  # lost if only this list goes
    attributes: dict[str, Estimate]  # lost if only this attribute leaves this list
    missing: dict[str, Estimate]  # gained if this attribute joins it; chosen on the training games


@dataclass(frozen=True)
class ListScore:
    """What lists save over the control, which has no concepts. Estimates are means over held-out positions.

    ``lists`` is empty without ``details``, and the three counts of questions are None without ``ask``.
    """

    learned: int  # positions
    positions: int  # held out
    concepts: int
    control_bits: Estimate
    bits_saved: Estimate
    lists: tuple[ListWorth, ...] = ()
    asked: int = 0  # held-out positions on which both questioners were played
    control_questions: Estimate | None = None
    questions: Estimate | None = None
    questions_saved: Estimate | None = None


class _Ablation:
    """The lists' concepts, fitted on some games and measured on others, with some left out or added."""

    def __init__(
        self, learned: Positions, held_out: Positions, lists: RelevanceLists, settings: ChunkSettings
    ) -> None:
        self.learned = learned
        self.held_out = held_out
        self.settings = settings
        chunks = settings.mine(learned, lists)
        self.patterns, self.found_by = chunks.patterns, chunks.found_by
        self.fitter, self.fits = fit_in_best_order(learned, self.patterns, lists)
        self.control = self.fitter.fit_all(PatternSet.of([]))
        self._tester = Fitter(held_out, self.fitter.order)
        self._bits = [self._tester.bits(step, fit) for step, fit in enumerate(self.fits)]
        self._control_bits = [self._tester.bits(step, fit) for step, fit in enumerate(self.control)]
        self.bits = np.sum(self._bits, 0)
        self.control_bits = np.sum(self._control_bits, 0)

    def questions(self, patterns: PatternSet, fits: list[StepFit], positions: Positions) -> np.ndarray:
        """The questions that each position takes, under these fitted concepts."""
        model = Model.of(self.learned, "chunks", self.fitter.belief(patterns, fits), provenance={})
        return evaluate(model, positions).questions

    def estimate(self, values: np.ndarray) -> Estimate:
        return mean_by_game(values, self.held_out.game)

    def _bits_with(self, by_step: Sequence[StepFeatures]) -> np.ndarray:
        """Held-out bits with fewer features, or more. Only the attributes that they touch are refitted."""
        total = np.zeros(len(self.held_out))
        for step, features in enumerate(by_step):
            if len(features) == len(self.fits[step].features):
                total += self._bits[step]
            elif len(features):
                total += self._tester.bits(step, self.fitter.fit(step, features))
            else:
                total += self._control_bits[step]
        return total

    def bits_keeping(self, concepts: np.ndarray) -> np.ndarray:
        return self._bits_with([fit.features.keeping(concepts) for fit in self.fits])

    def bits_adding(self, relevance: RelevanceList, attribute: str) -> np.ndarray:
        longer = RelevanceLists([(relevance.key, (*relevance.attributes, attribute))])
        patterns = self.settings.mine(self.learned, longer).patterns
        more = features_by_step(patterns.take(mentions(patterns, attribute)), self.fitter.order)
        return self._bits_with([fit.features.joined(new) for fit, new in zip(self.fits, more, strict=True)])

    def gains(self) -> np.ndarray:
        """(32, 32) by column: what pairing two attributes promises."""
        gains, order = np.zeros((len(ATTRIBUTES),) * 2), self.fitter.order
        for step, fit in enumerate(self.fits):
            gains[order[step], order[:step]] = pair_gains(self.fitter, step, fit)
        return gains + gains.T


def mentions(patterns: PatternSet, attribute: str) -> np.ndarray:
    return patterns.total([selector.attribute == attribute for selector in patterns.selectors]) > 0


def split_for_scoring(source: PositionsLike, holdout: float, seed: int) -> tuple[Positions, Positions]:
    """The positions to learn from, and those to score on. Games give those at move 21."""
    positions = as_positions(source, default_move=True)
    learned, held_out = positions.split(holdout, seed=seed)
    if not len(learned) or not len(held_out):
        raise EmptySelectionError(
            f"{positions.game_count:,} games are too few to hold {holdout:.0%} out. Give more games."
        )
    return subsample_games(learned, CHUNK_POSITIONS), subsample_games(held_out, SCORED_POSITIONS)


def score_lists(
    positions: PositionsLike,
    lists: RelevanceLists,
    *,
    holdout: float = 0.2,
    seed: int = 0,
    ask: bool = True,
    details: bool = True,
    candidates: int = 3,
    min_support: float | str | None = None,
    algorithm: str = ChunkSettings.algorithm,
    keep: str = ChunkSettings.keep,
    max_length: int | None = ChunkSettings.max_length,
    widen: Collection[str] = (),
    squares: bool = False,
    max_patterns: int = ChunkSettings.max_patterns,
    max_concepts: int = ChunkSettings.max_concepts,
) -> ListScore:
    """Measure the questions that relevance lists save on held-out games, over a model with no concepts.

    Raises ``EmptySelectionError`` if the games are too few to split.

    Args:
        positions: positions, or games, which give those at move 21.
        lists: the relevance lists to score.
        holdout: the share of the games that is scored. The others are learned from.
        seed: decides which games are held out.
        ask: also play both questioners. Without it only bits are counted, which is quicker.
        details: add what each list and each attribute contributes.
        candidates: with ``details``, how many missing attributes to try for each list.
        min_support: the share of the games that a concept needs. By default, 0.001 or three games.
        algorithm: as for ``mine``.
        keep: as for ``mine``.
        max_length: the most selectors in a concept.
        widen: must be empty, since chunks are exact values.
        squares: as for ``mine``.
        max_patterns: as for ``mine``.
        max_concepts: as for ``mine``.

    Returns:
        A ``ListScore``. A bit costs about one question.

    Example:
        lists = tabiya.RelevanceLists.parse("rel(wQ,[bQ]). rel(wqB,[bkB,bkN]).")
        score = tabiya.score_lists(tabiya.sample_games(), lists, ask=False, details=False)
        print(f"{score.bits_saved:.2f} bits saved")
    """
    settings = ChunkSettings(
        min_support=min_support,
        algorithm=algorithm,
        keep=keep,
        max_length=max_length,
        widen=widen,
        squares=squares,
        max_patterns=max_patterns,
        max_concepts=max_concepts,
    )
    learned, held_out = split_for_scoring(positions, holdout, seed)
    lists = without_moves(lists)
    ablation = _Ablation(learned, held_out, lists, settings)
    score = ListScore(
        learned=len(learned),
        positions=len(held_out),
        concepts=len(ablation.patterns),
        control_bits=ablation.estimate(ablation.control_bits),
        bits_saved=ablation.estimate(ablation.control_bits - ablation.bits),
        lists=_worth_of_each(ablation, lists, candidates) if details else (),
    )
    if not ask:
        return score
    asked = subsample_games(held_out, ASKED_POSITIONS)
    control = ablation.questions(PatternSet.of([]), ablation.control, asked)
    with_lists = ablation.questions(ablation.patterns, ablation.fits, asked)
    return replace(
        score,
        asked=len(asked),
        control_questions=mean_by_game(control, asked.game),
        questions=mean_by_game(with_lists, asked.game),
        questions_saved=mean_by_game(control - with_lists, asked.game),
    )


def _worth_of_each(ablation: _Ablation, lists: RelevanceLists, candidates: int) -> tuple[ListWorth, ...]:
    gains, worths = ablation.gains(), []
    with task("Scoring each list", len(lists)) as advance:
        for number, relevance in enumerate(lists):
            worths.append(_worth(ablation, number, relevance, _promising(relevance, gains, candidates)))
            advance(1)
    return tuple(worths)


def _promising(relevance: RelevanceList, gains: np.ndarray, count: int) -> list[str]:
    promise = np.maximum(gains[[COLUMN[name] for name in relevance.members if name in ATTRIBUTES]], 0).sum(0)
    ranked = (ATTRIBUTES[column] for column in np.argsort(-promise, kind="stable"))
    return [name for name in ranked if name not in relevance.members][:count]


def _worth(ablation: _Ablation, number: int, relevance: RelevanceList, candidates: list[str]) -> ListWorth:
    from_list = ablation.found_by[:, number]
    from_list_alone = from_list & (ablation.found_by.sum(1) == 1)

    def loss(dropped: np.ndarray) -> Estimate:
        return ablation.estimate(ablation.bits_keeping(~dropped) - ablation.bits)

    missing = {
        name: ablation.estimate(ablation.bits - ablation.bits_adding(relevance, name)) for name in candidates
    }
    return ListWorth(
        list=relevance,
        concepts=int(from_list.sum()),
        alone=ablation.estimate(ablation.control_bits - ablation.bits_keeping(from_list)),
        dropping=loss(from_list_alone),
        attributes={
            name: loss(from_list_alone & mentions(ablation.patterns, name)) for name in relevance.attributes
        },
        missing=dict(sorted(missing.items(), key=lambda item: -item[1].mean)),
    )

"""Train a concept reward from start to finish."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.ccas.patterns import Pattern
from tabiya.concepts.items import sizes
from tabiya.concepts.kinds import as_concepts
from tabiya.concepts.protocol import Concept
from tabiya.concepts.sets import ConceptSet
from tabiya.datasets.learned_games import fingerprints_of
from tabiya.errors import EmptySelectionError, InputError, LimitError, clipped
from tabiya.files import PathLike, check_replaceable
from tabiya.progress import notice, task
from tabiya.rewards.baselines import FrequencyRule
from tabiya.rewards.concepts.choices import Choices
from tabiya.rewards.concepts.fitting import fit_weights, weight_covariance
from tabiya.rewards.concepts.mining import Miner
from tabiya.rewards.concepts.model import MAX_CONCEPTS, ConceptReward
from tabiya.rewards.concepts.rates import ChoiceCounts
from tabiya.rewards.scoring import held_out_figures
from tabiya.rewards.teachers import Teacher
from tabiya.training import MAX_MINUTES, MAX_SEED, check_integer, check_number

MAX_POSITIONS = 500_000  # at about 6 kB each
POSITIONS_PER_MINUTE = 40_000
GROWTH = (0.08, 0.2, 0.4, 0.6, 0.8, 1, 1)  # the share of the concepts that each round may have


@dataclass(frozen=True, kw_only=True)
class ConceptRewardSettings:
    """How ``train_concept_reward`` trains. Raises ``InputError`` for a number out of range.

    It mines at most ``most_concepts``, from up to ``positions`` of the teacher's decisions, or 40,000 for
    each of the ``minutes`` if that is fewer. No round of mining starts that would end after that time.
    A ``holdout`` share of the games is kept back to score on. The teacher's rates are counted in as many
    decisions, from all the games.
    """

    most_concepts: int = MAX_CONCEPTS
    positions: int = 60_000
    minutes: float = 5
    holdout: float = 0.1
    seed: int = 0

    def __post_init__(self) -> None:
        check_integer("most_concepts", self.most_concepts, 1, MAX_CONCEPTS)
        check_integer("positions", self.positions, 1, MAX_POSITIONS)
        check_number("minutes", self.minutes, 0, MAX_MINUTES, above=True)
        check_number("holdout", self.holdout, 0, 1)
        check_integer("seed", self.seed, 0, MAX_SEED)


def _as_patterns(concepts: Sequence[Concept | str]) -> list[Pattern]:
    patterns: dict[Pattern, None] = {}
    for concept in as_concepts(concepts):
        if not isinstance(concept, Pattern):
            raise InputError(f"`concepts` must all be patterns, and '{clipped(concept.name)}' is not one.")
        patterns[concept] = None
    if len(patterns) > MAX_CONCEPTS:
        raise LimitError(f"`concepts` gives {len(patterns):,}, which is over the limit of {MAX_CONCEPTS}.")
    return list(patterns)


def _mine(
    choices: Choices, most: int, deadline: float, rng: np.random.Generator
) -> tuple[list[Pattern], np.ndarray, np.ndarray]:
    """The concepts, their bitsets and their rough weights."""
    miner = Miner(choices, rng)
    with task("Mining concepts", len(GROWTH)) as advance:
        for done, share in enumerate(GROWTH, 1):
            start = time.monotonic()
            miner.improve(max(round(share * most), 1))
            advance(1)
            now = time.monotonic()
            if done < len(GROWTH) and now + 3 * (now - start) > deadline:  # a round, and the last fit
                notice(f"Mining stopped after {done} of {len(GROWTH)} rounds. Raise `minutes` for more.")
                break
    if not miner.concepts:
        raise EmptySelectionError("no concept tells these moves from the other legal ones. Give more games.")
    return miner.patterns(), miner.bits(), miner.weights


def train_concept_reward(
    teacher: Teacher,
    path: PathLike,
    settings: ConceptRewardSettings | None = None,
    *,
    concepts: Sequence[Concept | str] | ConceptReward | None = None,
) -> ConceptReward:
    """Mine concepts from the teacher's moves, weigh them by inverse RL, write the reward and return it.

    Given ``concepts``, which are patterns in which White has just moved, it mines none and weighs those.
    Teachers are best compared on the same ones. Given another reward, it takes that one's concepts, and
    counts that one's games as learned too. ``provenance["held_out"]`` has the reward's score.
    Raises ``EmptySelectionError`` for fewer than two games, or too few moves to find a concept in.
    """
    check_replaceable(path)
    settings, start = settings or ConceptRewardSettings(), time.monotonic()
    seen = fingerprints_of(teacher.games, teacher.rows)
    if isinstance(concepts, ConceptReward):
        seen = np.union1d(seen, concepts.seen)
        concepts = list(concepts.concepts)
    patterns = None if concepts is None else _as_patterns(concepts)
    rng = np.random.default_rng(settings.seed)
    train_set, held_out = teacher.split(settings.holdout, settings.seed)
    count = min(settings.positions, max(round(POSITIONS_PER_MINUTE * settings.minutes), 1))
    choices = Choices.of(train_set.sample(count, rng))
    frequency_rule = FrequencyRule.fit(train_set, settings.seed)
    if patterns is None:
        patterns, bits, weights = _mine(choices, settings.most_concepts, start + 60 * settings.minutes, rng)
    else:
        bits, weights = choices.evaluate(PatternSet.of(patterns)), np.zeros(len(patterns))
    weights = fit_weights(choices, bits, weights)
    covariance = weight_covariance(choices, bits, weights)
    order = np.argsort(-abs(weights) / np.sqrt(covariance.diagonal()), kind="stable")  # the surest first
    patterns = [patterns[index] for index in order]
    model = ConceptReward(
        concepts=ConceptSet(patterns),
        weights=weights[order],
        covariance=covariance[np.ix_(order, order)],
        intercept=-float(weights @ sizes(bits)) / len(choices.moves),
        frequency_rule=frequency_rule,
        seen=seen,
        provenance={},
        name=Path(path).stem,
        counts=ChoiceCounts.of(teacher.sample(count, rng), patterns),
    )
    provenance = {
        **teacher.origin,
        "decisions": len(teacher),
        "fitted": len(choices),
        "mined": concepts is None,
        "settings": asdict(settings),
        "held_out": held_out_figures(model, held_out, settings.seed),
        "seconds": round(time.monotonic() - start),
    }
    model = replace(model, provenance=provenance)
    model.save(path)
    return model

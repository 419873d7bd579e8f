"""``score_lists``: the questions that lists save on held-out games, over the control, paired by position."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.ccas.mining.miner import mine
from tabiya.ccas.questions.chunk_fitting import Fitter, fit_in_best_order
from tabiya.ccas.questions.chunks import Links, links_by_step
from tabiya.ccas.questions.learning import CHUNK_POSITIONS, at_most, chunk_settings, counted
from tabiya.ccas.questions.reconstruction import evaluate
from tabiya.ccas.relevance import RelevanceList, RelevanceLists
from tabiya.ccas.worth.screening import pair_gains
from tabiya.datasets.attributes import ATTRIBUTES, COLUMN
from tabiya.datasets.positions import Positions
from tabiya.errors import EmptySelectionError
from tabiya.progress import task
from tabiya.stats import Estimate, mean_by_game

ASKED_POSITIONS = 2_000  # the questioner is played on at most this many; bits are counted on all
SCORED_POSITIONS = 20_000


@dataclass(frozen=True)
class ListWorth:
    """In bits a position. The questioner spends one question on each bit."""

    list: RelevanceList
    concepts: int
    alone: Estimate  # saved by this list with no other
    dropping: Estimate  # lost if only this list goes
    attributes: dict[str, Estimate]  # lost if only this attribute leaves this list
    missing: dict[str, Estimate]  # gained if this attribute joins it; chosen on the training games


@dataclass(frozen=True)
class ListScore:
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


class _Bench:
    """The lists' concepts, weighed on some games and measured on others, and the same for variants."""

    def __init__(
        self, learned: Positions, held_out: Positions, lists: RelevanceLists, mining: dict[str, Any]
    ) -> None:
        self.learned, self.held_out, self.settings = learned, held_out, chunk_settings(learned, mining)
        concepts = mine(learned, lists, **self.settings)
        joining = concepts.patterns.lengths > 1
        self.patterns, self.found_by = concepts.patterns.take(joining), concepts.found_by[joining]
        self.fitter, self.fits = fit_in_best_order(learned, self.patterns, lists)
        self.control = self.fitter.fit_all(PatternSet.of([]))
        self._tester = Fitter(held_out, self.fitter.order)
        self._bits = [self._tester.bits(step, fit) for step, fit in enumerate(self.fits)]
        self._control_bits = [self._tester.bits(step, fit) for step, fit in enumerate(self.control)]
        self.bits, self.control_bits = np.sum(self._bits, 0), np.sum(self._control_bits, 0)

    def estimate(self, values: np.ndarray) -> Estimate:
        return mean_by_game(values, self.held_out.game)

    def _bits_with(self, links: Sequence[Links]) -> np.ndarray:
        """Held-out bits with fewer links, or more. Only the attributes that they touch are weighed anew."""
        total = np.zeros(len(self.held_out))
        for step, own in enumerate(links):
            if len(own) == len(self.fits[step].links):
                total += self._bits[step]
            else:
                total += (
                    self._tester.bits(step, self.fitter.fit(step, own))
                    if len(own)
                    else self._control_bits[step]
                )
        return total

    def bits_keeping(self, concepts: np.ndarray) -> np.ndarray:
        return self._bits_with([fit.links.take(concepts[fit.links.concept]) for fit in self.fits])

    def bits_adding(self, one: RelevanceList, attribute: str) -> np.ndarray:
        longer = RelevanceLists([(one.key, (*one.attributes, attribute))])
        patterns = mine(self.learned, longer, **self.settings).patterns
        more = links_by_step(patterns.take(mentions(patterns, attribute)), self.fitter.order)
        return self._bits_with([fit.links.joined(own) for fit, own in zip(self.fits, more, strict=True)])

    def gains(self) -> np.ndarray:
        """(32, 32) by column: what pairing two attributes promises."""
        gains, order = np.zeros((len(ATTRIBUTES),) * 2), self.fitter.order
        for step, fit in enumerate(self.fits):
            gains[order[step], order[:step]] = pair_gains(self.fitter, step, fit)
        return gains + gains.T


def mentions(patterns: PatternSet, attribute: str) -> np.ndarray:
    return patterns.total([selector.attribute == attribute for selector in patterns.selectors]) > 0


def split_for_scoring(positions: Positions, holdout: float, seed: int) -> tuple[Positions, Positions]:
    learned, held_out = positions.split(holdout, seed=seed)
    if not len(learned) or not len(held_out):
        raise EmptySelectionError(
            f"{positions.game_count:,} games are too few to hold {holdout:.0%} out. Give more games."
        )
    return at_most(learned, CHUNK_POSITIONS), at_most(held_out, SCORED_POSITIONS)


def score_lists(
    positions: Positions,
    lists: RelevanceLists,
    *,
    holdout: float = 0.2,
    seed: int = 0,
    ask: bool = True,
    details: bool = True,
    candidates: int = 3,
    **mining: Any,
) -> ListScore:
    """Learn chunks on some games and measure them on the rest.

    Without ``ask``, only bits are counted and no questioner is played. ``details`` adds the worth of each
    list and attribute, and of the ``candidates`` most promising missing attributes of each list.
    """
    learned, held_out = split_for_scoring(positions, holdout, seed)
    bench = _Bench(learned, held_out, lists, mining)
    saved = bench.estimate(bench.control_bits - bench.bits)
    score = ListScore(
        len(learned), len(held_out), len(bench.patterns), bench.estimate(bench.control_bits), saved
    )
    if details:
        gains, worths = bench.gains(), []
        with task("Scoring each list", len(lists)) as advance:
            for number, one in enumerate(lists):
                worths.append(_worth(bench, number, one, _promising(one, gains, candidates)))
                advance(1)
        score = replace(score, lists=tuple(worths))
    if not ask:
        return score
    asked, base = at_most(held_out, ASKED_POSITIONS), counted(learned, {})
    beliefs = (
        bench.fitter.belief(PatternSet.of([]), bench.control),
        bench.fitter.belief(bench.patterns, bench.fits),
    )
    without, with_lists = (
        evaluate(replace(base, strategy="chunks", belief=b), asked).questions for b in beliefs
    )
    control, own, saved = (
        mean_by_game(values, asked.game) for values in (without, with_lists, without - with_lists)
    )
    return replace(score, asked=len(asked), control_questions=control, questions=own, questions_saved=saved)


def _promising(one: RelevanceList, gains: np.ndarray, count: int) -> list[str]:
    promise = np.maximum(gains[[COLUMN[name] for name in one.members if name in ATTRIBUTES]], 0).sum(0)
    ranked = (ATTRIBUTES[column] for column in np.argsort(-promise, kind="stable"))
    return [name for name in ranked if name not in one.members][:count]


def _worth(bench: _Bench, number: int, one: RelevanceList, candidates: list[str]) -> ListWorth:
    own = bench.found_by[:, number]
    only_own = own & (bench.found_by.sum(1) == 1)

    def loss(dropped: np.ndarray) -> Estimate:
        return bench.estimate(bench.bits_keeping(~dropped) - bench.bits)

    missing = {name: bench.estimate(bench.bits - bench.bits_adding(one, name)) for name in candidates}
    return ListWorth(
        one,
        int(own.sum()),
        bench.estimate(bench.control_bits - bench.bits_keeping(own)),
        loss(only_own),
        {name: loss(only_own & mentions(bench.patterns, name)) for name in one.attributes},
        dict(sorted(missing.items(), key=lambda item: -item[1].mean)),
    )

"""``ListTrials``: what each version of the lists is worth, quickly enough to follow each edit."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, zip_longest

import numpy as np
from threadpoolctl import threadpool_limits

from tabiya.ccas.patterns import PatternSet
from tabiya.ccas.phrases import attribute_name
from tabiya.ccas.relevance import RelevanceList, RelevanceLists
from tabiya.concepts.inputs import PositionsLike
from tabiya.datasets.attributes import ATTRIBUTES, COLUMN
from tabiya.questions.board_rules import ORDER
from tabiya.questions.strategies.chunk_belief import StepFeatures, features_by_step
from tabiya.questions.strategies.chunk_mining import ChunkSettings, chunk_patterns, without_moves
from tabiya.questions.strategies.chunks import Fitter, StepFit, candidate_orders, pair_gains
from tabiya.questions.worth.scores import split_for_scoring
from tabiya.questions.worth.suggestions import MATERIAL_IDEAS, PIECE_IDEAS, connection, is_covered
from tabiya.stats import Estimate, mean_by_game

KEPT_FITS = 1_000
LONGEST_LIST = 9  # no attribute is offered to a list of this many: its patterns would be too many to read
ADDITIONS, NEW_LISTS, IDEAS = 6, 3, 3  # the offers of each kind

_Order = tuple[int, ...]
_USUAL: _Order = tuple(ORDER.tolist())


@dataclass(frozen=True)
class ListOffer:
    """A change that may help: one more attribute for a list, or a new list."""

    index: int | None  # of the list that it lengthens; None for a new one
    list: RelevanceList  # as it would be
    reason: str

    def applied_to(self, lists: RelevanceLists) -> RelevanceLists:
        """The lists with this change."""
        if self.index is None:
            return RelevanceLists([*lists, self.list])
        return RelevanceLists([*lists[: self.index], self.list, *lists[self.index + 1 :]])


@dataclass(frozen=True)
class _Regression:
    """One attribute's fitted regression, with its held-out bits."""

    fit: StepFit
    bits: np.ndarray  # of each held-out position


@dataclass(frozen=True)
class _Job:
    """A regression to fit. Two are equal if they weigh the same patterns, whichever lists found them."""

    order: _Order
    step: int
    pattern_hashes: frozenset[int]
    features: StepFeatures = field(compare=False)


class ListTrials:
    """Scores lists as ``score_lists`` does, in bits a held-out position, and remembers what it has fitted.

    After an edit, only the attributes whose concepts changed are fitted again. It may be used from several
    threads. Raises ``EmptySelectionError`` for too few games to split.
    """

    def __init__(self, positions: PositionsLike, *, holdout: float = 0.2, seed: int = 0) -> None:
        self._learned, self._held_out = split_for_scoring(positions, holdout, seed)
        self._lock = threading.Lock()
        self._fitters = lru_cache(4)(self._make_fitters)
        self._patterns = lru_cache(16)(self._mine)
        self._regression = lru_cache(KEPT_FITS)(self._fit)
        self._regressions = lru_cache(32)(self._fit_all)

    @property
    def held_out(self) -> int:
        """On how many positions the lists are scored."""
        return len(self._held_out)

    def bits(self, lists: RelevanceLists) -> Estimate:
        """What a position costs with these lists. With none, it is the control's cost."""
        return mean_by_game(self._bits(lists), self._held_out.game)

    def gain(self, before: RelevanceLists, after: RelevanceLists, *, usual_order: bool = False) -> Estimate:
        """The bits that ``after`` saves over ``before``, paired by position.

        Lists without relations may have their keys asked first, if that is better. With ``usual_order`` none
        has, which takes half the time, and compares lists with and without relations on equal terms.
        """
        bits = [
            _total(self._in_order(lists, _USUAL)) if usual_order else self._bits(lists)
            for lists in (before, after)
        ]
        return mean_by_game(bits[0] - bits[1], self._held_out.game)

    def offers(self, lists: RelevanceLists) -> list[ListOffer]:
        """Changes to try, with a reason in chess. The held-out games have no part in choosing them."""
        fitter, promise = self._fitters(_USUAL)[0], np.zeros((len(ATTRIBUTES),) * 2)
        for step, regression in enumerate(self._in_order(lists, _USUAL)):
            promise[ORDER[step], ORDER[:step]] = np.maximum(pair_gains(fitter, step, regression.fit), 0)
        promise += promise.T
        kinds = (
            list(_additions(lists, promise, fitter.codes))[:ADDITIONS],
            list(_new_lists(lists, promise, fitter.codes))[:NEW_LISTS],
        )
        return [*filter(None, chain(*zip_longest(*kinds))), *list(_ideas(lists))[:IDEAS]]

    def _bits(self, lists: RelevanceLists) -> np.ndarray:
        """In the order that ``fit_in_best_order`` would choose."""
        orders = candidate_orders(self._patterns(tuple(lists)), lists)
        fitted = (self._in_order(lists, order) for order in orders)
        return _total(min(fitted, key=lambda steps: sum(regression.fit.cost for regression in steps)))

    def _in_order(self, lists: RelevanceLists, order: _Order) -> list[_Regression]:
        with self._lock:
            return self._regressions(tuple(lists), order)

    def _make_fitters(self, order: _Order) -> tuple[Fitter, Fitter]:
        return Fitter(self._learned, np.array(order)), Fitter(self._held_out, np.array(order))

    def _mine(self, lists: tuple[RelevanceList, ...]) -> PatternSet:
        return chunk_patterns(self._learned, without_moves(RelevanceLists(lists)), ChunkSettings())

    def _fit_all(self, lists: tuple[RelevanceList, ...], order: _Order) -> list[_Regression]:
        patterns = self._patterns(lists)
        hashes = np.array([*map(hash, patterns.selectors), 0])[patterns.members].sum(1)
        with threadpool_limits(1):
            return [
                self._regression(_Job(order, step, frozenset(hashes[features.concept].tolist()), features))
                for step, features in enumerate(features_by_step(patterns, np.array(order)))
            ]

    def _fit(self, job: _Job) -> _Regression:
        learner, tester = self._fitters(job.order)
        fit = learner.fit(job.step, job.features)
        return _Regression(fit, tester.bits(job.step, fit))


def _total(regressions: list[_Regression]) -> np.ndarray:
    return np.sum([regression.bits for regression in regressions], 0)


def _additions(lists: RelevanceLists, promise: np.ndarray, codes: np.ndarray) -> Iterator[ListOffer]:
    """For each attribute, the list that has most to gain from it; the most promising first."""
    candidates = []
    for index, relevance in enumerate(lists):
        if relevance.key in ATTRIBUTES and len(relevance.attributes) < LONGEST_LIST:
            gains = promise[[COLUMN[name] for name in relevance.members if name in ATTRIBUTES]].sum(0)
            others = (name for name in ATTRIBUTES if name not in relevance.members)
            candidates += [(gains[COLUMN[name]], index, name) for name in others]
    offered = set()
    for _, index, name in sorted(candidates, reverse=True):
        relevance = lists[index]
        members = [member for member in relevance.members if member in ATTRIBUTES]
        partner = max(members, key=lambda member: promise[COLUMN[member], COLUMN[name]])
        if name not in offered and (reason := _reason(name, partner, codes)):
            offered.add(name)
            yield ListOffer(index, replace(relevance, attributes=(*relevance.attributes, name)), reason)


def _new_lists(lists: RelevanceLists, promise: np.ndarray, codes: np.ndarray) -> Iterator[ListOffer]:
    """Keys that have no list yet, each with its three best partners."""
    taken, candidates = {relevance.key for relevance in lists}, []
    for key in ATTRIBUTES:
        gains = dict(zip(ATTRIBUTES, promise[COLUMN[key]], strict=True))
        partners = [name for name in gains if gains[name] > 0 and connection(key, name, codes)]
        partners = sorted(partners, key=gains.__getitem__, reverse=True)[:3]
        if partners:
            candidates.append((sum(gains[name] for name in partners), key, tuple(partners)))
    for _, key, members in sorted(candidates, reverse=True):
        if key not in taken:
            taken.update([key, *members])
            yield ListOffer(None, RelevanceList(key, members), str(_reason(key, members[0], codes)))


def _ideas(lists: RelevanceLists) -> Iterator[ListOffer]:
    for idea in (MATERIAL_IDEAS[0], *PIECE_IDEAS):
        for listed in idea:
            if not is_covered(listed, lists):
                yield ListOffer(None, listed, listed.note)


def _reason(key: str, partner: str, codes: np.ndarray) -> str | None:
    for name, other in ((key, partner), (partner, key)):
        if found := connection(name, other, codes):
            return f"{attribute_name(name)} goes with {found}: here, {attribute_name(other)}."
    return None

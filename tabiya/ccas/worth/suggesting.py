"""``suggest_lists``: relevance lists written from the data, or an expert's lists made longer."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from tabiya.ccas.phrases import attribute_name
from tabiya.ccas.questions.chunk_fitting import Fitter, StepFit, fit_in_best_order
from tabiya.ccas.questions.chunk_mining import CHUNK_MIN_GAMES, ChunkSettings, chunk_patterns, subsample_games
from tabiya.ccas.questions.chunks import Links
from tabiya.ccas.questions.rules_kernel import VALUES
from tabiya.ccas.relevance import RelevanceList, RelevanceLists
from tabiya.ccas.worth.scoring import ListScore, score_lists, split_for_scoring
from tabiya.ccas.worth.screening import pair_gains
from tabiya.datasets.attributes import ATTRIBUTES
from tabiya.datasets.positions import Positions
from tabiya.errors import EmptySelectionError, InputError
from tabiya.jobs import open_runner
from tabiya.progress import task

SEARCHED_POSITIONS = 20_000
MIN_GAIN = 0.01  # bits a position
DEFAULT_LENGTH = 6  # as in Heeffer's lists


def suggest_lists(
    positions: Positions, start: RelevanceLists | None = None, *, length: int = DEFAULT_LENGTH
) -> RelevanceLists:
    """Lists with up to ``length`` new attributes each, best first, with a note on what each should save.

    For each attribute, the one that best explains what the concepts so far get wrong is added, again and
    again. Nothing is taken out of the lists in ``start``, and their notes are kept. Raises
    ``EmptySelectionError`` if there is nothing to suggest and no ``start``.
    """
    if length < 1:
        raise InputError(f"`length` must be at least 1, not {length}.")
    positions = subsample_games(positions, SEARCHED_POSITIONS)
    start = start or RelevanceLists([])
    fitter, fits = fit_in_best_order(positions, chunk_patterns(positions, start, ChunkSettings()), start)
    lists = list(start)
    added: list[dict[str, float]] = [{} for _ in start]
    with task("Searching for lists", len(fits)) as advance, threadpool_limits(1), open_runner() as runner:
        for step, partners in enumerate(runner.map(partial(_partners, fitter, length), enumerate(fits))):
            for partner, gain in partners.items():
                _add_pair(lists, added, len(start), ATTRIBUTES[fitter.order[step]], partner, gain, length)
            advance(1)
    if not lists:
        raise EmptySelectionError(
            f"{len(positions):,} positions show no attributes that go together. Give more games."
        )
    return RelevanceLists(
        _with_note(relevance, gains, new=number >= len(start))
        for number, (relevance, gains) in enumerate(zip(lists, added, strict=True))
    )


@dataclass(frozen=True)
class Suggestion:
    """Suggested lists, scored in bits on games that took no part in choosing them."""

    lists: RelevanceLists
    score: ListScore
    score_before: ListScore | None  # of the lists that were started from, if any

    def to_prolog(self, original: str | None = None) -> str:
        """The text of a list file. Given the ``original`` file's text, its comments and clauses are kept."""
        if original is not None:
            return self.lists.revising(original)
        return self.lists.to_prolog(
            f"Lists suggested by Tabiya from {self.score.learned:,} positions.\n"
            f"On held-out games they save {self.score.bits_saved:.1f} questions."
        )


def suggest_and_score_lists(
    positions: Positions,
    start: RelevanceLists | None = None,
    *,
    length: int = DEFAULT_LENGTH,
    holdout: float = 0.2,
    seed: int = 0,
) -> Suggestion:
    """``suggest_lists`` on some games, then ``score_lists`` on the ``holdout`` share. Raises as they do."""
    learned, _ = split_for_scoring(positions, holdout, seed)
    suggested = suggest_lists(learned, start, length=length)
    score = partial(score_lists, positions, holdout=holdout, seed=seed, ask=False, details=False)
    return Suggestion(suggested, score(suggested), score(start) if start else None)


def _partners(fitter: Fitter, most: int, job: tuple[int, StepFit]) -> dict[str, float]:
    """The earlier attributes that say most about the one at this step, with the bits that each promises."""
    step, fit = job
    chosen: dict[int, float] = {}
    while len(chosen) < min(most, step):
        gains = pair_gains(fitter, step, fit)
        gains[list(chosen)] = 0
        best = int(gains.argmax())
        if gains[best] < MIN_GAIN:
            break
        chosen[best] = float(gains[best])
        fit = fitter.fit(step, fit.links.joined(_pair_links(fitter, best, step)))
    return {ATTRIBUTES[fitter.order[earlier]]: gain for earlier, gain in chosen.items()}


def _pair_links(fitter: Fitter, earlier: int, step: int) -> Links:
    first, second = fitter.codes[:, fitter.order[[earlier, step]]].astype(int).T
    context, code = np.divmod(np.flatnonzero(np.bincount(VALUES * first + second) >= CHUNK_MIN_GAMES), VALUES)
    return Links((VALUES * fitter.order[earlier] + context)[:, None], code, np.zeros_like(code))


def _add_pair(
    lists: list[RelevanceList],
    added: list[dict[str, float]],
    given: int,
    name: str,
    partner: str,
    gain: float,
    most: int,
) -> None:
    """Put a pair into an expert's list with room and either as its key; else into the list of ``name``."""
    for number, relevance in enumerate(lists):
        if relevance.key == name or (relevance.key == partner and number < given):
            other = partner if relevance.key == name else name
            if other in relevance.members:
                return
            if len(added[number]) < (most if number >= given else (most + 1) // 2):
                lists[number] = replace(relevance, attributes=(*relevance.attributes, other))
                added[number][other] = gain
                return
    lists.append(RelevanceList(name, (partner,)))
    added.append({partner: gain})


def _with_note(relevance: RelevanceList, gains: dict[str, float], *, new: bool) -> RelevanceList:
    if not gains:
        return relevance
    figures = ", ".join(f"{name} {gain:.2f}" for name, gain in gains.items())
    title = f"{attribute_name(relevance.key)}." if new else relevance.note
    return replace(
        relevance, note=f"{title}\nSuggested, with the questions that each should save: {figures}.".strip()
    )

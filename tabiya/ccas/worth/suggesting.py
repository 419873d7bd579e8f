"""``suggest_lists``: relevance lists written from the data, or an expert's lists made longer."""

from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from tabiya.ccas.phrases import attribute_name
from tabiya.ccas.questions.chunk_fitting import Fitter, StepFit, fit_in_best_order
from tabiya.ccas.questions.chunks import Links
from tabiya.ccas.questions.learning import CHUNK_FEWEST, at_most, chunk_patterns, chunk_settings
from tabiya.ccas.questions.rules_kernel import VALUES
from tabiya.ccas.relevance import RelevanceList, RelevanceLists
from tabiya.ccas.worth.screening import pair_gains
from tabiya.datasets.attributes import ATTRIBUTES
from tabiya.datasets.positions import Positions
from tabiya.errors import EmptySelectionError, InputError
from tabiya.jobs import open_runner
from tabiya.progress import task

SEARCHED_POSITIONS = 20_000
LEAST_GAIN = 0.01  # bits a position
DEFAULT_LENGTH = 6  # as in the paper's lists


def suggest_lists(
    positions: Positions, start: RelevanceLists | None = None, *, length: int = DEFAULT_LENGTH
) -> RelevanceLists:
    """Lists with up to ``length`` new attributes each, best first, with a note on what each should save.

    For each attribute, the one that best explains what the concepts so far get wrong is added, again and
    again. Nothing is taken out of the lists in ``start``, and their notes are kept.
    """
    if length < 1:
        raise InputError(f"--length must be at least 1, not {length}.")
    positions, start = at_most(positions, SEARCHED_POSITIONS), start or RelevanceLists([])
    fitter, fits = fit_in_best_order(
        positions, chunk_patterns(positions, start, chunk_settings(positions, {})), start
    )
    lists, added = list(start), [dict[str, float]() for _ in start]
    with task("Searching for lists", len(fits)) as advance, threadpool_limits(1), open_runner() as runner:
        for step, partners in enumerate(runner.map(partial(_partners, fitter, length), enumerate(fits))):
            for partner, gain in partners.items():
                _place(lists, added, len(start), ATTRIBUTES[fitter.order[step]], partner, gain, length)
            advance(1)
    if not lists:
        raise EmptySelectionError(
            f"{len(positions):,} positions show no attributes that go together. Give more games."
        )
    return RelevanceLists(
        _with_note(one, gains, new=number >= len(start))
        for number, (one, gains) in enumerate(zip(lists, added, strict=True))
    )


def _partners(fitter: Fitter, most: int, job: tuple[int, StepFit]) -> dict[str, float]:
    """The earlier attributes that say most about the one at this step, with the bits that each promises."""
    (step, fit), chosen = job, dict[int, float]()
    while len(chosen) < min(most, step):
        gains = pair_gains(fitter, step, fit)
        gains[list(chosen)] = 0
        best = int(gains.argmax())
        if gains[best] < LEAST_GAIN:
            break
        chosen[best] = float(gains[best])
        fit = fitter.fit(step, fit.links.joined(_pair_links(fitter, best, step)))
    return {ATTRIBUTES[fitter.order[earlier]]: gain for earlier, gain in chosen.items()}


def _pair_links(fitter: Fitter, earlier: int, step: int) -> Links:
    first, second = fitter.codes[:, fitter.order[[earlier, step]]].astype(int).T
    context, code = np.divmod(np.flatnonzero(np.bincount(VALUES * first + second) >= CHUNK_FEWEST), VALUES)
    return Links((VALUES * fitter.order[earlier] + context)[:, None], code, np.zeros_like(code))


def _place(
    lists: list[RelevanceList],
    added: list[dict[str, float]],
    given: int,
    name: str,
    partner: str,
    gain: float,
    most: int,
) -> None:
    """Put a pair into an expert's list that has room and one of the two as key; else into ``name``'s own."""
    for number, one in enumerate(lists):
        if one.key == name or (one.key == partner and number < given):
            other = partner if one.key == name else name
            if other in one.members:
                return
            if len(added[number]) < (most if number >= given else (most + 1) // 2):
                lists[number] = replace(one, attributes=(*one.attributes, other))
                added[number][other] = gain
                return
    lists.append(RelevanceList(name, (partner,)))
    added.append({partner: gain})


def _with_note(one: RelevanceList, gains: dict[str, float], *, new: bool) -> RelevanceList:
    if not gains:
        return one
    figures = ", ".join(f"{name} {gain:.2f}" for name, gain in gains.items())
    title = f"{attribute_name(one.key)}." if new else one.note
    return replace(
        one, note=f"{title}\nSuggested, with the questions that each should save: {figures}.".strip()
    )

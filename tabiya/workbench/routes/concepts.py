"""What the lists find, as cards; what they are worth; and what else might help."""

from dataclasses import asdict

import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.relevance import RelevanceLists
from tabiya.concepts.evidence import Results
from tabiya.concepts.shortlist import SHORTLIST, Peculiarity
from tabiya.concepts.tallies import EXAMPLES
from tabiya.datasets.positions import Positions
from tabiya.questions.worth.trials import ListOffer
from tabiya.stats import Estimate
from tabiya.workbench.state import Page, Reply
from tabiya.workbench.words import member_words

LEAST_GAIN = 0.005  # bits a position


def concepts(page: Page, text: str, support: str, only: int = -1, count: int = SHORTLIST) -> Reply:
    """The best ``count`` concepts, of all the lists or ``only`` of the one with that index."""
    draft, selection = page.draft(text), page.selection
    chosen = tuple(entry.list for entry in draft.written)[only : only + 1] if only >= 0 else ()
    if not (lists := chosen or draft.lists):
        return {"total": 0, "concepts": []}
    mined = selection.mined(lists, support)
    rows = mined.shown_order(count)
    patterns = mined.patterns.take(rows)
    pairs = zip(patterns, patterns.matches(selection.positions), map(mined.peculiarity, rows), strict=True)
    return {"total": len(mined), "concepts": [_card(page, *found) for found in pairs]}


def card(page: Page, pattern: str) -> Reply:
    parsed, elsewhere = Pattern.parse(pattern), page.selection.elsewhere
    matches = parsed.evaluate(page.selection.positions)
    peculiarity = Peculiarity.of(float(matches.mean()), parsed.support(elsewhere.positions), elsewhere.place)
    return _card(page, parsed, matches, peculiarity if matches.any() else None)


def figures(positions: Positions, matches: np.ndarray) -> Reply:
    """What a card says of any concept."""
    results = Results.of(positions, matches)
    return {
        "support": float(matches.mean()),
        "games": results.total,
        "score": results.score,
        "interval": results.interval,
    }


def strongest(positions: Positions, matches: np.ndarray) -> Positions:
    """The matching position of the game with the highest ratings; nothing if none matches."""
    rows = np.flatnonzero(matches)
    return positions[rows[positions.games.ratings[positions.row[rows]].argmax()] if len(rows) else rows]


def _examples(positions: Positions, matches: np.ndarray) -> list[Positions]:
    """The first matching position of each of the strongest games, as a report has them."""
    rows = np.flatnonzero(matches)
    rows = rows[np.unique(positions.game[rows], return_index=True)[1]]
    strongest_first = np.argsort(-positions.games.ratings[positions.row[rows]], kind="stable")
    return [positions[row] for row in rows[strongest_first[:EXAMPLES]]]


def _card(page: Page, pattern: Pattern, matches: np.ndarray, peculiarity: Peculiarity | None) -> Reply:
    positions = page.selection.positions
    is_on_example = pattern.has_relations and matches.any()
    diagram = pattern.illustrate_among(_examples(positions, matches)) if is_on_example else pattern.diagram()
    return figures(positions, matches) | {
        "pattern": str(pattern),
        "name": pattern.name,
        "title": pattern.caption(),
        "peculiarity": peculiarity and str(peculiarity),
        "description": pattern.describe(),
        "svg": page.svg(diagram, pattern.describe()),
    }


def worth(page: Page, text: str, before: str) -> Reply:
    """The bits that both texts save, and their paired ``difference``. None if ``before`` is broken.

    A first relation changes the order of the questions, which could hide its own worth. So if only one text
    has relations, the difference is taken ``in_one_order``.
    """
    trials, nothing = page.selection.trials(), RelevanceLists([])
    now = RelevanceLists(page.draft(text).lists)
    found: Reply = {
        "after": asdict(trials.gain(nothing, now)),
        "of": trials.bits(nothing).mean,
        "positions": trials.held_out,
    }
    if page.draft(before).errors:
        return found | {"before": None, "difference": None}
    earlier = RelevanceLists(page.draft(before).lists)
    in_one_order = bool(earlier and now) and _have_relations(earlier) != _have_relations(now)
    return found | {
        "before": asdict(trials.gain(nothing, earlier)),
        "difference": asdict(trials.gain(earlier, now, usual_order=in_one_order)),
        "in_one_order": in_one_order,
    }


def _have_relations(lists: RelevanceLists) -> bool:
    return any(relevance.has_relations for relevance in lists)


def _offers(page: Page, text: str) -> list[tuple[ListOffer, int | None]]:
    """Each with the index of its list among those that the page can edit; None for a new list."""
    draft = page.draft(text)
    places = {entry.list: index for index, entry in enumerate(draft.written)}
    return [
        (offer, None if offer.index is None else places[draft.lists[offer.index]])
        for offer in page.selection.offers(draft.lists)
        if offer.index is None or draft.lists[offer.index] in places
    ]


def _gain(page: Page, text: str, offer: ListOffer) -> Estimate:
    lists = RelevanceLists(page.draft(text).lists)
    return page.selection.trials().gain(lists, offer.applied_to(lists), usual_order=True)


def suggestion(page: Page, text: str, number: int) -> Reply:
    """One change, from 0, with what it saves on held-out games. The page asks for them in turn."""
    offers = _offers(page, text)
    if number >= len(offers):
        return {"suggestion": None, "more": False}
    offer, index = offers[number]
    gain, members = _gain(page, text, offer), offer.list.members
    found = {
        "index": index,
        "members": members,
        "words": list(map(member_words, members)),
        "reason": offer.reason,
        "gain": asdict(gain),
    }
    return {"suggestion": found if gain.mean > LEAST_GAIN else None, "more": number + 1 < len(offers)}

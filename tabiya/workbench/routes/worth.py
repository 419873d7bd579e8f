"""What the lists save in questions, what an edit changed, and what else might help."""

from dataclasses import asdict

from tabiya.ccas.relevance import RelevanceLists
from tabiya.questions.worth.trials import ListOffer
from tabiya.stats import Estimate
from tabiya.workbench.state import Page, Reply
from tabiya.workbench.words import member_words

LEAST_GAIN = 0.005  # bits a position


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


def suggestions(page: Page, text: str) -> Reply:
    """For programs: the attributes that would save most if added to a list, all at once."""
    additions = [
        (offer, index, _gain(page, text, offer)) for offer, index in _offers(page, text) if index is not None
    ]
    additions.sort(key=lambda addition: -addition[2].mean)
    return {
        "suggestions": [
            {
                "index": index,
                "key": offer.list.key,
                "attribute": offer.list.attributes[-1],
                "gain": asdict(gain),
            }
            for offer, index, gain in additions
            if gain.mean > LEAST_GAIN
        ]
    }

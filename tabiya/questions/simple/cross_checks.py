"""Men that are already placed, asked about again inside later questions.

A wrong "yes" usually leads to a board that is just as plausible, so nothing later contradicts it. A question
with selectors to spare therefore also names a man that rests on a single answer. While that man is right, the
question is as informative as before, and a "yes" confirms him at no cost. If he is wrong, every such question
gets a "no", and after a run of those he is asked about alone.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.selectors import Selector
from tabiya.questions.knowledge import Fact
from tabiya.questions.simple.choosing import MOST_SELECTORS
from tabiya.questions.simple.evidence import Evidence
from tabiya.questions.simple.slots import Slot
from tabiya.questions.simple.tree import Node, SlotTree

LEAST_RISK = 0.1  # below this, a man is not worth the reading


@dataclass(frozen=True)
class Unconfirmed:
    """A man, or a file's pawns, that one wrong answer could have misplaced."""

    selectors: list[Selector]
    risk: float  # the prior of the other places that one reversed answer would open, over that of this place
    denials: int  # the questions that have named it since it was last affirmed, and got a "no"


def unconfirmed(tree: SlotTree, evidence: Evidence, facts: Sequence[Fact], end: Node) -> list[Unconfirmed]:
    """Those on the way to a node, riskiest first."""
    found, node = [], tree.top
    for slot, value in zip(tree.slots, end.values, strict=False):
        rivals = node.prior * (evidence.times_ruled_out(node) <= 1) / node.prior[value]
        for selectors, holds in _men(slot, value):
            if (risk := float(rivals[~holds].sum())) >= LEAST_RISK:
                found.append(Unconfirmed(selectors, risk, _denials(selectors, facts)))
        node = node.children[value]
    return sorted(found, key=lambda man: -man.risk)


def _men(slot: Slot, value: int) -> Iterator[tuple[list[Selector], np.ndarray]]:
    """The statements that make up a slot's value, each with the values of which it holds."""
    if slot.is_pair and len(slot.squares(value)) == 2:
        for square in slot.squares(value):
            yield [slot.on(square)], slot.fills[:, square]
    elif not slot.is_extras:
        yield slot.saying(value), np.arange(len(slot.codes)) == value


def _denials(selectors: list[Selector], facts: Sequence[Fact]) -> int:
    count = 0
    for pattern, answer in reversed(facts):
        if selectors[0] in pattern.selectors:
            if answer:
                break
            count += 1
    return count


def with_cross_checks(pattern: Pattern, men: Sequence[Unconfirmed]) -> Pattern:
    """The pattern, with as many of these men as fit. One with a relation is left alone: a program is asked
    that one the other way round, which only a single selector allows."""
    if any(selector.relation for selector in pattern.selectors):
        return pattern
    return Pattern(_filled(list(pattern.selectors), men))


def suspected(men: Sequence[Unconfirmed], denials: int, checked: Collection[Pattern]) -> Pattern | None:
    """The men that were in so many denied questions: together, or if that is ``checked``, one by one."""
    suspects = sorted((man for man in men if man.denials >= denials), key=lambda man: -man.denials)
    if not suspects:
        return None
    patterns = [Pattern(_filled([], suspects)), *(Pattern(man.selectors) for man in suspects)]
    return next((pattern for pattern in patterns if pattern not in checked), None)


def _filled(selectors: list[Selector], men: Sequence[Unconfirmed]) -> list[Selector]:
    for man in men:
        if len(selectors) + len(man.selectors) <= MOST_SELECTORS:
            selectors = selectors + man.selectors
    return selectors

"""Positions and patterns as Prolog text."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.prolog_text import atom, value_term
from tabiya.ccas.selectors import Selector
from tabiya.datasets import attributes as attrs
from tabiya.datasets.positions import Positions
from tabiya.rules.handed import Handed

NAMES = (*attrs.ATTRIBUTES, *attrs.EXTRAS)
_RIGHTS = ("white-kingside", "white-queenside", "black-kingside", "black-queenside")
_RIGHTS_TEXT = [",".join(right for bit, right in enumerate(_RIGHTS) if code >> bit & 1) for code in range(16)]

_term = cache(value_term)


@cache
def _terms(attribute: str, labels: tuple[str, ...], mirrored: bool) -> np.ndarray:
    values = (attrs.mirror_value(attribute, label) if mirrored else label for label in labels)
    return np.array([_term(attribute, value) for value in values], object)


def instance_terms(
    positions: Positions, *, first: int = 0, mirrored: bool = False, handed: Handed | None = None
) -> list[str]:
    """``instance(Number, Game, Move, Turn, Rights, Values)`` for each; ``mirrored`` swaps the colours.

    What is ``handed`` over comes as one more argument.
    """
    columns = []
    for name in map(attrs.mirror_attribute, NAMES) if mirrored else NAMES:
        codes, labels = positions.column(name)
        columns.append(_terms(name, labels, mirrored)[codes].tolist())
    rights = positions.castling >> 2 | (positions.castling & 3) << 2 if mirrored else positions.castling
    others = positions.game, positions.move_number, positions.white_to_move != mirrored, rights
    rows = zip(*(column.tolist() for column in others), zip(*columns, strict=True), strict=True)
    terms = [
        _instance(number, game, move, white, code, row)
        for number, (game, move, white, code, row) in enumerate(rows, first)
    ]
    if handed and (facts := handed.terms(positions, mirrored=mirrored)):
        return [f"{term.removesuffix(')')},{given})" for term, given in zip(terms, facts, strict=True)]
    return terms


def made_up_instance(values: Mapping[str, str], move: int, white: bool, rights: int) -> str:
    return _instance(0, 0, move, white, rights, [_term(name, values[name]) for name in NAMES])


def _instance(number: int, game: int, move: int, white: bool, rights: int, row: Sequence[str]) -> str:
    turn = "white" if white else "black"
    return f"instance({number},{game},{move},{turn},[{_RIGHTS_TEXT[rights]}],[{','.join(row)}])"


def _selector_goal(selector: Selector) -> str:
    values = [_term(selector.attribute, value) for value in selector.values]
    goal = (
        f"at(P, {selector.attribute}, {values[0]})"
        if len(values) == 1
        else f"at_any(P, {selector.attribute}, [{', '.join(values)}])"
    )
    return f"\\+ {goal}" if selector.negated else goal


def pattern_goal(pattern: Pattern) -> str:
    """The goal, about ``P``, that succeeds where a pattern matches, as a person would write it."""
    return pattern.prolog_goal() if pattern.has_relations else pattern_body(pattern)


def pattern_body(pattern: Pattern) -> str:
    """What ``pattern/2`` runs for a pattern that Prolog can judge from the board."""
    goals, tests = [], dict[str, list[str]]()
    for selector in pattern.selectors:
        if attribute := selector.relation:
            sign = "\\=" if selector.negated else "="
            test = f"{attribute.relation.name}{sign}[{','.join(map(atom, selector.values))}]"
            tests.setdefault(attribute.subject, []).append(test)
        else:
            goals.append(_selector_goal(selector))
    goals += [f"satisfies(P, {subject}, [{', '.join(listed)}])" for subject, listed in tests.items()]
    return ", ".join(goals)

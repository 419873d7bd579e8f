"""Made-up boards that match a pattern and are otherwise as unlike each other as can be."""

import random
from collections.abc import Iterator
from functools import cache

import chess

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.selectors import Selector
from tabiya.datasets import attributes as attrs
from tabiya.rules.terms import made_up_instance

DENSITIES = (0.0, 1.0, 0.5, 0.85, 0.2)  # in turn, the chance that a piece left open is on the board
ATTEMPTS = 20


@cache
def _squares(attribute: str, value: str) -> tuple[int, ...]:
    return tuple(attrs.placed(attribute, value))


@cache
def _present_values(attribute: str) -> tuple[str, ...]:
    """Single pawns are listed often enough to outnumber doubled ones."""
    if attrs.is_pawn(attribute):
        return (*"234567" * 12, *(value for value in attrs.PAWN_VALUES if len(value) == 3))
    if attribute[-1] == "B":
        light = attribute in ("wkB", "bqB")
        return tuple(
            attrs.SQUARES[s]
            for s in chess.SquareSet(chess.BB_LIGHT_SQUARES if light else chess.BB_DARK_SQUARES)
        )
    return attrs.SQUARES


@cache
def _accepted(selector: Selector) -> tuple[str, ...]:
    name = selector.attribute
    if not selector.negated:
        return selector.values
    if name in attrs.EXTRAS:
        return tuple(filter(selector.accepts, ("-", "Qa4", "Nh5")))
    values = (
        attrs.SQUARE_VALUES if attrs.is_square(name) else (*_present_values(name), attrs.absent_value(name))
    )
    return tuple(filter(selector.accepts, values))


def _put(values: dict[str, str], square: int, man: str) -> bool:
    """Give a piece that a square's selector names to an attribute. False if none is free to take it."""
    name = attrs.SQUARES[square]
    if man[1] == "P":
        attribute = f"{man[0]}{name[0]}p"
        ranks = set(values.get(attribute, "0").split("+")) - {"0"} | {name[1]}
        values[attribute] = "+".join(sorted(ranks))
        return values[attribute] in attrs.PAWN_VALUES
    roles = [role for role in attrs.ATTRIBUTES if role[0] + role[-1] == man and name in _present_values(role)]
    free = [role for role in roles if values.get(role) == name] or [
        role for role in roles if role not in values
    ]
    if free:
        values[free[0]] = name
    return bool(free)


def _complete(pattern: Pattern, density: float, rng: random.Random) -> dict[str, str] | None:
    values = {selector.attribute: rng.choice(_accepted(selector) or ("-",)) for selector in pattern.selectors}
    named = {attrs.SQUARES.index(name): value for name, value in values.items() if attrs.is_square(name)}
    if not all(man == "-" or _put(values, square, man) for square, man in named.items()):
        return None
    placed = [s for name, value in values.items() if not attrs.is_square(name) for s in _squares(name, value)]
    if len(set(placed)) < len(placed) or any(named.get(square) == "-" for square in placed):
        return None
    taken = {*placed, *named}
    for name in rng.sample(attrs.ATTRIBUTES, len(attrs.ATTRIBUTES)):
        while name not in values:
            wanted = name[1] == "K" or rng.random() < density
            value = rng.choice(_present_values(name)) if wanted else attrs.absent_value(name)
            if taken.isdisjoint(_squares(name, value)):
                values[name] = value
                taken.update(_squares(name, value))
            elif name[1] != "K" and rng.random() < 0.2:
                values[name] = attrs.absent_value(name)
    values = {"wX": "-", "bX": "-"} | values
    return values if pattern.holds(values) else None


def completions(pattern: Pattern) -> Iterator[str]:
    """Instance terms without end, the same in every run; none if the pattern cannot be matched."""
    rng, number = random.Random(pattern.id), 0
    while True:
        tries = (_complete(pattern, DENSITIES[number % len(DENSITIES)], rng) for _ in range(ATTEMPTS))
        if (values := next(filter(None, tries), None)) is None:
            return
        yield made_up_instance(
            values, rng.randint(1, 80), rng.random() < 0.5, rng.choice((0, rng.randrange(16)))
        )
        number += 1

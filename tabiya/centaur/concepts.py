"""Which member does better where a concept holds, and a manager made of a few such concepts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tabiya.centaur.arena import MEMBERS
from tabiya.concepts.finding import as_concept
from tabiya.concepts.protocol import Concept
from tabiya.rules.writing import comment, concept_goal, definitions_of
from tabiya.stats import (
    FEWEST_GAMES,
    Estimate,
    false_discovery_rates,
    games_on_rarer_side,
    mean_by_game,
    p_value,
)

MOST_RULES, LEAST_Z = 5, 2.0


@dataclass(frozen=True)
class Edge:
    """In expected score for one decision; above 0 favours the second member. White stands for the team."""

    concept: str
    id: str
    decisions: int
    advantage: Estimate  # where the concept holds
    difference: Estimate  # from where it does not
    q_value: float


def rank_concepts(
    concepts: Sequence[Concept], holds: np.ndarray, advantages: np.ndarray, games: np.ndarray
) -> list[Edge]:
    """The clearest differences first, with Benjamini and Hochberg's correction over all that were tested."""
    edges, p_values = [], []
    for concept, own in zip(concepts, holds, strict=True):
        if (fewest := games_on_rarer_side(own, games)) < FEWEST_GAMES:
            continue
        inside, outside = advantages[own].mean(), advantages[~own].mean()
        # Each decision's part in the difference of the two means, so that games can be the unit.
        parts = np.where(own, (advantages - inside) / own.mean(), (outside - advantages) / (1 - own.mean()))
        difference = mean_by_game(inside - outside + parts, games)
        p_values.append(1.0 if (p := p_value(difference, fewest)) is None else p)
        advantage = mean_by_game(advantages[own], games[own])
        edges.append(Edge(concept.name, concept.id, int(own.sum()), advantage, difference, 1.0))
    rates = false_discovery_rates(p_values).tolist()
    return [replace(edges[n], q_value=rates[n]) for n in np.argsort(p_values, kind="stable")]


@dataclass(frozen=True, eq=False)
class RuleList:
    """The first rule whose concept holds names the member; otherwise it is the ``usual`` one."""

    rules: list[tuple[int, int]]  # a concept's index, and a member
    usual: int
    concepts: Sequence[Concept]

    def choices(self, holds: np.ndarray) -> np.ndarray:
        chosen = np.full(holds.shape[1], self.usual)
        for index, member in reversed(self.rules):
            chosen[holds[index]] = member
        return chosen

    def describe(self, names: Sequence[str]) -> list[str]:
        lines = [f"if {self.concepts[index].name}: {names[member]}" for index, member in self.rules]
        return [*lines, f"{'otherwise' if lines else 'always'}: {names[self.usual]}"]

    def to_prolog(self, names: Sequence[str]) -> str:
        """A rule file that ``--manager`` takes."""
        used = [as_concept(self.concepts[index]) for index, _ in self.rules]
        parts = [
            comment(
                f"A concept manager for {names[0]} (first) and {names[1]} (second). "
                "The first clause that holds decides."
            )
        ]
        for concept, (_, member), line in zip(used, self.rules, self.describe(names), strict=False):
            clauses = (
                f"prefer(P, {MEMBERS[member]}) :- to_move(P, {side}), {concept_goal(own)}.\n"
                for side, own in (("white", concept), ("black", concept.mirrored()))
            )
            parts.append(comment(f"{line}, with White standing for the team") + "".join(clauses))
        return "\n".join([*parts, f"prefer(_, {MEMBERS[self.usual]}).\n", *definitions_of(used)])


def learn_rule_list(concepts: Sequence[Concept], holds: np.ndarray, advantages: np.ndarray) -> RuleList:
    """Each step puts in front the rule whose gain is surest, until none is sure enough."""
    found = RuleList([], int(advantages.mean() > 0), concepts)
    while len(found.rules) < MOST_RULES and len(concepts):
        changes = np.array([(member - found.choices(holds)) * advantages for member in (0, 1)])
        sureness = changes @ holds.T / np.sqrt(changes**2 @ holds.T + 10 * advantages.var() + 1e-12)
        if sureness.max() < LEAST_Z:
            break
        member, index = np.unravel_index(sureness.argmax(), sureness.shape)
        found.rules.insert(0, (int(index), int(member)))
    return found

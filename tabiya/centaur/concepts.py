"""Which member does better where a concept holds, and a manager made of a few such concepts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabiya.ccas.prolog_text import comment
from tabiya.centaur.arena import MEMBERS
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.stats import Estimate, concept_effects, mean_by_game

MAX_RULES, MIN_Z_SCORE = 5, 2.0


@dataclass(frozen=True)
class ConceptAdvantage:
    """How much more the second member's move is worth, in points a decision. White stands for the team."""

    concept: str
    id: str
    decisions: int
    advantage: Estimate  # where the concept holds
    difference: Estimate  # from where it does not
    q_value: float


def rank_concepts(
    concepts: Sequence[Concept], holds: np.ndarray, advantages: np.ndarray, games: np.ndarray
) -> list[ConceptAdvantage]:
    """The clearest differences first, with Benjamini and Hochberg's correction over all that were tested.

    ``holds`` is an array (concepts, decisions). A concept that varies in too few games is not tested.
    """
    effects = concept_effects(advantages, holds, games)
    return [
        ConceptAdvantage(
            concept=concepts[index].name,
            id=concepts[index].id,
            decisions=int(holds[index].sum()),
            advantage=mean_by_game(advantages[holds[index]], games[holds[index]]),
            difference=Estimate(effect.mean, effect.interval),
            q_value=effect.q,
        )
        for index, effect in sorted(effects.items(), key=lambda item: item[1].p)
    ]


def prolog_goals(concept: Concept) -> dict[str, str]:
    """The concept's goal for a team of either colour; empty if Prolog cannot say both."""
    white = with_defaults(concept).prolog_goal()
    black = with_defaults(concept.mirrored()).prolog_goal()
    return {"white": white, "black": black} if white and black else {}


@dataclass(frozen=True, eq=False)
class RuleList:
    """The first rule whose concept holds names the member; otherwise it is the ``default`` one."""

    rules: list[tuple[int, int]]  # a concept's index, and a member
    default: int
    concepts: Sequence[Concept]

    def choices(self, holds: np.ndarray) -> np.ndarray:
        """The member, 0 or 1, for each column of ``holds``."""
        chosen = np.full(holds.shape[1], self.default)
        for index, member in reversed(self.rules):
            chosen[holds[index]] = member
        return chosen

    def describe(self, names: Sequence[str]) -> list[str]:
        """A line for each rule and one for the default, given the members' ``names``."""
        lines = [f"if {self.concepts[index].name}: {names[member]}" for index, member in self.rules]
        return [*lines, f"{'otherwise' if lines else 'always'}: {names[self.default]}"]

    def to_prolog(self, names: Sequence[str]) -> str:
        """A rule file that stands alone, and can be played as a manager."""
        title = f"A concept manager for {names[0]} (first) and {names[1]} (second)."
        parts = [comment(title) + comment("It sees the position only. The first clause that holds decides.")]
        definitions: list[str] = []
        for (index, member), line in zip(self.rules, self.describe(names), strict=False):
            concept = self.concepts[index]
            clauses = [
                f"prefer(P, {MEMBERS[member]}) :- to_move(P, {side}), {goal}.\n"
                for side, goal in prolog_goals(concept).items()
            ]
            parts.append(comment(f"{line}, with White standing for the team") + "".join(clauses))
            for coloured in (concept, concept.mirrored()):
                definitions += with_defaults(coloured).prolog_definitions()
        parts.append(f"prefer(_, {MEMBERS[self.default]}).\n")
        return "\n".join([*parts, *dict.fromkeys(definitions)])


def learn_rule_list(concepts: Sequence[Concept], holds: np.ndarray, advantages: np.ndarray) -> RuleList:
    """Greedily put in front the rule whose gain has the highest z-score, until none is high enough.

    Only concepts that Prolog can say are used, so that the list can be played.
    """
    rule_list = RuleList([], int(advantages.mean() > 0), concepts)
    usable = np.array([bool(prolog_goals(concept)) for concept in concepts], bool)
    while len(rule_list.rules) < MAX_RULES and usable.any():
        chosen = rule_list.choices(holds)
        gains = np.array([(member - chosen) * advantages for member in (0, 1)])  # (2, decisions)
        variances = gains**2 @ holds.T + 10 * advantages.var() + 1e-12  # padded, against rare concepts
        z_scores = np.where(usable, gains @ holds.T / np.sqrt(variances), 0)  # (2, concepts)
        if z_scores.max() < MIN_Z_SCORE:
            break
        member, index = np.unravel_index(z_scores.argmax(), z_scores.shape)
        rule_list.rules.insert(0, (int(index), int(member)))
    return rule_list

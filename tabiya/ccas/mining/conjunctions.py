"""Mining with concepts of any kinds as the items: frequent conjunctions, and association rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tabiya.ccas.mining.rows import HeldRows
from tabiya.ccas.mining.search import Tree, grow
from tabiya.ccas.mining.settings import DEFAULT_BUDGET, MiningSettings
from tabiya.concepts.compounds import Conjunction
from tabiya.concepts.inputs import PositionsLike, as_positions
from tabiya.concepts.items import DEFAULT_SUPPORT, Itemsets, min_count, sizes
from tabiya.concepts.kinds import ConceptsLike, as_concepts
from tabiya.concepts.measured import MeasuredConcept
from tabiya.concepts.protocol import Concept, evaluate_all, with_defaults
from tabiya.concepts.sets import ConceptSet
from tabiya.datasets.filters import player_side
from tabiya.datasets.positions import Positions
from tabiya.datasets.row_moves import check_moves
from tabiya.datasets.where import for_player
from tabiya.errors import InputError, LimitError

if TYPE_CHECKING:
    import pandas as pd

MAX_CONCEPTS = {1: 1_000, 2: 100, 3: 40}  # by the most concepts on the left of a rule
COLUMNS = ["if", "then", "if_pattern", "then_pattern", "support", "confidence", "lift"]


@dataclass(frozen=True, eq=False)
class _Item:
    """Hashable, whatever the concept's class."""

    concept: Concept

    def evaluate(self, positions: Positions) -> np.ndarray:
        return self.concept.evaluate(positions)

    @classmethod
    def bitsets(cls, items: Sequence["_Item"], positions: Positions, order: np.ndarray) -> list[np.ndarray]:
        return list(Itemsets.each_alone(item.concept for item in items).bits(positions[order])[:, None])


def combine(
    positions: PositionsLike,
    concepts: ConceptsLike,
    *,
    min_support: float | str = DEFAULT_SUPPORT,
    max_length: int = 3,
    max_patterns: int = DEFAULT_BUDGET,
) -> ConceptSet[MeasuredConcept]:
    """The frequent conjunctions of two or more of these concepts, commonest first.

    A concept is never joined with one that it implies.

    Args:
        positions: Where to count. Games give their positions at move 21, as they do to ``mine``.
        concepts: Concepts of any kinds. Text is read as a pattern.
        min_support: The share of the positions in which a conjunction must hold.
        max_length: The most concepts in a conjunction.
        max_patterns: How many conjunctions may be found before ``LimitError`` is raised.

    Returns:
        The conjunctions, each with its figures.

    Example:
        found = tabiya.combine(tabiya.sample_games(), ["[bK=g8]", "[wK=g1]", "[wR.file=open]"])
        print(found.to_frame()[["pattern", "support", "lift"]])
    """
    MiningSettings(min_support=min_support, max_length=max_length, max_patterns=max_patterns)
    positions = as_positions(positions, default_move=True)
    rows, least = HeldRows(positions, ()), min_count(min_support, len(positions))
    given = list({concept.id: concept for concept in as_concepts(concepts)}.values())
    found = zip(given, sizes(Itemsets.each_alone(given).bits(positions)).tolist(), strict=True)
    counts = {_Item(concept): count for concept, count in found if count >= least}
    tree = Tree([[[item]] for item in counts], counts, keys=0, in_order=False)
    implied = ConceptSet(item.concept for item in tree.items).implications()

    def prune(tree: Tree) -> None:
        earlier, last = tree.levels[-1][:, :-1], tree.levels[-1][:, -1:]
        tree.drop((implied[earlier, last] | implied[last, earlier]).any(1))

    grow([tree], rows, least, max_length=max_length, budget=max_patterns, prune=prune)
    joined = [
        (count, Conjunction(tuple(with_defaults(tree.items[number].concept).bare() for number in members)))
        for level, level_counts in zip(tree.levels[1:], tree.counts[1:], strict=True)
        for members, count in zip(level.tolist(), level_counts.tolist(), strict=True)
    ]
    joined.sort(key=lambda pair: -pair[0])
    return ConceptSet(conjunction for _, conjunction in joined).measured(positions)


def association_rules(
    concepts: ConceptsLike,
    positions: PositionsLike,
    *,
    min_support: float | str = 0.02,
    min_confidence: float = 0.6,
    min_lift: float = 1.2,
    max_antecedents: int = 1,
) -> "pd.DataFrame":
    """Rules "if these concepts hold, so does that one", highest lift first.

    Concepts in one rule share no topic, such as an attribute: otherwise most rules would only repeat their
    premise. Raises ``LimitError`` past 1,000 concepts, or 100 and 40 with two and three antecedents.
    Games give their positions at move 21.
    """
    import pandas as pd
    from mlxtend import frequent_patterns

    bare, positions = as_concepts(concepts, allow_empty=True), as_positions(positions, default_move=True)
    if max_antecedents not in MAX_CONCEPTS or not 0 <= min_confidence <= 1:
        raise InputError("a rule has 1 to 3 antecedents, and a confidence from 0 to 1.")
    if len(bare) > MAX_CONCEPTS[max_antecedents]:
        raise LimitError(
            f"these rules are limited to {MAX_CONCEPTS[max_antecedents]:,} concepts. Lower `top`."
        )
    whose = player_side(positions.origin)
    tests = [with_defaults(for_player(concept, whose)) for concept in bare]
    check_moves(tests, positions)
    table = pd.DataFrame({index: values > 0 for index, values in enumerate(evaluate_all(tests, positions))})
    share = (min_count(min_support, len(positions)) - 0.5) / len(positions)
    found = frequent_patterns.fpgrowth(table, share, max_len=max_antecedents + 1) if tests else []
    if not len(found):
        return pd.DataFrame(columns=COLUMNS)
    with np.errstate(divide="ignore", invalid="ignore"):
        rules = frequent_patterns.association_rules(found, len(positions), min_threshold=min_confidence)
    rows = []
    for rule in rules[rules["lift"] >= min_lift].itertuples():
        left, right = (
            [tests[index] for index in sorted(side)] for side in (rule.antecedents, rule.consequents)
        )
        topics = [topic for test in left + right for topic in test.topics()]
        if len(right) == 1 and len(topics) == len(set(topics)):
            premise = " and ".join(test.name for test in left)
            written = " & ".join(test.notation() for test in left)
            figures = [rule.support, rule.confidence, rule.lift]
            rows.append([premise, right[0].name, written, right[0].notation(), *figures])
    frame = pd.DataFrame(rows, columns=COLUMNS)
    return frame.sort_values(
        ["lift", "confidence", "if", "then"], ascending=[False, False, True, True], ignore_index=True
    )

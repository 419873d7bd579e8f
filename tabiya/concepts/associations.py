"""Association rules between concepts, through mlxtend."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from tabiya.concepts.kinds import as_concept
from tabiya.concepts.protocol import Concept, evaluate_all, with_defaults
from tabiya.concepts.support import min_count
from tabiya.datasets.filters import player_side
from tabiya.datasets.positions import Positions
from tabiya.datasets.row_moves import check_moves
from tabiya.datasets.where import for_player
from tabiya.errors import InputError, LimitError

if TYPE_CHECKING:
    import pandas as pd

MAX_CONCEPTS = {1: 1_000, 2: 100, 3: 40}  # by the most concepts on the left of a rule
COLUMNS = ["if", "then", "if_pattern", "then_pattern", "support", "confidence", "lift"]


def association_rules(
    concepts: Sequence[Concept],
    positions: Positions,
    *,
    min_support: float | str = 0.02,
    min_confidence: float = 0.6,
    min_lift: float = 1.2,
    max_antecedents: int = 1,
) -> "pd.DataFrame":
    """Rules "if these concepts hold, so does that one", highest lift first.

    Concepts in one rule share no topic, such as an attribute: otherwise most rules would only repeat their
    premise. Raises ``LimitError`` past 1,000 concepts, or 100 and 40 with two and three antecedents.
    """
    import pandas as pd
    from mlxtend import frequent_patterns

    if max_antecedents not in MAX_CONCEPTS or not 0 <= min_confidence <= 1:
        raise InputError("a rule has 1 to 3 antecedents, and a confidence from 0 to 1.")
    if len(concepts) > MAX_CONCEPTS[max_antecedents]:
        raise LimitError(
            f"these rules are limited to {MAX_CONCEPTS[max_antecedents]:,} concepts. Lower `top`."
        )
    whose = player_side(positions.origin)
    tests = [with_defaults(for_player(as_concept(concept), whose)) for concept in concepts]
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

import numpy as np
import pytest
from support import slow_holds

import tabiya


def test_association_rules_have_their_true_confidence(concepts, sample, sample_rows):
    rules = tabiya.association_rules(concepts.top(30), sample, min_lift=1.05)
    assert len(rules)
    for rule in rules.itertuples():
        given = [row for row in sample_rows if slow_holds(rule.if_pattern, row)]
        assert rule.confidence == pytest.approx(
            np.mean([slow_holds(rule.then_pattern, row) for row in given])
        )

import subprocess

import numpy as np
import pytest
from support import needs_prolog

import tabiya
from tabiya.ccas.combinations import combination as combinations
from tabiya.ccas.combinations.combination import Combination
from tabiya.rules.clauses import concept_clause

pytestmark = needs_prolog

TEXT = "White: 1. X threatens x; 1... any move; 2. X takes x; wins"
RULES = f"concept(grab(Side), P) :- seen_by(P, Side, Q), combination(Q, '{TEXT}')."


@pytest.fixture(scope="module")
def positions():
    return tabiya.sample_games().positions(ply="0-200")[:600]


@pytest.mark.parametrize("compiled", [False, True])
def test_the_goal_holds_where_the_combination_does_for_each_colour(positions, compiled):
    rules, white = tabiya.Rules.parse(RULES), Combination.parse(TEXT)
    expected = Combination.evaluate_many([white, white.mirrored(), white.mirrored()], positions)
    concepts = [rules["grab(white)"], rules["grab(black)"], rules["grab(white)"].mirrored()]
    assert expected.any(1).all()
    assert np.array_equal(rules.evaluate_many(concepts, positions, compiled=compiled), expected)
    assert concepts[0].needs_moves()
    assert concepts[0].looks_ahead()


def test_a_combination_can_be_named_queried_explained_and_exported(positions, tmp_path):
    either = Combination.parse(TEXT.removeprefix("White: "))
    rules = tabiya.Rules.parse(concept_clause("Grab", either))
    holds = Combination.parse(TEXT).evaluate(positions)
    assert np.array_equal(rules.query(either.prolog_goal(), positions).mask, either.evaluate(positions))
    proofs = dict(tabiya.explain(rules, positions[int(holds.argmax())]).concepts)
    assert TEXT in proofs[rules["grab(white)"]].lines()[1]
    tabiya.export_prolog(positions, tmp_path / "a.pl", rules=rules)
    goal = "forall((position(N, P), concept(grab(white), P)), (print(N), nl))"
    shown = subprocess.run(
        ["swipl", "-q", "-g", goal, "-t", "halt", tmp_path / "a.pl"], capture_output=True, check=True
    )
    assert list(map(int, shown.stdout.split())) == np.flatnonzero(holds).tolist()


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ("combination(P, '1. N checks, N tkes q')", "own.pl:2:46: 'N tkes q' .* Did you mean 'N takes q'"),
        ("combination(P, '1. n moves')", "own.pl:2:36: 'n moves' in a combination is by the wrong side"),
        ("combination(P, _)", "own.pl:2:17: write the combination out"),
        ("combination(P)", "own.pl:2:17: .* combination takes 2 arguments"),
    ],
)
def test_a_mistaken_combination_is_refused_with_its_place(goal, message):
    with pytest.raises(tabiya.InputError, match=message):
        tabiya.Rules.parse(f"\nconcept(a, P):- {goal}.", name="own.pl")


def test_no_combination_is_tested_unless_it_is_asked_for(positions, monkeypatch):
    monkeypatch.setattr(combinations, "match_kernel", None)
    rules = tabiya.Rules.parse(RULES)
    for compiled in (False, True):
        assert rules.evaluate_many([rules["material_lead(white)"]], positions, compiled=compiled).any()
    assert rules.query("concept(mid_exchange(white), P)", positions).count
    assert tabiya.explain(rules, positions.fen(30)).concepts
    tabiya.name_concepts(tabiya.ConceptSet([tabiya.Pattern.parse("[wN.outpost=yes]")]).measured(positions))

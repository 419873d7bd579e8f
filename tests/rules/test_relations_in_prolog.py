"""Relations in Prolog against the kernels; and in rules, lists, names, exports and induction."""

import subprocess

import numpy as np
import pytest
from support import needs_prolog

import tabiya
from tabiya.ccas.patterns import PatternSet
from tabiya.ccas.relations.attributes import relation_attribute, relations_of
from tabiya.ccas.selectors import Selector
from tabiya.concepts.kinds import CONCEPT_KINDS
from tabiya.concepts.sets import ConceptSet
from tabiya.rules import terms
from tabiya.rules.labels import label_positions
from tabiya.rules.names import Namer

pytestmark = needs_prolog
parse = tabiya.Pattern.parse


@pytest.fixture(scope="module")
def positions(random_file):
    real = tabiya.sample_games().positions(ply="0-200")[::601]
    return tabiya.Positions.concat([real, tabiya.read_games(random_file).positions(ply="0-300")[::97][:100]])


def swipl(path, goal):
    return subprocess.run(["swipl", "-q", "-g", goal, "-t", "halt", path], capture_output=True, text=True)


@pytest.mark.parametrize("subject", ["wAny", "bP", "bK", "wkR", "wdp", "d5", "h1", "black", "move", "prev"])
def test_every_relation_has_the_values_that_the_kernels_give(subject, positions):
    relations = relations_of(subject, measured=True)
    attributes = [relation_attribute(f"{subject}.{relation.name}") for relation in relations]
    goals = " ; ".join(f"at(P, {a.name}, _V), atom_concat('{a.name}=', _V, _W)" for a in attributes)
    found = tabiya.Rules.read().query(
        f"findall(_W, ({goals}), _Ws), atomic_list_concat([x|_Ws], ' ', Out)", positions, shown=999
    )
    patterns = [tabiya.Pattern([Selector(a.name, (value,))]) for a in attributes for value in a.values]
    words = np.array([str(pattern).strip("[]") for pattern in patterns])
    for row, holds in enumerate(PatternSet.of(patterns).matches(positions).T):
        assert set(found.bindings[row]["Out"].strip("'").split()[1:]) == set(words[holds]), positions.fen(row)


PATTERNS = [
    "[wN.attacks=bP] & [wN.guarded_by!=wP] & [bK!=e8]",
    "[bdp.rank!=3] & [wQ.on!=d1] & [white.islands=2|3]",
    "[wAny.loose=yes] & [wAny.piece=wP]",
    "[move.takes!=-] & [reply.checks=no] & [wR.file=open|half_open]",
]


@pytest.mark.parametrize("text", PATTERNS)
def test_a_pattern_matches_in_prolog_where_it_does_in_the_kernels(text, positions):
    rules, expected = tabiya.Rules.read(), parse(text).evaluate(positions)
    assert 0 < expected.sum() < len(positions)
    assert np.array_equal(rules.query(f"pattern(P, '{text}')", positions).mask, expected)
    swapped = rules.query(f"swapped(P, Q), pattern(Q, '{text}')", positions).mask
    assert np.array_equal(swapped, parse(text).mirrored().evaluate(positions))


def test_a_relation_that_prolog_lacks_is_handed_over(positions, monkeypatch):
    monkeypatch.setattr(terms, "_relations_in_prolog", frozenset)
    rules = tabiya.Rules.parse("concept(a, P) :- pattern(P, '[bN.rank=3]'), at(P, wB.rank, 2).")
    assert [attribute.name for attribute in rules.program.load().handed.attributes] == ["wB.rank"]
    assert np.array_equal(
        rules["a"].evaluate(positions), parse("[bN.rank=3] & [wB.rank=2]").evaluate(positions)
    )


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ("at(P, wN.atacks, bQ)", "Did you mean 'attacks'"),
        ("relation(P, d5, attacks, queen)", "'queen' is not a value of attacks"),
        ("relation(P, d5, takes, _)", "a square has no relation 'takes'"),
        ("atom_concat(move, '.takes', A), at(P, A, _)", "subject_on_the_board"),
        ("plan(P, 'b4', _)", "write the plan and its number of moves out"),
    ],
)
def test_a_mistaken_relation_is_never_silently_false(goal, message, positions):
    with pytest.raises(tabiya.InputError, match=message):
        tabiya.Rules.read().query(goal, positions)


def test_clauses_may_mirror_lists_of_relations(tmp_path):
    (tmp_path / "a.pl").write_text(
        "rel(wN, [wN.on, wN.attacks, d5.hole, white.material, move.takes]).\n"
        "rel(K, L) :- rel(K0, L0), mirror(K0, K), mirror(L0, L).\n"
    )
    assert (
        str(tabiya.read_lists(tmp_path / "a.pl")[1])
        == "rel(bN,[bN.on,bN.attacks,d4.hole,black.material,move.takes])."
    )


def test_an_export_answers_for_concepts_of_any_kinds_in_plain_swipl(positions, tmp_path):
    named = tabiya.Rules.parse("up(P) :- at(P, move.rank, 5).\nconcept(mine, P) :- up(P).")["mine"]
    plan = CONCEPT_KINDS["plan"].parse("...b5", within=6)
    saved = ConceptSet([*map(parse, PATTERNS), plan, named, named.family["mid_exchange(black)"]])
    lists = tabiya.RelevanceLists.parse("rel(wN,[wN.on,wN.attacks]).")
    tabiya.export_prolog(positions, tmp_path / "a.pl", concepts=saved, lists=lists)
    goals = [f"concept({concept.id}, P)" for concept in saved] + [
        "pattern(P, '[bB.mobility=3-5] & [wK!=e1]')"
    ]
    counting = (
        f"\\+ \\+ (aggregate_all(count, (position(_, P), once({goal})), N), writeln(N))" for goal in goals
    )
    done = swipl(tmp_path / "a.pl", ", ".join(counting))
    expected = [
        *saved.evaluate(positions).sum(0),
        parse("[bB.mobility=3-5] & [wK!=e1]").evaluate(positions).sum(),
    ]
    assert (done.stderr, list(map(int, done.stdout.split()))) == ("", expected)
    assert "list_without_relations" in swipl(tmp_path / "a.pl", "ccas(permutation, 5, _, _)").stderr
    rules = tabiya.Rules.read(mined=saved)
    called = [rules[concept.id] for concept in saved]
    assert np.array_equal(rules.evaluate_many(called, positions), saved.evaluate(positions).T)


def test_patterns_with_relations_get_only_the_names_that_they_imply():
    expected = {
        "[wN.on=d5] & [wN.outpost=yes]": {"knight_outpost(white)"},
        "[wR.file=open]": {"rook_on_open_file(white)"},
        "[wR.file=open|half_open]": set(),
        "[wN.on=d5] & [d5.guarded_by=wP]": set(),
        "[wkB=g2] & [wgp=3] & [bP.passed=yes]": {
            "kingside_fianchetto(white)",
            "fianchetto(white)",
            "passed_pawn(black)",
        },
        "[move.piece=wB] & [move.uncovers=bK]": {"discovered_check(white)"},
    }
    found = Namer(tabiya.Rules.read()).implied(PatternSet.of(map(parse, expected)))
    assert dict(zip(expected, map(set, found), strict=True)) == expected


def test_induction_takes_any_plan_and_uses_relations(tmp_path):
    positions = tabiya.sample_games().positions(move="9-12")
    data = label_positions(positions, "plan", plan="...a6, ...b5", within=25)
    plan = CONCEPT_KINDS["plan"].parse("...a6, ...b5", within=25)
    assert np.array_equal(data.labels == "yes", plan.evaluate(positions))
    found = tabiya.induce(positions, "plan", [], plan="...a6, ...b5", within=25, relations=True)
    found.save(tmp_path / "a.pl")
    answers = tabiya.Rules.read(tmp_path / "a.pl").query("predict(P, yes)", positions).mask
    assert np.array_equal(answers, found.predict(positions) == "yes")
    assert found.concepts.bits.mean < found.majority.bits.mean

import subprocess

import networkx as nx
import numpy as np
import pytest
from support import BENONI_FEN, FIANCHETTO, boards_of, needs_prolog

import tabiya
from tabiya.datasets.sample import SAMPLE_PATH
from tabiya.rules.labels import label_positions

pytestmark = needs_prolog

OWN = """
% Black's rook eyes the e-pawn.
concept(pressure, P) :- concept(modern_benoni(black), P), at(P, bkR, e8).
concept(home_king(Side), P) :- has(P, Side, [king-g1]).
regroup :: if pressure and (queens_off or home_king(white)) and not hedgehog(black) then "Guard e4.".
advice("Never.", P) :- at(P, wK, a8).
"""


def swipl(path, goal):
    done = subprocess.run(
        ["swipl", "-q", "-g", goal, "-t", "halt", str(path)], capture_output=True, text=True, check=True
    )
    assert not done.stderr
    return done.stdout.splitlines()


def test_concepts_build_on_each_other_and_on_mined_ones(sample, concepts, tmp_path):
    pattern = tabiya.Pattern.parse("[bK=g8|h8] & [bep=0] & [c4!=wN]")
    (tmp_path / "a.pl").write_text(
        f"{OWN}\nconcept(a, P) :- concept({concepts[5].id}, P), pattern(P, '{pattern}')."
    )
    rules = tabiya.Rules.read(tmp_path / "a.pl", mined=concepts)
    assert np.array_equal(
        rules["a"].evaluate(sample), concepts[5].evaluate(sample) & pattern.evaluate(sample)
    )
    assert rules.implications["pressure"] == {"modern_benoni(black)", "benoni_chain(black)"}
    assert [concept.name for concept in rules.own_concepts] == [
        "pressure",
        "home king (White)",
        "home king (Black)",
        "a",
    ]
    assert rules["pressure"].description == "Black's rook eyes the e-pawn."


def test_an_experts_concept_is_mirrored_by_turning_the_board(sample):
    concept = tabiya.Rules.parse("concept(a, P) :- at(P, bK, g8), at(P, bgp, 6), to_move(P, black).")["a"]
    expected = tabiya.Pattern.parse("[wK=g1] & [wgp=3]").evaluate(sample)
    assert expected.any()
    assert np.array_equal(concept.mirrored().evaluate(sample), expected)


def test_a_concept_looks_ahead_if_it_can_reach_a_plan():
    rules = tabiya.Rules.parse(
        "breaks(P) :- plan(P, '...b5', 4).\n"
        "concept(direct, P) :- \\+ breaks(P).\n"
        "concept(indirect, P) :- at(P, bK, g8), concept(direct, P).\n"
        "concept(behind, P) :- at(P, move.checks, yes), concept(fork(white), P)."
    )
    assert [concept.id for concept in rules.concepts if concept.looks_ahead()] == ["direct", "indirect"]


def test_games_stand_for_their_positions_at_move_21(sample):
    games, patterns = tabiya.sample_games(), ["[bK=g8]", "[wQ=-]", "[wR.file=open]"]
    assert tabiya.Rules.read().query("at(P, bK, g8)", games).count == (sample.values("bK") == "g8").sum()
    from_games, from_positions = (tabiya.induce(source, "result", patterns) for source in (games, sample))
    assert from_games.to_prolog() == from_positions.to_prolog()


def test_an_experts_definition_replaces_the_librarys(sample):
    rules = tabiya.Rules.parse("concept(kingside_fianchetto(black), P) :- at(P, bK, h8).")
    assert np.array_equal(rules["kingside_fianchetto(black)"].evaluate(sample), sample.values("bK") == "h8")


def test_explain_gives_the_rules_that_fire_and_their_proofs():
    found = tabiya.explain(tabiya.Rules.parse(OWN, name="own.pl"), BENONI_FEN)
    assert "Never." not in [firing.advice for firing in found.firings]
    (firing,) = (firing for firing in found.firings if firing.rule == "regroup")
    assert (firing.advice, firing.line) == ("Guard e4.", 5)
    assert [reason.text for reason in firing.reasons] == [
        "pressure",
        "home king (White)",
        "not Hedgehog (Black)",
    ]
    assert set(firing.reasons[0].squares) == {"c5", "d6", "d5", "e8"}


def test_clauses_may_mirror_every_list(tmp_path):
    path = tmp_path / "a.pl"
    path.write_text("rel(bK,[bkB,bgp,g7]).\nrel(K, L) :- rel(K0, L0), mirror(K0, K), mirror(L0, L).\n")
    assert list(map(str, tabiya.read_lists(path))) == ["rel(bK,[bkB,bgp,g7]).", "rel(wK,[wkB,wgp,g2])."]
    path.write_text("% Mine.\nrel(bK, L) :- L = [bkb7].\n")
    with pytest.raises(tabiya.InputError, match=r"a\.pl:2:.*Did you mean 'bkB'"):
        tabiya.read_lists(path)


def test_patterns_get_only_the_names_that_they_imply(sample, paper, random_file):
    mined = tabiya.name_concepts(tabiya.mine(sample, paper, min_support=0.12))
    assert mined.get(FIANCHETTO).name == "king's fianchetto (Black)"
    assert mined.get("[bK=g8] & [bkB=g7] & [bgp=6]").known_as[0] == "kingside fianchetto (Black)"
    assert not mined.get("[bdp=6]").known_as  # though nearly all of these have a Benoni chain
    rules, others = tabiya.Rules.read(), tabiya.read_games(random_file).positions(ply="0-60")[::9]
    for positions in (sample, others):
        named = dict(
            zip(
                (concept.id for concept in rules.concepts),
                rules.evaluate_many([concept.at_once() for concept in rules.concepts], positions),
                strict=True,
            )
        )
        for concept in (concept for concept in mined if concept.naming):
            assert all((concept.evaluate(positions) <= named[id_]).all() for id_ in concept.naming.implies)


@pytest.mark.parametrize("algorithm", ["permutation", "backtracking"])
def test_the_reference_ccas_in_plain_swipl_agrees_with_the_miner(algorithm, sample, paper, tmp_path):
    tabiya.export_prolog(sample[:100], tmp_path / "a.pl", lists=paper)
    lines = swipl(tmp_path / "a.pl", f"forall(ccas({algorithm}, 7, P, N), (write(N:P), nl))")
    expected = {
        (tabiya.Pattern.parse(text.strip("[]").replace(",", " & ").replace("(-)", "-")), int(count))
        for count, text in (line.split(":") for line in lines)
    }
    mined = tabiya.mine(sample[:100], paper, min_support=0.07, algorithm=algorithm)
    assert len(expected) > 30
    assert {(concept.pattern, concept.count) for concept in mined} == expected


def test_an_export_holds_instances_nilpatterns_and_all_concepts(sample, concepts, tmp_path):
    rules = tabiya.Rules.parse(
        OWN + "term_expansion(_, (:- halt(3))).\nposition(1, 2).\nconcept(b, P) :- pattern(P, '[bK=h8]')."
    )
    tabiya.export_prolog(sample, tmp_path / "a.pl", concepts=concepts, rules=rules)
    counted = [concepts[7].id, "pressure", "b", "passed_pawn(white)"]
    goal = "".join(
        f"aggregate_all(count, (position(_, P), once(concept({c}, P))), N{i}), writeln(N{i}), "
        for i, c in enumerate(counted)
    )
    expected = [concepts[7].count, *(rules[name].evaluate(sample).sum() for name in counted[1:]), "g8"]
    assert swipl(tmp_path / "a.pl", goal + "nilpattern(bK, [K|_]), writeln(K)") == list(map(str, expected))


def test_plan_labels_follow_the_games(sample, sample_pgn):
    data = label_positions(sample, "plan", plan="...b5", within=4)
    expected = []
    for game in sample_pgn:
        boards, moves = list(boards_of(game)), list(game.mainline_moves())
        if len(moves) > 42 and any(str(boards[42].piece_at(square)) == "p" for square in (41, 49)):
            played = {
                board.san(move).rstrip("+#")
                for board, move in zip(boards[43:50:2], moves[43:50:2], strict=False)
            }
            expected.append("yes" if "b5" in played else "no")
    assert data.labels.tolist() == expected
    assert "yes" in expected


@pytest.mark.parametrize(
    "options",
    [
        {"target": "result"},
        {"target": "next-move"},
        {"target": "plan", "plan": "...b5"},
        {"target": "player"},
    ],
)
def test_induced_prolog_loads_back_and_predicts_as_the_tree_does(options, concepts, tmp_path, random_file):
    games = tabiya.read_games(random_file) if options["target"] == "player" else tabiya.sample_games()
    positions = games.positions(move="12-13")
    rules = tabiya.Rules.parse(OWN)
    found = tabiya.induce(positions, concepts=[*rules.concepts[-40:], *concepts[:30]], **options)
    found.save(tmp_path / "induced.pl")
    answers = tabiya.Rules.read(tmp_path / "induced.pl").query(
        "findall(_C, predict(P, _C), [X])", positions, shown=9999
    )
    assert len(found.rules) > 2
    assert [row["X"].strip("'") for row in answers.bindings.values()] == found.predict(positions).tolist()
    data = label_positions(positions, **options)
    test = data.positions.split_keys(0) < 0.2
    assert found.concepts.accuracy.mean == pytest.approx(
        (found.predict(data.positions) == data.labels)[test].mean()
    )


def test_the_commands(cli, tmp_path, sample):
    (tmp_path / "own.pl").write_text(OWN)
    found = cli("rules", "query", SAMPLE_PATH, "--rules", "own.pl", "--goal", "at(P, bK, g8).", "--json")
    assert (found["positions"], found["matches"]) == (len(sample), (sample.values("bK") == "g8").sum())
    assert "Guard e4." in cli("rules", "explain", "--rules", "own.pl", "--fen", BENONI_FEN).stdout
    assert "home_king(Side)" in cli("rules", "list", "--rules", "own.pl", "--own").stdout
    assert cli("rules", "check", "own.pl", "--json")["ok"]
    assert (
        "majority guess"
        in cli(
            "rules", "induce", SAMPLE_PATH, "--plan", "...b5", "--move", 12, "--no-relations", "-o", "b5.pl"
        ).stdout
    )
    assert cli("rules", "export", SAMPLE_PATH, "--rules", "b5.pl", "-o", "all.pl", "--json")[
        "positions"
    ] == len(sample)
    by_name = cli("find", SAMPLE_PATH, "--move", "15-16", "--concept", "king's fianchetto (Black)", "--json")
    assert (
        by_name["games"]
        == cli("find", SAMPLE_PATH, "--move", "15-16", "--pattern", FIANCHETTO, "--json")["games"]
    )
    assert (
        cli("trend", SAMPLE_PATH, "--move", "15-16", "--concepts", "own.pl", "--json")["trend"][0]["concept"]
        == "pressure"
    )
    cli("mine", SAMPLE_PATH, "--min-support", 0.12, "-o", "c.json", "-o", "c.html")
    assert "king&#39;s fianchetto (Black)" in (tmp_path / "c.html").read_text()
    cli("graph", "c.json", "library", "-o", "c.gexf")
    graph = nx.read_gexf(tmp_path / "c.gexf")
    assert graph.has_edge("kings_fianchetto(black)", tabiya.Pattern.parse(FIANCHETTO).id)
    assert graph.has_edge("kingside_fianchetto(black)", "kings_fianchetto(black)")

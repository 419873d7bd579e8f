"""Rules about the position and the two moves: induced in NumPy, written as Prolog, and played."""

import re
import subprocess
import warnings
from dataclasses import replace
from pathlib import Path

import chess
import numpy as np
import pytest
from nets import write_net
from support import games_in, needs_program, needs_prolog

import tabiya
from tabiya.centaur import disputes as judged_disputes
from tabiya.centaur import rule_files
from tabiya.centaur.conditions import MEASURES, OPENERS, condition_table
from tabiya.centaur.disputes import Judge
from tabiya.centaur.induction import Term, decide, fires, induce_rules
from tabiya.centaur.manager_rules import LOOSE_PIECE_RULE, find_strengths
from tabiya.centaur.managers import manager_named
from tabiya.centaur.rule_files import _dispute_terms, preferences, read_manager_rules
from tabiya.datasets.decisions import Decisions
from tabiya.errors import EmptySelectionError, InputError
from tabiya.jobs import SERIAL
from tabiya.rules.swipl import PROLOG_FILES
from tabiya.rules.terms import Handed

pytestmark = needs_prolog
NAMES = ["Ann", "Bob"]
ENDINGS = ["r3k3/pp3n2/8/8/8/2N5/5PPP/R3K2R w - - 80 60", "2r3k1/5ppp/8/2b5/8/8/1Q3B2/R3K3 w - - 80 60"]


@pytest.fixture(scope="module")
def disputes():
    """Two random legal moves, at random places in the sample games."""
    positions, rng = tabiya.sample_positions(tabiya.sample_games(), 1500), np.random.default_rng(0)
    decisions = Decisions.of(positions)
    decisions = decisions[decisions.counts > 1]
    legal = np.split(decisions.moves, decisions.offsets[1:-1])
    return decisions.narrowed(np.array([rng.choice(moves, 2, replace=False) for moves in legal]))


@pytest.fixture(scope="module")
def concepts():
    library = tabiya.Rules.read()
    mine = tabiya.Rules.parse("concept(mine, P) :- at(P, bgp, 6).")["mine"]
    named = [library[name] for name in ("castled(white)", "hanging_piece(black)", "bishop_pair(black)")]
    return [*named, mine.mirrored(), tabiya.Pattern.parse("[reply.takes!=-] & [reply.piece=bP|bN]")]


@pytest.fixture(scope="module")
def table(disputes, concepts):
    return condition_table(disputes, concepts, NAMES, position_only=False)


@pytest.fixture(scope="module")
def setup(tiny_net):
    return tabiya.Setup(team=(str(tiny_net), str(write_net(tiny_net.with_name("partner.pb.gz"), seed=1))))


def column(table, subject, words):
    return [(condition.subject, condition.words) for condition in table.conditions].index((subject, words))


def signs_of(rules, table):
    return decide([fires(rule, table.holds) for rule in rules], table.holds.shape[1])[1]


def as_prolog(rules, table):
    clauses = [rule_files.in_prolog(rule, table.conditions) for rule in rules]
    needed = {text for rule in rules for term in rule for text in table.conditions[term.column].definitions}
    return "\n".join([*clauses, *needed])


@pytest.mark.parametrize("position_only", [False, True])
def test_prolog_chooses_as_the_induced_rules_do(disputes, concepts, table, position_only):
    if position_only:
        table = condition_table(disputes, concepts, NAMES, position_only=True)
    rng, rows = np.random.default_rng(0), np.arange(70)
    openers = [n for n, condition in enumerate(table.conditions) if condition.subject in OPENERS]
    later = rng.permutation(np.arange(2, len(table.conditions)))[:150]
    decided = []
    for columns in np.array_split(later, 10):  # the rarest rules first, so that many of them decide something
        rules = [(Term(int(rng.choice(openers))), Term(int(n), bool(rng.integers(3)))) for n in columns]
        rules.sort(key=lambda rule: fires(rule, table.holds).sum())
        expected = signs_of(rules, table[rows])
        assert (
            preferences(tabiya.Rules.parse(as_prolog(rules, table)), disputes[rows]).tolist()
            == expected.tolist()
        )
        decided += expected.tolist()
    assert min(decided.count(-1), decided.count(1)) > 90


def test_plain_swipl_loads_a_rule_and_chooses_alike(disputes, table, tmp_path):
    rules = [
        (Term(column(table, "margin", "nets more points in the exchanges")),),
        (
            Term(column(table, "margin", "goes forward by more ranks")),
            Term(column(table, "margin", "allows more safe checks"), False),
        ),
    ]
    facts = "".join(f"case({term}).\n" for term in _dispute_terms(disputes[:100], Handed()))
    (tmp_path / "m.pl").write_text(f"{as_prolog(rules, table)}\n{facts}")
    goal = "forall(case(D), (once(position_of(D, P)), (prefer(P, M) -> writeln(M) ; writeln(coin))))"
    command = ["swipl", "-q", "-g", goal, "-t", "halt", PROLOG_FILES / "vocabulary.pl", tmp_path / "m.pl"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    assert done.stdout.split() == [("coin", "second", "first")[sign] for sign in signs_of(rules, table)[:100]]


def test_planted_rules_are_found_in_their_order_and_by_their_stakes(table):
    ends = Term(column(table, "position", '"castled (the team\'s)" holds'))
    planted = [
        (Term(column(table, "only other", "is a queen move")), ends),
        (Term(column(table, "margin", "nets more points in the exchanges")),),
    ]
    deciders, signs = decide([fires(rule, table.holds) for rule in planted], table.holds.shape[1])
    rng = np.random.default_rng(0)
    # The first rule is wrong more often than right, but where it is right far more is at stake.
    stakes = np.where(deciders == 0, np.where(rng.random(len(signs)) < 0.45, 0.6, -0.02), 0.1)
    found = induce_rules(table, signs * (stakes + rng.normal(0, 0.05, len(signs))), 20)
    assert found == planted
    assert [rule_files.in_words(rule, table.conditions) for rule in found] == [
        'Avoid the move that is a queen move, if "castled (the team\'s)" holds.',
        "Prefer the move that nets more points in the exchanges.",
    ]
    assert len(induce_rules(table, signs * stakes, 1)) == 1


def test_labels_from_a_coin_give_next_to_no_rules_and_no_strengths(disputes, table):
    noises = np.random.default_rng(0).normal(0, 0.1, (3, len(disputes)))
    assert sum(len(induce_rules(table, noise, 20)) for noise in noises) <= 3
    assert find_strengths(table, noises[0], disputes.game, NAMES) == []


def test_a_planted_strength_is_told_in_words(disputes, table):
    has_castled = table.holds[0, :, column(table, "position", '"castled (the team\'s)" holds')]
    advantages = np.where(has_castled, 0.1, -0.1) + np.random.default_rng(0).normal(0, 0.1, len(disputes))
    found = find_strengths(table, advantages, disputes.game, NAMES)
    clearest = next(strength for strength in found if strength.member == "Bob")
    assert str(clearest).startswith('Bob is the better where "castled (the team\'s)" holds: by 0.')
    assert clearest.advantage.mean == pytest.approx(advantages[has_castled].mean())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "prefer(P, M) :- proposal(P, M, A, B), exceeds(A, B, net, 1).",
            r"m.pl:1:\d+: unknown measure 'net'.*'nets'",
        ),
        ("prefer(P, first) :- proposal(P, frist, _, _).", "'frist' is not a member"),
        ("concept(home, P) :- at(P, bK, g8).", "no clause for prefer"),
    ],
)
def test_a_slip_in_an_edited_file_is_named(tmp_path, text, message):
    (tmp_path / "m.pl").write_text(text)
    with pytest.raises(InputError, match=message):
        read_manager_rules(tmp_path / "m.pl")


def test_an_answer_that_is_no_member_gets_a_warning(tmp_path):
    (tmp_path / "m.pl").write_text("prefer(_, secnod).")
    with pytest.warns(tabiya.TabiyaWarning, match="secnod"):
        read_manager_rules(tmp_path / "m.pl")


def has_loose_piece(board, side):
    worth = {chess.PAWN: 1, chess.KNIGHT: 3, chess.BISHOP: 3, chess.ROOK: 5, chess.QUEEN: 9, chess.KING: 99}
    for square in chess.SquareSet(board.occupied_co[side] & ~board.pawns & ~board.kings):
        takers = [worth[board.piece_type_at(taker)] for taker in board.attackers(not side, square)]
        if takers and (not board.attackers(side, square) or min(takers) < worth[board.piece_type_at(square)]):
            return True
    return False


@needs_program("stockfish")
def test_a_match_under_the_rule_on_loose_pieces_goes_as_python_chess_says(setup, tmp_path):
    (tmp_path / "loose.pl").write_text(LOOSE_PIECE_RULE)
    results = tabiya.play_team(setup, [str(tmp_path / "loose.pl")], tmp_path, openings=ENDINGS, games=4)
    decided = 0
    for game in games_in(results.matches[0].pgn()):
        for node in (node for node in game.mainline() if node.comments):
            words, loose = node.comments[0].replace(",", "").replace(";", "").split(), []
            for uci in (words[1], words[3]):
                board = node.parent.board()
                board.push_uci(uci)
                loose.append(has_loose_piece(board, not board.turn))
            assert words[4] == ("coin" if loose[0] == loose[1] else "manager")
            assert loose[0] == loose[1] or node.move.uci() == words[1 + 2 * loose[0]]
            decided += loose[0] != loose[1]
    assert decided > 3
    assert results.standings[0].rows[0].sees == "position and moves"


@needs_program("stockfish")
@pytest.mark.usefixtures("short_games")
def test_stored_disputes_are_reused_and_added_to_and_never_mixed(setup, tmp_path, monkeypatch):
    monkeypatch.setattr(judged_disputes, "BATCH", 2)
    path, real, played = tmp_path / "d.disputes", judged_disputes._judged_batch, []
    monkeypatch.setattr(
        judged_disputes, "_judged_batch", lambda *given: played.append(given[-1]) or real(*given)
    )

    def gathered(games, file, setup=setup):
        judged = judged_disputes.gather_disputes(setup, Judge(), ENDINGS, games, file, SERIAL)
        columns = (vars(judged) | {"leaves": np.nan_to_num(judged.leaves)}).values()
        return [values.tolist() for values in columns]

    gathered(3, path)
    assert gathered(4, path) == gathered(4, None)
    assert played == [(1, 2), (2, 1), (2, 2), (1, 2), (2, 2)]
    before = path.read_bytes()
    with pytest.raises(InputError, match=r"d\.disputes: was gathered with another seed"):
        gathered(4, path, replace(setup, seed=1))
    assert path.read_bytes() == before


@needs_program("stockfish")
@pytest.mark.usefixtures("short_games")
def test_the_command_writes_rules_of_either_kind_that_play(cli, setup):
    Path("endings.fen").write_text("\n".join(ENDINGS))
    Path("few.pl").write_text("concept(has_rook, P) :- piece(P, white, rook, _).")
    team = ["--team", *setup.team, "--openings", "endings.fen", "--json"]
    learning = ["centaur", "rules", *team, "--games", 48, "--disputes", "kept", "--concepts", "few.pl"]
    found = cli(*learning, "-o", "moves.pl")
    assert 0 < len(found["rules"]) <= 20
    assert all(rule["prolog"] in Path("moves.pl").read_text() for rule in found["rules"])
    # Each rule's figure is from NumPy, and the whole file's from Prolog.
    points = sum(rule["disputes"] * rule["gain"]["mean"] for rule in found["rules"] if rule["gain"])
    assert points / found["held_out"] == pytest.approx(found["gains"]["these rules"]["mean"])
    learning.remove("--json")
    assert "that see the position only" in cli(*learning, "--position-only", "-o", "position.pl").output
    managers = ["--manager", "moves.pl", "--manager", "position.pl"]
    rows = cli("centaur", "play", *team, *managers, "--seen", "--games", 2, "-o", "out")["teams"][0]["rows"]
    assert [row["sees"] for row in rows] == ["position and moves", "position only"]


@needs_program("stockfish")
@pytest.mark.usefixtures("short_games")
def test_members_that_always_agree_leave_nothing_to_learn(setup, tmp_path):
    twins = replace(setup, team=(setup.team[0], setup.team[0]))
    for _ in range(2):  # the second time, from the file
        with pytest.raises(EmptySelectionError, match="hardly ever disagree"):
            tabiya.learn_manager_rules(
                twins, tmp_path / "m.pl", games=2, openings=ENDINGS, disputes_file=tmp_path / "kept"
            )
    assert not (tmp_path / "m.pl").exists()


def test_rules_for_the_members_in_another_order_get_a_warning(setup, tmp_path):
    names, path = [network.name for network in setup.networks], tmp_path / "m.pl"
    path.write_text(rule_files.heading(names, position_only=True) + "prefer(_, first).")
    with warnings.catch_warnings(action="error", category=tabiya.errors.TabiyaWarning):
        manager_named(str(path), setup)
    with pytest.warns(tabiya.errors.TabiyaWarning, match=f"{names[0]} and {names[1]}, in that order"):
        manager_named(str(path), replace(setup, team=setup.team[::-1]))


def test_the_rules_are_not_written_over_the_disputes(setup, tmp_path):
    with pytest.raises(InputError, match="both the rules and the disputes"):
        tabiya.learn_manager_rules(setup, tmp_path / "m.pl", games=2, disputes_file=tmp_path / "m.pl")


def test_prolog_knows_the_measures_that_rules_use():
    listed = re.search(
        r"^measures\(\[(.*?)\]", (PROLOG_FILES / "vocabulary.pl").read_text("utf-8"), re.M | re.S
    )
    assert re.findall(r"\w+", listed[1]) == list(MEASURES)

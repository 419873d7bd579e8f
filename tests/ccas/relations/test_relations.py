import random
import re

import chess
import numpy as np
import pytest
from slow_relations import SlowPosition, slow_positions
from support import ROOT, games_in, write_games

import tabiya
from tabiya import Pattern, Positions, Selector
from tabiya.ccas.relations.attributes import relation_attribute, relations_of
from tabiya.ccas.relations.definitions import RELATIONS
from tabiya.concepts.items import Itemsets
from tabiya.datasets.filters import Plies

SUBJECTS = ["wN", "bP", "wB", "bR", "wAny", "bAny", "wK", "bK", "wQ", "bqN", "wdp", "bfp", "d5", "a3", "h8"]
SUBJECTS += ["white", "black", "move", "reply", "prev"]
EVERY = 11
# Castling both ways, en passant as the only reply, a recapture, a double check, and a smothered mate.
SHOWPIECES = """
1. e4 e6 2. e5 d5 3. exd6 Qxd6 4. d4 Nc6 5. Nc3 Bd7 6. Be3 O-O-O 7. Nf3 Nf6 8. Bd3 Be7 9. O-O Nxd4 10. Nxd4 *

1. e4 c6 2. d4 d5 3. Nc3 dxe4 4. Nxe4 Nd7 5. Qe2 Ngf6 6. Nd6# *

1. e4 c6 2. d4 d5 3. Nc3 dxe4 4. Nxe4 Nf6 5. Qd3 e5 6. dxe5 Qa5+ 7. Bd2 Qxe5 8. O-O-O Nxe4 9. Qd8+ Kxd8
10. Bg5+ Kc7 11. Bd8# *

[FEN "8/8/6pp/7k/5P1p/7K/6P1/8 w - - 0 1"]

1. g4+ hxg3 *
"""


@pytest.fixture(scope="module")
def games(random_games, sample_pgn, tmp_path_factory):
    chosen = [*random_games[::2], *sample_pgn[:10], *games_in(SHOWPIECES)]
    return chosen, tabiya.read_games(write_games(tmp_path_factory.mktemp("games") / "games.pgn", chosen))


@pytest.fixture(scope="module")
def both(games):
    """The same positions as Tabiya holds them and as python-chess does."""
    positions = games[1].positions()
    is_showpiece = positions.game >= len(games[0]) - 4
    slow = slow_positions(games[0][:-4], EVERY) + slow_positions(games[0][-4:])
    return positions[(positions.steps % EVERY == 0) | is_showpiece], slow


def random_patterns(slow, count):
    """Each holds somewhere: its values come from a real position."""
    rng = random.Random(0)
    for _ in range(count):
        position, texts = rng.choice(slow), []
        for subject in rng.sample(SUBJECTS, rng.randint(1, 2)):
            for values in position.meanings(subject)[-1:]:
                for name in rng.sample(sorted(values), min(len(values), rng.randint(1, 3))):
                    others = [
                        v for v in relation_attribute(f"{subject}.{name}").values if v not in values[name]
                    ]
                    listed = [rng.choice(sorted(values[name])), *rng.sample(others, min(len(others), 1))]
                    negated = len(listed) > 1 and rng.random() < 0.3
                    texts.append(
                        f"[{subject}.{name}!={listed[1]}]"
                        if negated
                        else f"[{subject}.{name}={'|'.join(listed)}]"
                    )
        if rng.random() < 0.3 or not texts:
            texts.append(f"[bK={position.attributes['bK']}]")
        yield Pattern.parse(" & ".join(texts))


@pytest.mark.parametrize("subject", SUBJECTS)
def test_every_value_of_every_relation_agrees_with_python_chess(both, subject):
    positions, slow = both
    for relation in relations_of(subject):
        attribute = relation_attribute(f"{subject}.{relation.name}")
        selectors = [Selector(attribute.name, (value,)) for value in attribute.values]
        found = Itemsets.each_alone(selectors).matches(positions).T
        for row, position in zip(found, slow, strict=True):
            expected = set().union(*(values.get(relation.name, ()) for values in position.meanings(subject)))
            assert {attribute.values[i] for i in np.flatnonzero(row)} == expected, (
                attribute.name,
                position.board,
            )


def test_the_games_show_every_label_of_every_relation(both):
    seen = {name: set() for name in RELATIONS}
    for position in both[1]:
        for values in (values for subject in SUBJECTS for values in position.meanings(subject)):
            for name, found in values.items():
                seen[name] |= found
    missing = {
        name: {label for label in relation.labels if label not in seen[name] and label[0] not in "wb"}
        for name, relation in RELATIONS.items()
        if not relation.measure
    }
    rare = {
        "king_distance",
        "knights",
        "bishops",
        "rooks",
        "queens",
        "pawns",
        "pieces",
        "islands",
        "blocked_by",
    }
    assert {name for name, labels in missing.items() if labels} <= rare | {"free"}


def test_selectors_about_some_piece_speak_of_the_same_one(both):
    positions, slow = both
    for pattern in random_patterns(slow, 150):
        expected = [position.holds(pattern) for position in slow]
        assert any(expected)
        assert pattern.evaluate(positions).tolist() == expected, pattern
        assert Pattern.parse(str(pattern).lower()) == pattern


@pytest.mark.parametrize("identity", ["diagram", "tracked"])
@pytest.mark.parametrize("plies", [Plies(), Plies(move="5-20")], ids=str)
def test_a_scan_along_games_finds_what_evaluation_finds(games, both, plies, identity):
    table = games[1].table()
    positions = Positions.of(table, plies, identity)
    for pattern in random_patterns(both[1], 80):
        assert (pattern.scan(table, plies, identity) == pattern.evaluate(positions)).all(), pattern


def test_a_mirrored_pattern_holds_in_the_mirrored_game(games, both):
    mirrored = []
    for position in both[1][::7]:
        board = position.board.root().mirror()
        for move in position.board.move_stack:
            board.push(chess.Move(move.from_square ^ 56, move.to_square ^ 56, move.promotion))
        mirrored.append(SlowPosition(board))
    for pattern in random_patterns(both[1], 60):
        assert pattern.evaluate(both[0][::7]).tolist() == [p.holds(pattern.mirrored()) for p in mirrored], (
            pattern
        )


def test_two_knights_with_one_target_each_are_no_fork():
    fork, two_knights = "4k3/q7/2N5/8/8/8/8/4K1N1 b - - 0 1", "4k3/q7/2N2N2/8/8/8/8/4K3 b - - 0 1"
    positions = Positions.from_fens([fork.replace("4k3", "3k4"), two_knights])
    assert Pattern.parse("[wN.attacks=bK] & [wN.attacks=bQ]").evaluate(positions).tolist() == [True, False]


def test_a_bare_fen_has_no_last_move():
    position = Positions.from_fens([chess.STARTING_FEN])
    texts = ["[move.takes=-]", "[prev.checks=yes|no]", "[move.takes!=bQ]"]
    assert [Pattern.parse(text).evaluate(position)[0] for text in texts] == [False, False, True]


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("wn.ATTACKS=bk & wn.attacks=bq & bk=g8", "[bK=g8] & [wN.attacks=bQ] & [wN.attacks=bK]"),
        ("[wN.attacks=bQ|bR] & [wN.attacks=bQ]", "[wN.attacks=bQ]"),
        ("[wN.attacks=bQ|bR] & [wN.attacks!=bQ] & [wN.attacks!=bP]", "[wN.attacks=bR] & [wN.attacks!=bP|bQ]"),
        ("[wN.on=d5|e5] & [wN.on=d5|c4]", "[wN.on=d5]"),
        ("[wR.file=half-open] & [wK.flights=3+]", "[wK.flights=3+] & [wR.file=half_open]"),
    ],
)
def test_a_pattern_has_one_printed_form(text, printed):
    assert str(Pattern.parse(text)) == printed


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("[wN.atacks=bQ]", 2, "Did you mean 'attacks'"),
        ("[wN.attacks=wQ]", 13, "'wQ' is not a value of wN.attacks"),
        ("[bK=g8] & [wN.takes=bQ]", 12, "as in move.takes"),
        ("[knight.on=d5]", 2, "unknown subject 'knight'"),
    ],
)
def test_a_mistake_is_shown_in_its_place(text, column, cause):
    with pytest.raises(tabiya.InputError, match=cause) as raised:
        Pattern.parse(text)
    assert raised.value.column == column


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        ("[wN.attacks=bK] & [wN.attacks=bQ]", "A white knight attacks the black queen and the black king."),
        ("[wN.on=d5] & [wN.outpost=yes]", "A white knight is on d5 and is on an outpost."),
        (
            "[bK.flights=1] & [white.rooks=2|3+]",
            "Black's king has one flight square; White has 2 or more rooks.",
        ),
        ("[move.piece=wB] & [move.takes!=-]", "A white bishop has just moved: it takes something."),
        (
            "[reply.piece=bN] & [move.from=a1|b1|c1|d1|e1|f1|g1|h1] & [move.checks=yes]",
            "Just before, a black knight moved; the move comes from rank 1 and gives check.",
        ),
        ("[wR.on=d1|d2|d3|d4|d5|d6|d7|d8]", "A white rook is on the d-file."),
        ("[bdp.guarded_by=-]", "Black's d-pawn is unguarded."),
    ],
)
def test_a_pattern_reads_as_a_sentence(text, sentence):
    assert Pattern.parse(text).describe() == sentence


def test_no_sentence_has_a_code_in_it(both):
    for pattern in random_patterns(both[1], 300):
        assert not re.search(r"\b[wb][qk]?[PNBRQK]\b|[_{}|]", pattern.describe()), pattern


def test_a_relation_is_drawn_with_arrows_from_the_piece_that_has_it():
    position = Positions.from_fens(["3k4/q7/2N5/8/8/8/8/1N2K3 b - - 0 1"])
    diagram = Pattern.parse("[wN.attacks=bK] & [wN.attacks=bQ]").illustrate(position)
    assert set(diagram.arrows) == {(chess.C6, chess.A7, "red"), (chess.C6, chess.D8, "red")}
    assert set(diagram.pieces) == {chess.C6, chess.A7, chess.D8}
    assert set(diagram.context) == {chess.B1, chess.E1}


def test_every_pattern_can_be_drawn_on_a_position_that_matches(both):
    positions, slow = both
    for pattern in random_patterns(slow, 150):
        row = int(pattern.evaluate(positions).argmax())
        diagram = pattern.illustrate(positions[row])
        if pattern.has_relations and not pattern.topics() & {"prev", "reply"}:
            assert diagram.pieces | diagram.context == slow[row].board.piece_map()
        assert diagram.svg().count('opacity=".8"') == len(diagram.arrows)


def test_the_manual_lists_every_relation():
    manual = (ROOT / "docs" / "relations.md").read_text("utf-8")
    assert [name for name in RELATIONS if f"`{name}`" not in manual] == []

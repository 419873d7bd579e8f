"""Which patterns are ideas, how they are said, and how they are drawn."""

import re

import chess
import pytest

import tabiya
from tabiya import Pattern
from tabiya.ccas import ideas
from tabiya.ccas.patterns import PatternSet
from tabiya.ccas.relevance import BUILT_IN

IDEAS = {
    "[wN.on=c3] & [b5.attacked_by=wN]": "A white knight on c3 controls b5",
    "[wqN=c3] & [b5.attacked_by=wN]": "A white knight on c3 controls b5",
    "[wP.on=d4] & [wP.isolated=yes] & [wP.blocked_by=bN]": (
        "A black knight on d5 blockades White's isolated pawn on d4"
    ),
    "[bP.backward=yes] & [bP.attacked_by=wR] & [bP.attacked_by=wQ]": (
        "White's queen and a rook attack Black's backward pawn"
    ),
    "[wP.on=d4] & [wP.attacked_by=bP]": "A black pawn attacks White's pawn on d4",
    "[wP.on=d4] & [wP.attacked_by=bN] & [wP.attacked_by=bQ]": (
        "Black's queen and a knight attack White's pawn on d4"
    ),
    "[wN.on=e5] & [wN.guarded_by=wP]": "A white knight on e5 is supported by a pawn",
    "[bP.on=b5]": "Black's pawn on b5",
    "[wR.on=c1] & [wR.file=half_open]": "A white rook on c1, on the half-open c-file",
    "[bN.on=d4] & [bN.outpost=yes]": "A black knight on an outpost on d4",
    "[bK=g8] & [bkB=g7] & [bgp=6]": "Black's king on g8, with the bishop on g7 and pawn on g6",
    "[wdp=5] & [wep=4] & [bdp=6]": "White's pawns on d5 and e4 against Black's pawn on d6",
    "[wN.threatens=bR] & [wN.threatens=bK]": "A white knight forks the king and a rook",
    "[move.piece=wB] & [move.on=h7] & [move.takes=bP]": "A white bishop takes a pawn on h7",
    "[wAny.piece=wN] & [wAny.pinned=yes]": "A white knight is pinned to its king",
}
OTHERS = {
    "[wN.on=c3] & [b5.attacked_by=bR]": "White's knight on c3; a black rook controls b5",
    "[wN.on=f3] & [b5.attacked_by=wN]": "White's knight on f3; a white knight controls b5",
    "[wR.on=b1] & [b5.attacked_by=wR]": "White's rook on b1; a white rook controls b5",
    "[wN.attacks=-] & [b5.attacked_by=wN]": (
        "A white knight controls b5; a white knight attacks no enemy piece"
    ),
    "[bB.pawns_on_shade=0-2]": "A black bishop has at most two of its own pawns on its colour",
    "[wK=g1] & [wap=4]": "White's king on g1, with the pawn on a4",
    "[bK=g8] & [bep=0]": "Black's king on g8; Black's e-pawn is gone",
    "[white.bishops=2]": "White has two bishops",
    "[wN.attacks=bP]": "A white knight attacks a pawn",
    "[wN.on=f3] & [wN.guarded_by=wK]": "A white knight on f3 is supported by the king",
    "[bN.on=d7] & [bN.attacks=wP]": "A black knight on d7 attacks a pawn",
    "[bP.on=a6] & [bP.attacked_by=wB]": "A white bishop attacks Black's pawn on a6",
    "[bN.on=f6] & [bN.guarded_by=bP]": "A black knight on f6 is supported by a pawn",
    "[wP.on=a3]": "White's pawn on a3",
    "[wN.on=g1]": "White's knight on g1",
}


@pytest.mark.parametrize(("text", "caption"), (IDEAS | OTHERS).items())
def test_a_pattern_is_said_as_a_player_would_and_is_an_idea_only_if_its_parts_belong_together(text, caption):
    assert Pattern(text).caption() == caption
    assert ideas.are_ideas(PatternSet.of([Pattern(text)]))[0] == (text in IDEAS)


@pytest.mark.parametrize("name", BUILT_IN)
def test_no_built_in_list_gives_a_code_or_one_caption_for_two_patterns(sample, name):
    found = tabiya.mine(sample[:80], name, min_support=0.04, max_length=3)
    captions = [pattern.caption() for pattern in found.patterns]
    # A player does not say which of two knights or rooks it is.
    facts = {frozenset(re.sub("[kq](?=[NR]=[a-h])", "", str(each)).split(" & ")) for each in found.patterns}
    assert len(set(captions)) == len(facts) > 100
    for text in [*captions, *(listed.title for listed in found.lists)]:
        assert not re.search(r"[=_\[.{]|\b[wb][kq]?[PNBRQK]\b|\b[kq][NBR]\b|  |,$", text), text


def test_a_blockader_and_a_moved_piece_are_placed():
    blockade = Pattern("[wP.on=d4] & [wP.blocked_by=bN]").placings()
    assert chess.BaseBoard("8/8/8/3n4/3P4/8/8/8").piece_map() == blockade
    assert Pattern("[move.piece=bN] & [move.on=f6]").placings() == {chess.F6: chess.Piece.from_symbol("n")}
    assert not Pattern("[wN.on!=c3]").placings()


def test_the_same_piece_on_the_same_square_is_one_card_and_a_blockade_is_not_a_siege():
    weak = "[wP.on=d4] & [wP.isolated=yes]"
    texts = [
        f"{weak} & [wP.blocked_by=bN]",
        "[bN.on=d5] & [bN.outpost=yes]",
        weak,
        f"{weak} & [wP.attacked_by=bR]",
    ]
    assert ideas.Repeats(PatternSet.of(map(Pattern, texts)))(0).tolist() == [True, True, True, False]


def test_patterns_share_a_theme_if_they_are_about_one_pawn_or_one_tactic():
    texts = [
        "[wP.on=d4] & [wP.passed=yes]",
        "[wP.on=d4] & [wP.isolated=yes]",
        "[wP.on=b2] & [wP.isolated=yes]",
    ]
    texts += ["[wB.xrays=bQ]", "[bB.on=b7] & [bB.xrays=wK]", "[wN.on=d4]"]
    passed, isolated, other, white, black, knight = ideas.themes(PatternSet.of(map(Pattern, texts)))
    assert (passed, white, knight) == (isolated, black, 0) and len({passed, other, white, knight}) == 4


def test_a_rooks_file_is_never_drawn_blocked_by_its_own_piece():
    blocked, clear = (
        tabiya.Positions.from_fens([f"7k/2p5/8/8/{rank}/8/P7/2R3K1 w - - 0 1"]) for rank in ("2B5", "4B3")
    )
    rook = Pattern("[wR.on=c1] & [wR.file=half_open]")
    assert chess.E4 in rook.illustrate_among([blocked, clear]).context
    assert set(rook.illustrate(blocked).context) == {chess.A2, chess.C7}


def test_only_a_pawn_that_is_really_threatened_gets_an_arrow():
    position = tabiya.Positions.from_fens(["6k1/1p6/2p3p1/4N3/8/8/8/6K1 w - - 0 1"])
    assert [arrow.head for arrow in Pattern("[wN.threatens=bP]").illustrate(position).arrows] == [chess.G6]

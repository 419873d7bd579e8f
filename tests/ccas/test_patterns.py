import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import FIANCHETTO, ODD_FENS, boards_of, slow_attributes, slow_holds

import tabiya
from tabiya import Pattern, Positions, Selector
from tabiya.datasets.attributes import ATTRIBUTES, SQUARES, domain


@st.composite
def patterns(draw):
    names = draw(st.lists(st.sampled_from(ATTRIBUTES + SQUARES), min_size=1, max_size=3, unique=True))
    values = [draw(st.sets(st.sampled_from(domain(name)), min_size=1, max_size=12)) for name in names]
    return Pattern(
        Selector.of(name, own, negated=draw(st.booleans())) for name, own in zip(names, values, strict=True)
    )


@pytest.fixture(scope="module")
def boards(random_games):
    boards = [board for game in random_games[40:] for board in list(boards_of(game))[::15]]
    return (
        Positions.from_fens(boards),
        Positions.from_fens(b.mirror() for b in boards),
        list(map(slow_attributes, boards)),
    )


@given(pattern=patterns())
def test_a_pattern_matches_what_its_text_says_and_mirrors_with_the_board(boards, pattern):
    positions, mirrored, rows = boards
    assert Pattern.parse(str(pattern)) == pattern
    assert pattern.evaluate(positions).tolist() == [slow_holds(pattern, row) for row in rows]
    assert (pattern.mirrored().evaluate(mirrored) == pattern.evaluate(positions)).all()
    assert pattern.name and pattern.describe().endswith(".")


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("[BHP = 7]&[bk=G8] & [bgp=6]&[bfp=7]  &[bkb=g7]", FIANCHETTO),
        ("[c4=wn] & [wK ≠ h1 | g1]", "[wK!=g1|h1] & [c4=wN]"),
        ("[bQ=(--)] & [wcp=4+3] & [wep=(--)]", "[wcp=3+4] & [wep=0] & [bQ=-]"),
        ("[wX=qe8+nb1]", "[wX=Nb1+Qe8]"),
        ("[wK=g1|h1] & [wK!=h1]", "[wK=g1]"),
    ],
)
def test_loose_input_has_one_printed_form(text, printed):
    assert str(Pattern.parse(text)) == printed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[bK=g8] & [bkb7=g7]", r"Did you mean 'bkB'\?\n.*\n {13}\^{4}$"),
        ("[wK=g9]", "a square such as g1"),
        ("[wep=1]", "a rank from 2 to 7"),
        ("[wK=g1] [bK=g8]", "expected &"),
        ("[wK=g1] & [wK=h1]", "cannot both hold"),
        ("", "expected a selector"),
    ],
)
def test_a_wrong_pattern_is_marked_where_it_goes_wrong(text, message):
    with pytest.raises(tabiya.InputError, match=message):
        Pattern.parse(text)


def test_extra_pieces_can_be_selected():
    assert Pattern.parse("[wX=Qb8+Nc1]").evaluate(Positions.from_fens(ODD_FENS[:3])).tolist() == [
        False,
        True,
        False,
    ]


def test_a_pattern_is_a_concept_with_words_and_a_fixed_id():
    pattern = Pattern.parse(FIANCHETTO + " & [bep=0]")
    assert isinstance(pattern, tabiya.Concept)
    assert pattern.name == "Black Kg8 Bg7 f7 g6 h7, no e-pawn"
    assert "Black's e-pawn is gone" in pattern.describe()
    assert 'href="#gone"' in pattern._repr_svg_()
    assert Pattern.parse("[wdp=5] & [wep=4] & [bdp=6]").id == "p19c3928b20e1"  # stored files rely on it

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tabiya
from tabiya.ccas.combinations.combination import Combination
from tabiya.ccas.combinations.notation import PHRASES, PLACES

FORK = "1. N checks, N threatens q; 1... k moves; 2. N takes q; wins"


def test_it_is_written_as_it_is_read():
    for text in (
        FORK,
        "Black: given x guards y; 1. R takes x, R is on c3|h8; 1... any move",
        "1. P promotes",
    ):
        combination = Combination.parse(text)
        assert str(combination) == text
        assert Combination.from_json(combination.to_json()) == combination


def test_spaces_numbers_and_the_order_of_facts_do_not_matter():
    loose = "  N threatens q ,N checks;1… k  moves ; N takes q;wins."
    assert Combination.parse(loose).id == Combination.parse(FORK).id != Combination.parse(FORK[:-6]).id


def test_a_square_of_blacks_is_mirrored_for_white():
    assert str(Combination.parse("Black: 1. R is on c3").mirrored()) == "White: 1. R is on c6"


@st.composite
def texts(draw):
    phrases = [phrase for pair in PHRASES.values() for phrase in pair] + [f"is {place}" for place in PLACES]
    roles = st.sampled_from(["X", "N", "B2", "x", "k", "p"])
    fact = st.builds(lambda a, phrase, b: f"{a} {phrase.format(b)}", roles, st.sampled_from(phrases), roles)
    steps = draw(st.lists(st.lists(fact, min_size=1, max_size=2).map(", ".join), min_size=1, max_size=3))
    return (
        draw(st.sampled_from(["", "White: ", "black: "]))
        + "; ".join(steps)
        + draw(st.sampled_from(["", "; wins"]))
    )


@given(texts() | st.text("Xxk1.;, given takes moves", max_size=30))
def test_any_text_is_refused_or_makes_the_round_trip(text):
    try:
        combination = Combination.parse(text)
    except tabiya.InputError:
        return
    assert Combination.parse(str(combination)) == combination
    assert combination.describe().endswith(".")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must begin with a role"),
        ("wins", "1 to 7 half-moves"),
        ("1. knight takes q", "must begin with a role"),
        ("1. N atacks q", "Did you mean 'N attacks q'"),
        ("1. N moves; 2. N takes q", r"'1\.\.\.' comes next"),
        ("1. n moves", "wrong side"),
        ("1. N takes Q", "can never be so"),
        ("1. N is on i9", "no known fact"),
        ("1. any move", "1 to 10 roles"),
        ("1. N moves" + "; any move" * 7, "1 to 7 half-moves"),
        ("1. " + ", ".join(f"{a}{n} is safe" for a in "XY" for n in range(2, 8)), "this has 12"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(tabiya.InputError, match=message):
        Combination.parse(text)


def test_a_special_case_implies_its_general_form():
    general, special = (
        Combination.parse("1. X threatens x; 1... any move; 2. X takes x"),
        Combination.parse(FORK),
    )
    assert special.implies(general) and not general.implies(special)
    assert not special.implies(Combination.parse("1. X threatens x; 1... any move; 2. Y takes x"))


def test_its_text_is_taken_wherever_a_patterns_is():
    texts = [FORK, "Black: R takes n", "given x guards y; 1. X takes x", "[bK=g8]"]
    assert [each.to_json()["kind"] for each in tabiya.ConceptSet(texts)] == [*["combination"] * 3, "pattern"]


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("1. N checks and N threatens q", "comma between two facts"),
        ("1. N checks 1... k moves 2. N takes q", "semicolon between two half-moves"),
        ("1. Q mates", "Q checks, k is mated"),
        ("1. N forks k and q", "N threatens x, N threatens y"),
        ("1. B is on h9", "a1 to h8"),
        ("1. n checks; 1... k moves", "not in check"),
        ("1. K is mated", "not in check"),
        ("1. N takes k", "a king is never taken"),
        ("1. N moves, B moves", "makes that move"),
        ("1. N takes q; 1... q moves", "q has been taken"),
    ],
)
def test_a_players_slip_gets_its_remedy(text, remedy):
    with pytest.raises(tabiya.InputError, match=remedy):
        Combination.parse(text)


@pytest.mark.parametrize("text", ["1. N captures q; Wins", "1. N takes q, wins."])
def test_plain_variants_of_the_words_are_read(text):
    assert str(Combination.parse(text)) == "1. N takes q; wins"

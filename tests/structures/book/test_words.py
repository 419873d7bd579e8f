"""What the book says of a chapter, and what it leaves unsaid."""

from dataclasses import replace

import pytest

from tabiya.stats import t_estimate
from tabiya.structures.book import words
from tabiya.structures.book.study import AnnotatedGame
from tabiya.structures.chapter_parts import Share, SideScore


@pytest.mark.parametrize(
    ("excess", "q_value", "is_told"), [(0.01, 0, False), (0.1, 0.2, False), (-0.03, 0, True)]
)
def test_a_score_is_told_only_if_it_is_significant_and_large_enough_to_matter(excess, q_value, is_told):
    score = SideScore(
        games=5000,
        score=0.55 + excess,
        expected=0.55,
        excess=t_estimate(excess, 0.001, 4999),
        p_value=q_value,
        q_value=q_value,
    )
    assert bool(words.clear_score("White", score)) == is_told


@pytest.mark.parametrize(
    ("opening", "share", "source", "is_borrowed"),
    [
        ("Modern Benoni", 0.9, "90% from the Modern Benoni", False),
        ("King's Indian", 0.6, "60% from the King's Indian", True),
        ("Modern Benoni", 0.06, "from many openings", True),
    ],
)
def test_a_chapter_does_not_overstate_its_opening(book, opening, share, source, is_borrowed):
    chapter = replace(book[0], openings=(Share(opening, 1, share),))
    assert (words.source(chapter), words.has_borrowed_name(chapter)) == (source, is_borrowed)


def test_a_variant_is_not_described_in_the_words_of_its_name(book):
    variant = replace(book[0].variants[0], difference="White has a pawn on e4. Black has a pawn on d7.")
    assert words.difference(replace(variant, name="With a white pawn on e4")) == variant.difference
    assert not words.difference(replace(variant, name="With a white pawn on e4 and a black pawn on d7"))


def test_a_reversed_model_game_gives_the_aims_in_its_own_colours(book):
    plans = [
        replace(plan, aims=("prepares c4-c5", "restrains ...b5"), model_game=1) for plan in book[0].plans
    ]
    chapter = replace(book[0], plans=tuple(plans))
    notes = " ".join(AnnotatedGame(chapter.model_games[1], chapter).notes().values())
    assert "The plan usually prepares ...c5-c4 and restrains b4." in notes

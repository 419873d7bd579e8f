"""Beam search, against trying every conjunction."""

from itertools import combinations, permutations

import numpy as np
import pytest

from tabiya.concepts.beam import ExtensionScores, beam_search

ITEMS, LONGEST = 7, 3


def random_scores(seed, ordered=False):
    rng, arrange = np.random.default_rng(seed), permutations if ordered else combinations
    return {
        members: rng.normal() for length in range(1, LONGEST + 1) for members in arrange(range(ITEMS), length)
    }


def looked_up(table, beam, ordered=False):
    """A repeated item scores highest, so the search itself must pass it over."""
    arrange = tuple if ordered else lambda members: tuple(sorted(members))
    return np.array([[table.get(arrange((*row, item)), 99.0) for item in range(ITEMS)] for row in beam])


def scorer(table, ordered=False):
    return lambda beam: ExtensionScores(looked_up(table, beam, ordered))


@pytest.mark.parametrize("ordered", [False, True])
def test_a_wide_beam_finds_what_exhaustive_search_finds(ordered):
    for seed in range(20):
        table = random_scores(seed, ordered)
        best = beam_search(scorer(table, ordered), max_length=LONGEST, width=50, ordered=ordered)
        assert best == max(table.items(), key=lambda pair: pair[1])


@pytest.mark.parametrize("widths", [(1, 1), (3, 2), (4, 4)])
def test_a_narrow_beam_extends_the_best_distinct_conjunctions(widths):
    for seed in range(20):
        table, beam, seen = random_scores(seed), [()], set()
        for width in (*widths, 0):
            longer = {tuple(sorted((*row, item))) for row in beam for item in range(ITEMS) if item not in row}
            seen |= longer
            beam = sorted(longer, key=table.get)[::-1][:width]
        assert beam_search(scorer(table), max_length=LONGEST, width=widths).members == max(
            seen, key=table.get
        )


def test_true_bounds_save_work_and_lose_nothing():
    extended = []
    for seed in range(20):
        table = random_scores(seed)
        bounds = {some: max(table[more] for more in table if set(some) <= set(more)) for some in table}

        def score(beam, table=table, bounds=bounds):
            extended.extend(beam)
            return ExtensionScores(looked_up(table, beam), bounds=looked_up(bounds, beam))

        assert beam_search(score, max_length=LONGEST, width=50).score == max(table.values())
    assert len(extended) < 20 * (1 + 7 + 21) / 2


def test_a_seed_or_a_second_ranking_reaches_what_greed_misses():
    table = dict.fromkeys(random_scores(0), 0.0) | {(0,): 1.0, (5, 6): 2.0}
    assert beam_search(scorer(table), max_length=2, width=1).members == (0,)
    assert beam_search(scorer(table), max_length=2, width=1, seeds=[(6,)]).members == (5, 6)

    def ranked(beam):
        scores = looked_up(table, beam)
        return ExtensionScores(scores, rankings=[scores, np.arange(ITEMS) + 0 * scores])

    assert beam_search(ranked, max_length=2, width=1).members == (5, 6)


def test_of_equal_signatures_only_the_first_goes_on():
    beams = []

    def score(beam):
        beams.append(beam)
        return ExtensionScores(np.zeros((len(beam), 4)), signatures=np.tile([8, 8, 9, 9], (len(beam), 1)))

    beam_search(score, max_length=2, width=2)
    assert beams == [[()], [(0,), (2,)]]


def test_ties_go_to_the_shorter_and_earlier_unless_a_key_decides():
    def level(tie_break):
        return lambda beam: ExtensionScores(np.ones((len(beam), ITEMS)), tie_break=tie_break)

    assert beam_search(level(None), max_length=3, width=2).members == (0,)
    assert beam_search(level(lambda row, item: item % 5), max_length=3, width=2).members == (4,)
    assert beam_search(level(None), max_length=3, width=2, floor=1) is None

from collections import Counter
from itertools import combinations

import chess
import numpy as np
import pandas as pd
import pytest
from mlxtend.frequent_patterns import fpgrowth
from support import FIANCHETTO, slow_holds

import tabiya
from tabiya import RelevanceLists
from tabiya.ccas.mining import rows as mining_rows
from tabiya.concepts.items import min_count


def counts(concepts):
    return {
        frozenset(map(str, p.selectors)): int(n)
        for p, n in zip(concepts.patterns, concepts.counts, strict=True)
    }


def by_fpgrowth(rows, names, support, max_len=None):
    table = pd.get_dummies(
        pd.DataFrame([{name: f"[{name}={row[name]}]" for name in names} for row in rows]), "", ""
    )
    found = fpgrowth(table, support - 1e-9, use_colnames=True, max_len=max_len)
    return {items: round(share * len(rows)) for share, items in found.itertuples(index=False)}


def keyed(rows, one, support):
    found = by_fpgrowth(rows, one.members, support)
    return {items: n for items, n in found.items() if any(item.startswith(f"[{one.key}=") for item in items)}


@pytest.mark.parametrize("keep", ["all", "closed", "maximal"])
def test_permutation_mining_finds_what_fpgrowth_finds(sample, sample_rows, paper, keep):
    lists, expected = RelevanceLists([*paper, ("c4", ["d5", "wqN", "wX"])]), {}
    for one in lists:
        own = keyed(sample_rows, one, 0.04)
        for items, n in own.items():
            larger = [m for other, m in own.items() if other > items]
            if keep == "all" or (n not in larger if keep == "closed" else not larger):
                expected[items] = n
    concepts = tabiya.mine(sample, lists, min_support=0.04, keep=keep)
    assert counts(concepts) == expected and len(concepts) == len(expected)
    if keep == "maximal":
        assert counts(tabiya.mine(sample, lists, min_support=0.04).most_specific()) == expected


def test_backtracking_never_skips_an_attribute(sample, sample_rows, paper):
    expected = {}
    for one in paper:
        for length in range(1, len(one.members) + 1):
            tally = Counter(
                frozenset(f"[{name}={row[name]}]" for name in one.members[:length]) for row in sample_rows
            )
            expected |= {items: n for items, n in tally.items() if n >= 20}
    assert counts(tabiya.mine(sample, paper, algorithm="backtracking")) == expected


def test_mining_without_lists_finds_what_fpgrowth_finds(sample, sample_rows):
    assert counts(tabiya.mine(sample, None, min_support=0.2)) == by_fpgrowth(
        sample_rows, tabiya.ATTRIBUTES, 0.2, 3
    )


def test_widened_selectors_are_counted_rightly(sample, sample_rows):
    concepts = tabiya.mine(
        sample, RelevanceLists([("wK", ["wkR", "whp"])]), min_support=0.2, widen=["or", "not"]
    )
    assert "[wK=g1|h1]" in concepts and "[wK!=g1]" in concepts
    assert all(one.count == sum(slow_holds(one.pattern, row) for row in sample_rows) for one in concepts)


def test_support_is_exact_decimal_arithmetic():
    assert [min_count(0.07, 100), min_count("0.071", 100), min_count(0.1, 30), min_count(0, 5)] == [
        7,
        8,
        3,
        1,
    ]
    with pytest.raises(tabiya.InputError, match="from 0 to 1"):
        min_count(5, 100)


def test_nilpatterns_are_the_frequent_values_commonest_first(sample, sample_rows):
    found = tabiya.nilpatterns(sample, min_support=0.1, squares=True)
    for name, values in found.items():
        assert dict(values) == {v: n for v, n in Counter(row[name] for row in sample_rows).items() if n >= 40}
        assert values == sorted(values, key=lambda item: -item[1])
    assert "nilpattern(bK,[g8" in found.to_prolog() and "nilpattern(wX,['-'])." in found.to_prolog()


def test_a_concepts_figures_are_those_of_its_games(concepts, sample_pgn, sample_rows):
    concept = concepts.get("[bK=g8] & [bkB=g7] & [bgp=6]")
    games = [
        game for game, row in zip(sample_pgn, sample_rows, strict=True) if slow_holds(concept.pattern, row)
    ]
    scores = [{"1-0": 1, "0-1": 0, "1/2-1/2": 0.5}[game.headers["Result"]] for game in games]
    shares = [np.mean([slow_holds(one, row) for row in sample_rows]) for one in concept.pattern.selectors]
    assert (concept.count, concept.games) == (len(games), len(games))
    assert (concept.score, concept.lift) == pytest.approx(
        (np.mean(scores), len(games) / 400 / np.prod(shares))
    )
    played = Counter(list(game.mainline_moves())[42].uci() for game in games)
    assert concept.next_moves[0].results.total == played[concept.next_moves[0].uci] == max(played.values())
    assert all(concept.evaluate(tabiya.Positions.from_fens([example.fen]))[0] for example in concept.examples)


def test_a_game_counts_once_however_long_a_pattern_lasts(random_file, random_games):
    concept = tabiya.mine(tabiya.read_games(random_file), RelevanceLists([("wX", [])]), move="0-3")[0]
    gaps = np.array([int(game.headers["WhiteElo"]) - int(game.headers["BlackElo"]) for game in random_games])
    assert (concept.count, concept.games) == (240, 60)
    assert concept.evidence.expected_score == pytest.approx(
        np.mean(1 / (1 + 10 ** (-(gaps + concept.evidence.first_move_elo) / 400))), abs=1e-5
    )


def test_held_cut_and_streamed_positions_give_one_result(paper, monkeypatch):
    def mined(**options):
        return tabiya.ConceptSet.to_json(
            tabiya.mine(tabiya.sample_games(), paper, move="20-21", min_support=0.2, **options)
        )

    held = mined(workers=1)
    monkeypatch.setattr(mining_rows, "SMALLEST_BLOCK", 100)
    assert mined(workers=3) == held
    monkeypatch.setattr(mining_rows, "IN_MEMORY_POSITIONS", 0)
    assert mined() == held
    monkeypatch.setattr(mining_rows, "SPOOLED_BYTES", 0)
    assert mined() == held


def test_a_run_past_its_budget_stops_and_says_what_to_raise(sample):
    with pytest.raises(tabiya.LimitError, match=r"budget of 100,000.*`min_support`"):
        tabiya.mine(sample, None, min_support=0.001, max_length=32)


def test_compact_keeps_what_goes_together_and_nothing_that_is_chance():
    rng, boards = np.random.default_rng(0), []
    for castled, *pawns in rng.random((800, 4)) < 0.5:
        board = chess.Board("4k3/8/8/8/8/8/8/" + ("5RK1" if castled else "4K2R") + " w - - 0 1")
        for file, advanced in enumerate(pawns):
            board.set_piece_at(8 + file + 8 * int(advanced), chess.Piece.from_symbol("P"))
        boards.append(board)
    lists = RelevanceLists([("wK", ["wkR", "wap", "wbp"]), ("wap", ["wbp", "wcp"])])
    found = tabiya.mine(tabiya.Positions.from_fens(boards), lists, keep="compact")
    assert set(map(str, found.patterns)) <= {"[wK=g1] & [wkR=f1]", "[wK=e1] & [wkR=h1]"}
    assert found.provenance["description_bits"]["before"] - found.provenance["description_bits"][
        "after"
    ] == pytest.approx(1, abs=0.1)


def test_the_ranking_has_no_near_duplicates(concepts, sample):
    for a, b in combinations(concepts.top(10), 2):
        first, second = a.evaluate(sample), b.evaluate(sample)
        assert (first & second).sum() <= 0.6 * (first | second).sum()


def test_the_benoni_games_show_the_kings_fianchetto(benoni, paper):
    concepts = tabiya.mine(benoni, paper)
    assert FIANCHETTO in concepts
    assert (len(concepts), sum(any(s.says_absent for s in p.selectors) for p in concepts.patterns)) == (
        759,
        486,
    )


def test_games_give_move_21_and_a_name_gives_its_lists(concepts, sample):
    games, patterns = tabiya.sample_games(), ["[bK=g8]", "[wK=g1]"]
    with pytest.warns(tabiya.TabiyaWarning, match="move 21"):
        assert counts(tabiya.mine(games, "paper", min_support=0.15)) == counts(concepts)
        assert list(tabiya.combine(games, patterns)) == list(tabiya.combine(sample, patterns))

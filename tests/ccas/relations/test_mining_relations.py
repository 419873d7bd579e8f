from itertools import combinations

import chess
import pytest
from slow_relations import SlowPosition
from support import DATA, needs_data

import tabiya
from tabiya import Pattern, RelevanceLists

KNIGHTS = "rel(wN, [wN.on, wN.attacks, wN.guarded_by, wN.outpost])."
MIXED = """
rel(bK, [wN.attacks, bP.attacked_by, wN.on, move.piece]).
rel(move, [move.takes, move.trade, wdp.guarded_by]).
"""


@pytest.fixture(scope="module")
def slow(sample):
    return [SlowPosition(sample.board(row, history=True)) for row in range(len(sample))]


def mined(source, text, **options):
    return tabiya.mine(source, RelevanceLists.parse(text), **{"min_support": 0.03} | options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"algorithm": "backtracking"},
        {"keep": "closed"},
        {"keep": "maximal"},
        {"keep": "compact"},
        {"widen": ["or", "not"], "max_length": 2, "min_support": 0.1},
    ],
    ids=str,
)
def test_every_count_is_python_chesss(sample, slow, options):
    concepts = mined(sample, f"{KNIGHTS}\n{MIXED}", **options)
    assert len(set(concepts.patterns)) == len(concepts) > 3
    for concept in concepts[:: max(len(concepts) // 50, 1)]:
        count = sum(position.holds(concept.pattern) for position in slow)
        assert (concept.count, concept.games) == (count, count), concept.pattern


def test_nothing_frequent_is_missed_but_what_the_rules_of_chess_give(sample, slow):
    counts = {}
    for position in slow:
        patterns = set()
        for knight in position.meanings("wN"):
            texts = [
                f"[wN.{name}={value}]"
                for name in ("on", "attacks", "guarded_by")
                for value in knight[name]
                if name == "on" or value not in chess.SQUARE_NAMES
            ]
            patterns.update(
                frozenset(some) for length in range(1, len(texts) + 1) for some in combinations(texts, length)
            )
        for texts in patterns:
            counts[texts] = counts.get(texts, 0) + 1
    expected = {Pattern.parse(" & ".join(texts)): count for texts, count in counts.items() if count >= 12}
    found = mined(sample, "rel(wN, [wN.on, wN.attacks, wN.guarded_by]).")
    assert {concept.pattern: concept.count for concept in found} == expected


def test_patterns_that_the_rules_of_chess_give_are_dropped(sample):
    lists = "rel(wN, [wN.attacks, wN.outpost, wN.guarded_by]). rel(bK, [bK.pinned, wB.on, wB.shade])."
    concepts = mined(sample, lists, min_support=0.005, max_length=3)
    for kept, truism in [
        ("[wN.outpost=yes]", "[wN.outpost=yes] & [wN.guarded_by=wP]"),
        ("[bK=g8]", "[bK=g8] & [bK.pinned=no]"),
        ("[bK=g8] & [wB.on=e2]", "[bK=g8] & [wB.on=e2] & [wB.shade=light]"),
    ]:
        assert Pattern.parse(truism).evaluate(sample).sum() == concepts.get(kept).count
        assert truism not in concepts
    assert "[wN.outpost=yes] & [wN.attacks=bP]" in concepts


def test_a_fact_of_these_games_alone_is_kept(sample):
    positions = sample[Pattern.parse("[wN.on=c3] & [wN.guarded_by=wP] & [wbp=2]").evaluate(sample)]
    assert mined(positions, KNIGHTS).get("[wN.on=c3] & [wN.guarded_by=wP]").count == len(positions)


def test_closed_and_maximal_patterns_follow_from_all_of_them(sample):
    everything = {concept.pattern: concept.count for concept in mined(sample, KNIGHTS)}
    longer = {p: [q for q in everything if q != p and q.implies(p)] for p in everything}
    closed = {p for p in everything if all(everything[q] < everything[p] for q in longer[p])}
    assert set(mined(sample, KNIGHTS, keep="closed").patterns) == closed
    assert set(mined(sample, KNIGHTS, keep="maximal").patterns) == {p for p in everything if not longer[p]}


@pytest.mark.parametrize("scheduler", ["processes", "local"])
def test_workers_give_the_same_concepts(sample, scheduler):
    streamed = mined(tabiya.sample_games(), MIXED, move=21, scheduler=scheduler, workers=1)
    assert streamed.to_json()["concepts"] == mined(sample, MIXED).to_json()["concepts"]


def test_relations_set_games_apart(sample):
    has_it = Pattern.parse("[wN.on=c4] & [wN.attacks=bP]").evaluate(sample)
    found = tabiya.mine(sample[has_it], RelevanceLists.parse(KNIGHTS), against=sample[~has_it])
    assert Pattern.parse("[wN.on=c4] & [wN.attacks=bP]") == found[0].pattern
    assert (found[0].contrast.share, found[0].contrast.other_share) == (1, 0)


def test_a_list_is_checked_and_printed(cli, tmp_path):
    (tmp_path / "a.pl").write_text(
        "rel(WN, [wn.ON, wN.attacks]).rel(move,[move.takes]).\nrel(wN,[bK]).\nrel(bK,[bK.flight])."
    )
    found = cli("lists", "check", "a.pl", "--json", status=1)
    assert found["lists"] == 2
    assert [(error["line"], error["column"]) for error in found["errors"]] == [(2, 5), (3, 9)]
    assert "Did you mean 'flights'" in found["errors"][1]["message"]
    assert {row["name"] for row in cli("lists", "relations", "--json")["relations"]} == set(tabiya.RELATIONS)


def test_the_shipped_lists_treat_both_colours_alike(sample):
    for name in ("strategy", "tactics"):
        lists = tabiya.read_lists(name)
        members = {attribute for listed in lists for attribute in listed.mined_attributes if "." in attribute}
        selectors = [tabiya.Selector(attribute, ()) for attribute in members]
        assert {selector.relation.mirrored().name for selector in selectors} == members
        assert len(tabiya.mine(sample, lists, min_support=0.02)) > 50


@needs_data
def test_the_strategy_lists_find_the_sveshnikovs_outpost_and_the_carlsbads_rook():
    def top(eco):
        games = tabiya.read_games(sorted(DATA.glob("games/masters-0[1-3]*")), eco=eco)
        return list(tabiya.mine(games, tabiya.read_lists("strategy")).top().patterns)

    assert any(pattern.implies(Pattern.parse("[wN.on=d5] & [wN.outpost=yes]")) for pattern in top("B33"))
    assert any(pattern.implies(Pattern.parse("[wR.file=half_open|open]")) for pattern in top("D35-D36"))

import networkx as nx
import pandas as pd
import pytest
from support import random_game, write_games

import tabiya
from tabiya.concepts.measured import Naming


@pytest.fixture
def concepts(concepts):
    """More than the report shows at first, and few enough to draw quickly."""
    return concepts[:60]


def test_the_table_has_a_row_for_each_concept(concepts, tmp_path):
    concepts.save(tmp_path / "c.csv")
    assert pd.read_csv(tmp_path / "c.csv")[["pattern", "count"]].values.tolist() == [
        [str(c.pattern), c.count] for c in concepts
    ]


@pytest.mark.parametrize("count", [0, 1, 2])
def test_a_run_with_few_concepts_or_none_can_be_exported(concepts, tmp_path, count):
    few = concepts[:count]
    for name in ("c.json", "c.csv", "c.html"):
        few.save(tmp_path / name)
    tabiya.write_graph(tabiya.read_concepts(tmp_path / "c.json").graph(), tmp_path / "c.gexf")
    assert len(nx.read_gexf(tmp_path / "c.gexf")) == count


def test_the_report_sorts_filters_and_shows_games(concepts, page, tmp_path):
    concepts.save(tmp_path / "r.html")
    page.goto((tmp_path / "r.html").as_uri())
    shown = page.locator(".card:visible")
    assert shown.locator("> code").all_text_contents() == [str(concept.pattern) for concept in concepts.top()]
    page.fill("#search", "bkB=g7 bep=0")
    page.select_option("#sort", "lift")
    expected = [c for c in concepts if "[bkB=g7]" in str(c.pattern) and "[bep=0]" in str(c.pattern)]
    assert shown.count() == len(expected) == shown.locator("svg:has(use[href='#gone'])").count()
    assert shown.first.locator("> code").inner_text() == str(max(expected, key=lambda c: c.lift).pattern)
    shown.first.locator("summary").click()
    shown.first.locator(".games button").first.click()
    assert page.locator("dialog[open] use[href='#black-bishop']").count() >= 1


def test_names_in_games_stay_text_in_the_report(page, tmp_path):
    game, name = random_game(1), "</script><img src=x onerror=alert(1)>"
    game.headers["White"] = name
    games = tabiya.read_games(write_games(tmp_path / "<b>.pgn", [game]))
    tabiya.mine(games, tabiya.RelevanceLists([("wK", [])])).save(tmp_path / "r.html")
    page.goto((tmp_path / "r.html").as_uri())
    page.click(".card summary")
    assert name in page.inner_text(".games button") and "<b>.pgn" in page.inner_text("h1")
    assert page.locator("img").count() == 0


def test_the_report_searches_and_sorts_every_card_and_is_the_same_after_back(concepts, page, tmp_path):
    first = concepts[0]
    named = concepts.named([Naming("king's own", ("king's own",), ()), *[None] * (len(concepts) - 1)])
    named.save(tmp_path / "r.html")
    (tmp_path / "other.html").write_text("elsewhere")
    page.goto((tmp_path / "r.html").as_uri())
    shown = page.locator(".card:visible > code")
    page.select_option("#sort", "support")
    assert shown.count() == len(concepts) > 24 and shown.first.inner_text() == str(first.pattern)
    page.fill("#search", "King’s own")
    assert shown.all_inner_texts() == [str(first.pattern)]
    page.fill("#search", "...Bg7")
    page.check("#present")
    expected = {str(c.pattern) for c in concepts if "[bkB=g7]" in str(c.pattern) and not c.pattern.absences()}
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    assert page.input_value("#search") == "...Bg7" and page.is_checked("#present")
    assert set(shown.all_inner_texts()) == expected and expected
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390

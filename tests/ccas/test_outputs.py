import json
import xml.etree.ElementTree as ET

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support import random_game, write_games

import tabiya
from tabiya.concepts.measured import Naming


def test_concepts_come_back_whole_from_json(concepts, tmp_path):
    concepts.save(tmp_path / "c.json")
    again = tabiya.read_concepts(tmp_path / "c.json")
    assert list(again) == list(concepts)
    assert json.dumps(again.to_json()) == json.dumps(concepts.to_json())


def test_the_table_has_a_row_for_each_concept(concepts, tmp_path):
    concepts.save(tmp_path / "c.csv")
    assert pd.read_csv(tmp_path / "c.csv")[["pattern", "count"]].values.tolist() == [
        [str(c.pattern), c.count] for c in concepts
    ]


def test_a_damaged_concept_file_is_named(concepts, tmp_path):
    (tmp_path / "c.json").write_text(json.dumps(concepts.to_json() | {"concepts": [{"kind": "pattern"}]}))
    with pytest.raises(tabiya.InputError, match=r"c\.json: is damaged"):
        tabiya.read_concepts(tmp_path / "c.json")


@pytest.fixture(scope="module")
def graph(concepts):
    return concepts.graph()


def test_specialisation_edges_are_the_subset_order_without_short_cuts(graph, concepts):
    sets = {concept.id: set(concept.pattern.selectors) for concept in concepts}
    expected = nx.transitive_reduction(nx.DiGraph((a, b) for a in sets for b in sets if sets[a] < sets[b]))
    assert {(a, b) for a, b, kind in graph.edges(data="relation") if kind == "specialisation"} == set(
        expected.edges
    )


def test_co_occurrence_edges_carry_the_correlation(graph, concepts, sample):
    values = {concept.id: concept.evaluate(sample) for concept in concepts}
    edges = [
        (a, b, data["weight"]) for a, b, data in graph.edges(data=True) if data["relation"] == "co-occurrence"
    ]
    assert edges and all(
        weight == pytest.approx(np.corrcoef(values[a], values[b])[0, 1], abs=1e-3) for a, b, weight in edges
    )


def test_gexf_and_graphml_are_ready_styled(graph, tmp_path):
    for name in ("c.gexf", "c.graphml", "c.png"):
        tabiya.write_graph(graph, tmp_path / name)
    again = nx.read_gexf(tmp_path / "c.gexf")
    assert dict(again.nodes("pattern")) == dict(graph.nodes("pattern")) and set(again.edges) == set(
        graph.edges
    )
    assert len({(viz["position"]["x"], viz["position"]["y"]) for _, viz in again.nodes("viz")}) == len(graph)
    colours = [element for element in ET.parse(tmp_path / "c.gexf").iter() if element.tag.endswith("}color")]
    assert len(colours) == len(graph) and all(set(colour.attrib) == set("rgb") for colour in colours)
    assert all(
        {"x", "y", "r", "size", "label"} <= set(d)
        for _, d in nx.read_graphml(tmp_path / "c.graphml").nodes(data=True)
    )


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

"""A trace through a graph that is no concept graph, and the timeline that Gephi's importer reads."""

import xml.etree.ElementTree as ET

import networkx as nx
import pytest

import tabiya
from tabiya.views.graph_trace import TraceStep, add_trace, traced_path

STEPS = [
    TraceStep("e2", 1, "1.e4", ((1, 4),)),
    TraceStep("off the map", 2, "1...a6"),
    TraceStep("e4", 3, "2.e5"),
    TraceStep("e2", 4, "2...a5", ((4, 5),)),
    TraceStep("h8", 9, "5.Qh8"),
]


@pytest.fixture
def traced():
    graph = nx.Graph([("e2", "e4"), ("e4", "e5"), ("e5", "h8")])
    add_trace(graph, STEPS, title="<b>A – B</b>", last_ply=11)
    return graph


def test_a_node_may_come_again_and_a_missing_edge_is_added(traced):
    assert [node for node, _ in traced_path(traced)] == ["e2", "e4", "e2", "h8"]
    assert nx.get_edge_attributes(traced, "step") == {("e2", "e4"): 2, ("e2", "h8"): 4}


def test_gexf_has_move_numbers_as_its_timeline(traced, tmp_path):
    tabiya.write_graph(traced, tmp_path / "t.gexf")
    document = ET.parse(tmp_path / "t.gexf").find("{*}graph")
    assert (document.get("mode"), document.get("timeformat")) == ("dynamic", "double")
    (dynamic,) = document.iterfind("{*}attributes[@mode='dynamic']")  # Gephi drops the times of any other
    assert [column.get("title") for column in dynamic] == ["present"]
    again = nx.read_gexf(tmp_path / "t.gexf")
    assert nx.get_node_attributes(again, "start") == {"e2": 1, "e4": 2, "h8": 5}
    assert again.nodes["e2"]["present"] == [(True, 1, 3.5)]  # Gephi refuses intervals that overlap
    for name in ("t.graphml", "t.svg"):
        tabiya.write_graph(traced, tmp_path / name)
    assert nx.read_graphml(tmp_path / "t.graphml").nodes["h8"]["reached"] == "5.Qh8"
    assert "5.Qh8" in (tmp_path / "t.svg").read_text("utf-8")


def test_a_page_steps_through_it(traced, page, tmp_path):
    tabiya.write_graph(traced, tmp_path / "t.html")
    page.goto((tmp_path / "t.html").as_uri())
    page.wait_for_selector("text.graph-step")
    assert page.inner_text(".graph-side h2") == "<b>A – B</b>"
    assert page.locator(".graph-steps li").all_inner_texts() == [
        "e2 1.e4",
        "e4 2.e5",
        "e2 2...a5",
        "h8 5.Qh8",
    ]
    assert page.locator("circle:not(.dim)[data-id]").count() == 3
    page.press("input[type=range]", "ArrowLeft")
    assert page.locator("circle:not(.dim)[data-id]").count() == 2

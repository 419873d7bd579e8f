import json
import re
import subprocess
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from support import needs_prolog

import tabiya
from tabiya.loading.graphs import concept_overview, spelled_out
from tabiya.views.boards import Diagram


def nodes_of(page):
    data = re.search(r'getElementById\("graph"\), (.*)\);', Path(page).read_text("utf-8"))
    return json.loads(data[1])["nodes"]


def test_searching_does_not_wait_for_the_graph_libraries():
    code = "import sys, tabiya.concepts.sets; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"networkx", "matplotlib", "scipy.spatial", "scipy.stats"} & set(loaded.split())


@pytest.mark.parametrize(
    ("label", "words"),
    [
        ("White Kg1, no kN", "White Kg1, no king's knight"),
        (
            "White no qB; Black no qB, no Q",
            "White no dark-squared bishop; Black no light-squared bishop, no queen",
        ),
        ("Black Qd8 Kg8, qR not a8", "Black Qd8 Kg8, queen's rook not a8"),
    ],
)
def test_labels_have_no_codes(label, words):
    assert spelled_out(label) == words


def test_an_overview_has_distinct_concepts_with_their_diagrams(concepts):
    graph = concept_overview(concepts, count=20)
    assert len({label for _, label in graph.nodes("label")}) == len(graph) == 20
    shown = concepts[[concept.id in graph for concept in concepts]]
    holds = shown.evaluate(concepts.sample).T
    overlaps = [(a & b).sum() / (a | b).sum() for row, a in enumerate(holds) for b in holds[:row]]
    assert max(overlaps) <= 0.6
    for concept in shown:
        assert Diagram.from_json(graph.nodes[concept.id]["viz"]["diagram"]) == concept.bare().diagram()


@needs_prolog
def test_pictures_lead_with_the_users_names_and_gexf_keeps_every_concept(cli, concepts, sample_rows):
    few = concepts[concepts.by_merit()[:60]]
    few.save("c.json")
    Path("my.pl").write_text("concept(the_clamp, P) :- at(P, wap, 4), at(P, bap, 6).")
    sizes = cli("graph", "c.json", "--rules", "my.pl", "--top", 12, "-o", "c.html", "-o", "c.gexf", "--json")
    assert (sizes["nodes"], sizes["shown"]) == (60, 12)
    assert set(nx.read_gexf("c.gexf")) == {concept.id for concept in few}
    first, *others = nodes_of("c.html")
    share = sum((row["wap"], row["bap"]) == ("4", "6") for row in sample_rows) / len(sample_rows)
    assert (first["label"], first["figures"]) == ("the clamp", f"Holds in {share:.0%} of the positions.")
    assert len(others) == 11 and all(node["diagram"] for node in (first, *others))
    cli("graph", "c.json", "--all", "--no-names", "-o", "all.html")
    assert len(nodes_of("all.html")) == 60


@needs_prolog
def test_the_library_alone_is_drawn_as_its_hierarchy(cli):
    cli("graph", "library", "-o", "library.html")
    assert len(nodes_of("library.html")) == 36


@pytest.fixture(scope="module")
def few(concepts):
    return concepts[:60]


@pytest.fixture(scope="module")
def graph(few):
    return few.graph()


def test_specialisation_edges_are_the_subset_order_without_short_cuts(graph, few):
    sets = {concept.id: set(concept.pattern.selectors) for concept in few}
    expected = nx.transitive_reduction(nx.DiGraph((a, b) for a in sets for b in sets if sets[a] < sets[b]))
    assert {(a, b) for a, b, kind in graph.edges(data="relation") if kind == "specialisation"} == set(
        expected.edges
    )


def test_co_occurrence_edges_carry_the_correlation(graph, few, sample):
    values = {concept.id: concept.evaluate(sample) for concept in few}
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

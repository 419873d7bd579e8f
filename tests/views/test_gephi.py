"""What Gephi 0.10's importers need of a graph file, by their source, while networkx still reads it."""

import xml.etree.ElementTree as ET

import networkx as nx
import pytest

import tabiya

READERS = {"gexf": nx.read_gexf, "graphml": nx.read_graphml}


def written(graph, suffix, folder):
    tabiya.write_graph(graph, path := folder / f"g.{suffix}")
    return ET.parse(path), READERS[suffix](path)


def test_graphml_ids_are_unique(tmp_path):
    graph = nx.MultiDiGraph([(0, 1, {"label": "a", "games": 2}), (1, 0, {"label": "b"})], label="map")
    graph.add_node(0, label="start", games=3)
    document, again = written(graph, "graphml", tmp_path)
    for name in ("key", "edge"):
        ids = [element.get("id") for element in document.iterfind(f".//{{*}}{name}")]
        assert len(set(ids)) == len(ids) > 1
    assert (again.nodes["0"]["games"], again.edges["0", "1"]["games"]) == (3, 2)


@pytest.mark.parametrize("suffix", READERS)
def test_no_edge_has_weight_0(suffix, tmp_path):
    again = written(nx.Graph([(0, 1, {"weight": 0}), (1, 2, {"weight": 3})]), suffix, tmp_path)[1]
    assert [weight for *_, weight in again.edges(data="weight")] == [1e-6, 3]


@pytest.mark.parametrize("suffix", READERS)
def test_co_occurrence_has_no_direction_and_specialisation_has(concepts, suffix, tmp_path):
    graph = concepts.graph(max_nodes=80)
    document, again = written(graph, suffix, tmp_path)
    assert again.is_directed() and set(again.edges) == set(graph.edges)
    undirected = {
        (edge.get("source"), edge.get("target"))
        for edge in document.iterfind(".//{*}edge")
        if edge.get("type", edge.get("directed", "")).lower() in ("undirected", "false")
    }
    assert undirected == {
        (a, b) for a, b, relation in graph.edges(data="relation") if relation == "co-occurrence"
    }
    assert 0 < len(undirected) < graph.size()
    if (
        suffix == "gexf"
    ):  # Gephi takes the last default, in any letter case, and drops edges that differ from it
        attributes = {name.lower(): value for name, value in document.find("{*}graph").attrib.items()}
        assert attributes["defaultedgetype"] == ""

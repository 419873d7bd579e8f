import copy
import xml.etree.ElementTree as ET

import networkx as nx
import numpy as np
import pytest

import tabiya
from tabiya.views.graphs import gexf_text

GEXF, VIZ = "{http://www.gexf.net/1.2draft}", "{http://www.gexf.net/1.2draft/viz}"


def awkward():
    graph = nx.Graph(name="Mine \x1b<&>", sources=["a", "b"])
    graph.add_node(1, score=1, tags={"b", "a"}, flag=np.True_, start="e4", id=7, gap=None)
    graph.add_node("1", score=1.5, counts={"pawn": 2}, rank=np.int64(3), id=7)
    graph.add_edge(1, "1", type="capture", weight="heavy", sentences=["x", "y"])
    graph.add_edge("1", (0, 1), weight=-2)
    return graph


def positioned():
    graph = nx.path_graph(3)
    for node in graph:
        graph.nodes[node]["viz"] = {"position": {"x": 50 * node, "y": 7}}
    return graph


GRAPHS = {
    "awkward": awkward,
    "positioned": positioned,
    "empty": nx.Graph,
    "single": lambda: nx.empty_graph(1),
    "parallel": lambda: nx.MultiDiGraph([(0, 1), (0, 1), (1, 1)]),
    "karate": lambda: nx.freeze(nx.karate_club_graph()),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_any_graph_is_written_in_every_format_and_left_as_it_was(name, tmp_path):
    graph = GRAPHS[name]()
    before = copy.deepcopy(graph)
    for suffix, read in ((".gexf", nx.read_gexf), (".graphml", nx.read_graphml)):
        tabiya.write_graph(graph, tmp_path / f"g{suffix}")
        again = read(tmp_path / f"g{suffix}")
        assert (len(again), again.size()) == (len(graph), graph.size())
        tabiya.write_graph(again, tmp_path / "again.gexf")
        assert len(nx.read_gexf(tmp_path / "again.gexf")) == len(graph)
    tabiya.write_graph(graph, tmp_path / "g.svg")
    assert ET.parse(tmp_path / "g.svg").getroot().tag.endswith("svg")
    tabiya.write_graph(graph, tmp_path / "g.html")
    assert (tmp_path / "g.html").read_text("utf-8").count('"keywords":') == len(graph)
    assert nx.utils.graphs_equal(graph, before)


def test_attributes_of_any_type_are_read_back(tmp_path):
    tabiya.write_graph(awkward(), tmp_path / "g.gexf")
    graph = nx.read_gexf(tmp_path / "g.gexf")
    first, second = graph.nodes["1"], graph.nodes["1'"]
    assert (first["score"], first["tags"], first["flag"], first["start_"]) == (1.0, "a; b", True, "e4")
    assert (second["score"], second["counts"], second["rank"]) == (1.5, "pawn: 2", 3)
    edge = graph.edges["1", "1'"]
    assert (edge["type_"], edge["weight_"], edge["sentences"]) == ("capture", "heavy", "x; y")


def test_given_positions_are_kept(tmp_path):
    tabiya.write_graph(positioned(), tmp_path / "g.gexf")
    positions = [viz["position"] for _, viz in nx.read_gexf(tmp_path / "g.gexf").nodes("viz")]
    assert positions == [{"x": x, "y": 7, "z": 0} for x in (0, 50, 100)]


def test_gexf_has_the_structure_that_its_schema_allows():
    meta, graph = ET.fromstring(gexf_text(awkward()))
    assert meta.findtext(f"{GEXF}description") == "Mine <&>"
    assert graph.attrib == {"defaultedgetype": "undirected", "mode": "static"}
    assert [child.tag for child in graph] == [
        GEXF + tag for tag in ("attributes", "attributes", "nodes", "edges")
    ]
    types = {attribute.get("type") for attribute in graph.iter(f"{GEXF}attribute")}
    assert types == {"long", "double", "boolean", "string"}
    for node in graph.iter(f"{GEXF}node"):
        assert set(node.attrib) == {"id", "label"}
        assert [(child.tag, set(child.attrib)) for child in node] == [
            (f"{GEXF}attvalues", set()),
            (f"{VIZ}color", set("rgb")),
            (f"{VIZ}position", set("xyz")),
            (f"{VIZ}size", {"value"}),
        ]
    assert [set(edge.attrib) for edge in graph.iter(f"{GEXF}edge")] == [{"id", "source", "target"}] * 2


def test_a_graph_too_large_to_lay_out_is_written_but_not_drawn(tmp_path):
    graph = nx.path_graph(2_001)
    tabiya.write_graph(graph, tmp_path / "g.graphml")
    assert nx.read_graphml(tmp_path / "g.graphml").size() == 2_000
    with pytest.raises(tabiya.LimitError, match="2,001 nodes"):
        tabiya.write_graph(graph, tmp_path / "g.png")

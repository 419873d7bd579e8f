import json
import xml.etree.ElementTree as ET

import chess
import networkx as nx
import numpy as np
from scipy.spatial.distance import pdist

from tabiya.views.boards import Arrow, Diagram, board_text
from tabiya.views.graphs import style_graph, write_graph


def test_a_diagram_is_well_formed_and_puts_pieces_on_their_squares():
    svg = ET.fromstring(Diagram(pieces={chess.G8: chess.Piece.from_symbol("k")}).svg(title="<&>"))
    assert svg[0].text == "<&>"
    assert svg[-1].attrib == {"href": "#black-king", "x": "270", "y": "0"}


def test_a_diagram_is_read_back_from_its_json():
    king, pawn = chess.Piece.from_symbol("k"), chess.Piece.from_symbol("P")
    diagram = Diagram(
        pieces={62: king},
        possible=[(8, pawn)],
        ruled_out=[(9, pawn)],
        squares={3: "empty"},
        files={4},
        tray=[(pawn, "e", "gone")],
        heat=[0.5] * 64,
        arrows=[Arrow(1, 18, "red")],
        numbered=[Arrow(1, 18, "red")],
        marked={5},
        context={10: pawn},
    )
    assert all(vars(diagram).values())
    assert Diagram.from_json(json.loads(json.dumps(diagram.to_json()))) == diagram


def test_a_text_board_is_python_chesss_with_coordinates():
    lines = board_text(chess.Board().piece_map()).splitlines()
    assert [line.split()[1:] for line in lines[:8]] == [
        line.split() for line in str(chess.Board()).splitlines()
    ]


def test_a_layout_separates_communities_and_keeps_nodes_apart(tmp_path):
    graph = nx.barbell_graph(8, 0)
    graph.nodes[0]["label"] = "a\x00<b>"
    style_graph(graph, dict.fromkeys(graph, 1.0))
    places = np.array([[viz["position"][axis] for axis in "xy"] for _, viz in graph.nodes("viz")])
    assert [community for _, community in graph.nodes("community")] == [0] * 8 + [1] * 8
    assert np.linalg.norm(places[:8].mean(0) - places[8:].mean(0)) > pdist(places[:8]).max()
    assert pdist(places).min() > 2 * graph.nodes[0]["viz"]["size"]
    write_graph(graph, tmp_path / "g.gexf")
    assert nx.read_gexf(tmp_path / "g.gexf").nodes["0"]["label"] == "a<b>"


def test_a_flipped_diagram_has_black_at_the_bottom():
    diagram = Diagram({chess.G8: chess.Piece.from_symbol("k")}, arrows=[Arrow(chess.G8, chess.G7)])
    svg = diagram.svg(standalone=False, flipped=True)
    assert '"#flipped-board"' in svg and '"#black-king" x="45" y="315"' in svg and "rotate(-90.0)" in svg

import json
import re
import subprocess
import sys
import xml.etree.ElementTree as ET
from dataclasses import replace
from pathlib import Path

import chess
import networkx as nx
import numpy as np
import pytest
from support import boards_of, needs_prolog

import tabiya
from tabiya.concepts.shortlist import LEADING
from tabiya.datasets.sample import SAMPLE_PATH
from tabiya.loading.graph_labels import short_label, spelled_out
from tabiya.loading.graphs import concept_graph, concept_overview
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


def test_a_long_caption_is_put_in_notation():
    caption = "A black knight on d5 blockades White's isolated pawn on d4"
    assert short_label(caption) == "...Nd5 blockades White isolated pawn d4"
    assert short_label("c4=wN") == "white knight on c4"


def test_an_overview_has_distinct_concepts_with_their_diagrams(concepts):
    graph = concept_overview(concepts, count=20)
    drawn = graph.edge_subgraph((a, b) for a, b, viz in graph.edges(data="viz") if not viz["minor"])
    assert len(drawn) == len(graph) > 15 and nx.is_weakly_connected(drawn)
    assert "leads to" in nx.get_edge_attributes(drawn, "relation").values()
    assert not any(label.endswith("…") for _, label in graph.nodes("label"))
    assert len({label for _, label in graph.nodes("label")}) == len(graph)
    shown = concepts[[concept.id in graph for concept in concepts]]
    holds = shown.evaluate(concepts.sample).T
    overlaps = [(a & b).sum() / (a | b).sum() for row, a in enumerate(holds) for b in holds[:row]]
    assert max(overlaps) <= 0.6
    for concept in shown:
        assert Diagram.from_json(graph.nodes[concept.id]["viz"]["diagram"]) == concept.bare().diagram()


def test_an_overview_shows_only_ideas_if_there_are_enough(concepts):
    graph = concept_graph(concepts, top=10, sample=0)
    shown = concepts[[concept.id in graph for concept in concepts]]
    assert len(shown) > 5 and min(shown.merits()) >= LEADING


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
    assert first["label"] == "the clamp" and first["figures"].startswith(
        f"Holds in {share:.0%} of the positions."
    )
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


@pytest.fixture(scope="module")
def book():
    return tabiya.atlas(tabiya.sample_games(), structures=3)


def test_an_atlas_joins_up_with_its_games_or_without(book):
    for graph in (concept_graph(book), concept_graph(book, sample=0)):
        for structure in book:
            plans = {graph.nodes[node]["label"] for node in graph[structure.id]}
            assert plans >= set(map(str, structure.plans))
        assert all(columns["start"] <= columns["end"] for _, columns in graph.nodes(data=True))
    assert set(nx.get_edge_attributes(graph, "relation").values()) <= {"has", "changes into"}
    assert concept_graph(book).nodes[book[0].id]["arises"] == pytest.approx(book[0].share, abs=1e-4)


def test_an_overview_has_the_first_structures_even_if_nothing_joins_them(book):
    graph = concept_graph(replace(book, transitions=()), sample=0, top=11)
    assert all(structure.id in graph for structure in book)


def test_a_traced_pattern_is_drawn_as_it_stands_in_that_game(sample_pgn):
    knight = tabiya.Pattern("[wN.on=c3] & [wN.guarded_by=wP]")
    graph = concept_graph([knight], games=tabiya.sample_games().table().take(range(40)), trace=7, top=1)
    drawn = Diagram.from_json(graph.nodes[knight.id]["viz"]["diagram"])
    board = next(board for board in boards_of(sample_pgn[7]) if board.piece_at(chess.C3))
    assert {**drawn.context, **drawn.pieces} == board.piece_map()


def test_games_in_place_of_concepts_are_called_games(cli):
    assert "holds games" in cli("graph", SAMPLE_PATH, "-o", "g.png", status=1).stderr


def test_the_games_are_found_beside_the_file_or_held_by_the_atlas_or_asked_for(cli, sample_pgn):
    tabiya.write_text("work/club.pgn", "\n\n".join(map(str, sample_pgn[:100])))
    cli("mine", "work/club.pgn", "--limit", 50, "--min-support", 0.5, "-o", "work/out/c.json", "--no-names")
    cli("atlas", "work/club.pgn", "--structures", 1, "-o", "book")
    line = ["-o", "g.gexf", "--no-names"]
    assert cli("graph", "work/out/c.json", *line, "--json")["games"] == 50
    assert (
        cli("graph", "work/out/c.json", *line, "--games", SAMPLE_PATH, "--sample", 70, "--json")["games"]
        == 70
    )
    Path("work/club.pgn").unlink()
    assert cli("graph", "book", *line, "--json")["games"] == tabiya.read_atlas("book")[0].games
    assert "give --games, such as club.pgn" in cli("graph", "work/out/c.json", *line).stderr


def test_a_trace_has_each_concept_at_the_move_that_brings_it(cli, sample_pgn):
    pieces = {"[g8=bK]": (chess.G8, "k"), "[d5=wP]": (chess.D5, "P"), "[g7=bB]": (chess.G7, "b")}
    tabiya.ConceptSet([*pieces, "[a8=wK]"]).save("c.json")
    Path("game.pgn").write_text(str(sample_pgn[7]))
    plies = {
        tabiya.Pattern.parse(text).id: next(
            board.ply() for board in boards_of(sample_pgn[7]) if str(board.piece_at(square)) == letter
        )
        for text, (square, letter) in pieces.items()
    }
    by_file = cli("graph", "c.json", "--trace", "game.pgn", "-o", "t.gexf", "--json")["trace"]
    by_number = cli("graph", "c.json", "--games", SAMPLE_PATH, "--trace", 7, "-o", "n.html", "--json")[
        "trace"
    ]
    assert by_file == by_number and [step["id"] for step in by_file] == sorted(plies, key=plies.get)
    castled = tabiya.Pattern.parse("[g8=bK]").id
    assert {"id": castled, "move": f"{plies[castled] // 2}...O-O"}.items() <= by_file[-1].items()
    assert nx.get_node_attributes(nx.read_gexf("t.gexf"), "start") == {
        node: (ply + 1) / 2 for node, ply in plies.items()
    }
    assert "needs --games" in cli("graph", "c.json", "--trace", 7, "-o", "t.gexf", status=1).stderr
    beyond = cli("graph", "c.json", "--games", SAMPLE_PATH, "--trace", 400, "-o", "t.gexf", status=1)
    assert "no chosen game has the number 400" in beyond.stderr

import json
import re
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pytest
from support import needs_prolog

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

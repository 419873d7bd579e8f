"""Probe scores on the concept graph, in every format."""

import json
from pathlib import Path

import networkx as nx
import pytest

import tabiya
from tabiya.views.graph_scores import COLOURS, MOST, NOT_PROBED, UNCLEAR

KING, BISHOP, ROOK = map(tabiya.Pattern.parse, ("[bK=g8]", "[bkB=g7]", "[e8=bR]"))


def write_results(*rows):
    shared = {"net": "maia", "layer": "block2", "probe": "ridge", "view": "mover", "interval": [0.5, 0.99]}
    results = [
        shared
        | {"id": key, "target": f"target {key}", "metric": metric, "score": baseline + added}
        | {"baseline": baseline, "added": added, "added_interval": [added - 0.05, added + 0.05]}
        for key, metric, baseline, added in rows
    ]
    stored = {"kind": "probe-results", "format_version": 3, "made": {}, "results": results}
    tabiya.write_text("probes/results.json", json.dumps(stored))


def test_scores_colour_every_format_and_no_column_mixes_metrics(cli):
    tabiya.ConceptSet([KING, BISHOP, ROOK]).save("c.json")
    write_results(
        (KING.id, "auc", 0.7, 0.2), (BISHOP.id, "average_precision", 0.5, 0.03), ("x", "r2", 0, 0.9)
    )
    outputs = [word for suffix in ("gexf", "graphml", "html", "svg") for word in ("-o", f"g.{suffix}")]
    said = cli("graph", "c.json", "--scores", "probes", *outputs).stderr
    assert "1 of the 3 probed targets are no concept of this graph: target x." in " ".join(said.split())
    gexf, graphml = nx.read_gexf("g.gexf"), nx.read_graphml("g.graphml")
    for concept, group in ((KING, MOST), (BISHOP, UNCLEAR), (ROOK, NOT_PROBED)):
        for channels in (gexf.nodes[concept.id]["viz"]["color"], graphml.nodes[concept.id]):
            assert "#" + bytes(channels[name] for name in "rgb").hex() == COLOURS[group]
        for suffix in ("gexf", "graphml", "html", "svg"):
            text = Path(f"g.{suffix}").read_text("utf-8")
            assert group in text and COLOURS[group] in text
    assert nx.get_node_attributes(gexf, "maia AUC added low") == {KING.id: pytest.approx(0.15)}
    assert nx.get_node_attributes(gexf, "maia AP added") == {BISHOP.id: 0.03}
    assert (
        "These scores are of maia"
        in cli(
            "graph", "c.json", "--scores", "probes", "--colour-by", "leela", "-o", "g.gexf", status=1
        ).stderr
    )


def test_scores_that_match_no_node_are_refused(cli):
    write_results(("x", "r2", 0, 0.9))
    with pytest.raises(tabiya.InputError, match="none of the probed targets is a concept of this graph"):
        tabiya.add_probe_scores(nx.empty_graph([KING.id]), "probes")

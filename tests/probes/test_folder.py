"""Stored results, also those from before there was a baseline."""

import json

import networkx as nx
import pytest

from tabiya.datasets.sample import SAMPLE_PATH
from tabiya.loading.graph_scores import add_probe_scores
from tabiya.probes.folder import save_section

ROW = {
    **{
        "net": "old",
        "target": "shelter",
        "layer": "stem",
        "probe": "ridge",
        "metric": "auc",
        "view": "mover",
    },
    **{"score": 0.9, "interval": [0.8, 0.95], "raw_board": 0.7, "random_net": 0.6, "shuffled": 0.5},
    **{"added": 0.2, "share": 0.3, "id": "p1", "pattern": "[bK=g8]", "alpha": 1.0, "by_alpha": {}},
    **dict.fromkeys(["context", "near_miss", "near_miss_raw_board"]),
}


@pytest.mark.parametrize("version", [1, 2])
def test_they_keep_their_figures_and_claim_no_clear_gain(version, tmp_path):
    stored = {"kind": "probe-results", "format_version": version, "made": {"seed": 0}}
    (tmp_path / "results.json").write_text(
        json.dumps(stored | {"positions": 9, "games": 9, "results": [ROW]})
    )
    graph = nx.empty_graph(["p1"])
    assert add_probe_scores(graph, tmp_path) == 1
    assert [graph.nodes["p1"][f"old AUC {name}"] for name in ("baseline", "added")] == pytest.approx(
        [0.7, 0.2]
    )
    report = save_section(tmp_path, "uses", [], {}).read_text("utf-8")
    assert "0.90 (0.80 to 0.95)" in report
    assert "clearly adds to 0 of 1" in report
    assert "too few positions" not in report


def test_the_page_warns_of_too_few_positions_and_stored_probes_are_no_targets(cli, tiny_net, tmp_path):
    line = [
        "probe",
        "run",
        SAMPLE_PATH,
        "--net",
        tiny_net,
        "--positions",
        60,
        "--layers",
        "stem",
        "-o",
        "out",
    ]
    cli(*line, "--targets", "basic", "--only", "mobility")
    assert "too few positions" in (tmp_path / "out/report.html").read_text("utf-8")
    (tmp_path / "out/probes.safetensors").rename(tmp_path / "probes.safetensors")
    assert "not concepts or a table" in cli(*line, "--targets", "probes.safetensors", status=1).output

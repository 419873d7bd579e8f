"""Discovered concepts as targets, and their scores on the atlas."""

import json
from itertools import combinations

import chess
import networkx as nx
import numpy as np
import pytest
from click.testing import CliRunner

import tabiya
from tabiya.cli import main
from tabiya.datasets.sample import SAMPLE_PATH
from tabiya.probes.samples import distinct_rows


def test_an_upcoming_concept_is_what_the_next_move_brings_about():
    positions = tabiya.sample_positions(tabiya.sample_games(), 300)
    capture, knight = (tabiya.Upcoming(tabiya.Pattern.parse(text)) for text in ("[move.takes!=-]", "[f3=wN]"))
    played = [(positions.board(row), positions.next_move(row)) for row in range(len(positions))]
    assert capture.evaluate(positions).tolist() == [
        bool(board.turn and move and board.is_capture(move)) for board, move in played
    ]
    assert knight.evaluate(positions).tolist() == [
        bool(move and move.to_square == chess.F3 and board.piece_at(move.from_square).symbol() == "N")
        for board, move in played
    ]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, tiny_net):
    folder = tmp_path_factory.mktemp("mined")
    line = ["probe", "concepts", SAMPLE_PATH, "--net", tiny_net, "--top", 2, "--positions", 300]
    done = CliRunner().invoke(
        main, list(map(str, [*line, "--layers", "stem", "-o", folder])), catch_exceptions=False
    )
    assert done.exit_code == 0, done.output
    return folder


def test_every_family_is_probed_and_no_two_concepts_are_alike(folder):
    results = json.loads((folder / "results.json").read_text())["results"]
    assert {row["family"] for row in results} == {"relation", "motif", "upcoming motif", "structure", "plan"}
    assert min(row["share"] for row in results) > 0.05  # the rare ones were topped up
    concepts = tabiya.read_concepts(folder / "concepts.json")
    assert [concept.id for concept in concepts] == [row["id"] for row in results]
    positions = tabiya.sample_positions(tabiya.sample_games(), 9000)
    positions = positions[distinct_rows(positions)]
    holds = [target.values > 0 for target in tabiya.concept_targets(concepts, positions)]
    assert (
        max((first & second).sum() / (first | second).sum() for first, second in combinations(holds, 2))
        <= 0.5
    )


def test_the_scores_reach_the_atlas_and_its_map(folder):
    results = json.loads((folder / "results.json").read_text())["results"]
    book, graph = tabiya.read_atlas(folder / "atlas"), nx.read_gexf(folder / "atlas/map.gexf")
    page = (folder / "atlas/atlas.html").read_text("utf-8")
    added = {row["id"]: row["added"] for row in results}

    def added_to(node):
        return next((value for name, value in graph.nodes[node].items() if name.endswith(" added")), None)

    for number, structure in enumerate(book, 1):
        assert added_to(str(number)) == pytest.approx(added.get(structure.id))
        for plan in structure.plans:
            as_mover = plan if plan.side == "white" else plan.mirrored()
            assert added_to(plan.id) == pytest.approx(added.get(as_mover.id))
    assert page.count("tiny recognises it") == sum(row["family"] == "structure" for row in results) > 0
    assert "tiny foresees it" in page


def test_a_new_atlas_takes_a_folders_scores(folder, cli, tmp_path):
    line = ["atlas", SAMPLE_PATH, "--structures", 2, "-o", "book", "--scores"]
    assert "holds no results.json" in cli(*line, "nowhere", status=1).stderr
    cli(*line, folder)
    assert nx.read_gexf(tmp_path / "book/map.gexf").nodes["1"]["tiny layer"] == "stem"


def test_bare_positions_give_no_plans_and_say_so(tmp_path):
    positions = tabiya.sample_positions(tabiya.sample_games(), 300)
    (tmp_path / "a.fen").write_text("\n".join(map(positions.fen, range(len(positions)))))
    with pytest.warns(tabiya.TabiyaWarning, match="no structures or plans"):
        mined = tabiya.mined_targets(tabiya.read_games(tmp_path / "a.fen"), count=200, top=1)
    assert mined.atlas is None
    assert {target.family for target in mined.labelled.targets} <= {"relation", "motif"}
    assert np.isfinite(mined.labelled.targets[0].values).all()

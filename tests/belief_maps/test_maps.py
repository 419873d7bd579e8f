import random
from itertools import pairwise

import chess
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import tabiya
from tabiya.belief_maps.files import write_map_page
from tabiya.belief_maps.maps import coordinates_of, move_graph, shuffled
from tabiya.belief_maps.sources import difference


def table_of(pairs):
    return pd.DataFrame([(a, b, f"<i>{a}</i> to {b}") for a, b in pairs], columns=["from", "to", "text"])


@pytest.fixture(scope="module", autouse=True)
def two_layouts():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tabiya.belief_maps.maps.RESTARTS", 2)
        yield


@pytest.fixture(scope="module")
def king_moves():
    pairs = [
        (a, b)
        for a in chess.SQUARES
        for b in chess.SquareSet(chess.BB_KING_ATTACKS[a] | chess.BB_KNIGHT_ATTACKS[a])
    ]
    random.Random(0).shuffle(pairs)
    return table_of((chess.square_name(a), chess.square_name(b)) for a, b in pairs)


@pytest.fixture(scope="module")
def board_map(king_moves):
    return tabiya.belief_map(king_moves)


def placed(places, edges):
    graph = nx.Graph(edges)
    graph.add_nodes_from((name, {"viz": {"position": {"x": x, "y": y}}}) for name, (x, y) in places.items())
    return graph


def test_only_edges_in_a_cycle_of_three_stay():
    assert set(move_graph(table_of(["ab", "bc", "ca", "cd", "de", "ef", "fc", "aa"]))) == set("abc")


def test_short_moves_give_the_board_and_shuffled_ones_do_not(king_moves, board_map):
    found = tabiya.board_fit(board_map)
    assert found.fit > 0.97
    assert found.diagonal_angle == pytest.approx(90, abs=8)
    assert tabiya.board_fit(tabiya.belief_map(shuffled(king_moves, 0))).fit < 0.3


def test_the_layout_is_the_same_whatever_the_places_are_called(king_moves, board_map):
    alias = dict(zip(chess.SQUARE_NAMES, map(str, random.Random(1).sample(range(999), 64)), strict=True))
    renamed, named = coordinates_of(tabiya.belief_map(king_moves.replace(alias))), coordinates_of(board_map)
    for a, b in pairwise(chess.SQUARE_NAMES):
        assert np.hypot(*renamed[alias[a]] - renamed[alias[b]]) == pytest.approx(
            np.hypot(*named[a] - named[b]), abs=0.05
        )


def test_coarse_keeps_to_the_line_and_granular_to_short_steps():
    graph = placed(
        {"s": (0, 0), "near": (1, 1), "far": (8, 0.1), "t": (10, 0)},
        [("s", "near"), ("s", "far"), ("near", "far"), ("far", "t")],
    )
    assert tabiya.route(graph, "s", "t", "coarse") == ["s", "far", "t"]
    assert tabiya.route(graph, "s", "t", "granular") == ["s", "near", "far", "t"]


@pytest.mark.parametrize("kind", ["coarse", "granular"])
def test_a_route_is_found_exactly_when_one_exists(kind):
    rng = np.random.default_rng(0)
    for seed in range(30):
        edges = [(str(a), str(b)) for a, b in nx.gnm_random_graph(14, 14, seed).edges]
        graph = placed({str(node): rng.integers(0, 4, 2) for node in range(14)}, edges)
        for target in graph:
            path = tabiya.route(graph, "0", target, kind)
            assert (path is not None) == nx.has_path(graph, "0", target)
            assert path is None or (nx.is_simple_path(graph, path) and (path[0], path[-1]) == ("0", target))


def test_a_difference_ranks_what_one_side_does_more(king_moves):
    more = pd.concat([king_moves, table_of([("e2", "e3")] * 40)])
    first, *rest = difference(more, king_moves).to_dict("records")
    assert (first["from"], first["to"], first["first"], first["second"]) == ("e2", "e3", 41, 1)
    assert first["q_value"] < 0.001 < min(row["q_value"] for row in rest)


def test_the_page_finds_the_same_routes_and_shows_neighbours(board_map, page, tmp_path):
    write_map_page({"first": board_map}, tmp_path / "map.html")
    page.goto((tmp_path / "map.html").as_uri())
    page.click("circle[data-id=d4]")
    lit = page.locator("circle[data-id]:not(.dim)").evaluate_all(
        "discs => discs.map(disc => disc.dataset.id)"
    )
    assert set(lit) == {"d4", *board_map["d4"]}
    for origin, target in (("a1", "h8"), ("a8", "h1"), ("g2", "b6")):
        page.select_option("#from", origin)
        page.select_option("#to", target)
        for kind in ("coarse", "granular"):
            expected = [f"{a}–{b}" for a, b in pairwise(tabiya.route(board_map, origin, target, kind))]
            assert page.locator(f"#{kind} .step").all_inner_texts() == expected


def test_a_links_sentences_are_in_view_by_mouse_and_by_keyboard(board_map, page, tmp_path):
    def quoted():
        box = page.locator("#sentences").bounding_box()
        assert box["y"] + box["height"] < 800
        return set(page.locator("#sentences li").all_inner_texts())

    write_map_page({"first": board_map}, tmp_path / "map.html")
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto((tmp_path / "map.html").as_uri())
    boxes = [page.locator(f"circle[data-id={name}]").bounding_box() for name in ("a1", "a2")]
    page.mouse.click(
        *(
            np.mean([box[at] + box[size] / 2 for box in boxes])
            for at, size in (("x", "width"), ("y", "height"))
        )
    )
    assert quoted() == {"<i>a1</i> to a2", "<i>a2</i> to a1"}

    page.get_by_role("searchbox").fill("h8")
    page.keyboard.press("Enter")
    page.focus("#link")
    for other in page.locator("#link option").evaluate_all("options => options.map(option => option.value)"):
        assert quoted() == {f"<i>h8</i> to {other}", f"<i>{other}</i> to h8"}
        page.keyboard.press("ArrowDown")


def test_the_shuffled_map_quotes_no_sentences(king_moves):
    assert not any(sentences for *_, sentences in move_graph(shuffled(king_moves, 0)).edges(data="sentences"))


def test_a_map_is_written_for_gephi_and_read_back_as_the_same_board(board_map, tmp_path):
    for name in ("map.gexf", "map.graphml", "map.png"):
        tabiya.write_graph(board_map, tmp_path / name)
    again = nx.read_gexf(tmp_path / "map.gexf")
    assert tabiya.board_fit(again) == tabiya.board_fit(board_map)
    assert tabiya.route(again, "a1", "h8") == tabiya.route(board_map, "a1", "h8")
    assert set(again.edges["a1", "a2"]["sentences"].split("; ")) == {"<i>a1</i> to a2", "<i>a2</i> to a1"}
    assert nx.read_graphml(tmp_path / "map.graphml").size() == board_map.size()


def test_a_map_is_made_of_a_bare_table_or_of_what_read_moves_gives():
    text = "White moves rook from a1 to a2. White moves rook from a2 to a3. White moves rook from a3 to a1."
    table = pd.DataFrame({"from": ["a1", "a2", "a3", None], "to": ["a2", "a3", "a1", "a1"]})
    for moves in (tabiya.read_moves(text), tabiya.read_moves(text)[0], table):
        assert dict(tabiya.belief_map(moves).nodes("uses")) == {"a1": 2, "a2": 2, "a3": 2}
    with pytest.raises(tabiya.InputError, match="from and to"):
        tabiya.belief_map(table.rename(columns={"to": "end"}))


def test_a_graph_without_a_layout_is_refused_by_name():
    graph = nx.cycle_graph(["a1", "a2", "a3"])
    for call in (tabiya.board_fit, lambda graph: tabiya.route(graph, "a1", "a3")):
        with pytest.raises(tabiya.InputError, match="'a1' has no position"):
            call(graph)


def test_any_text_can_be_mapped_and_navigated(cli, tmp_path):
    (tmp_path / "a.txt").write_text(
        "Oslo > Rome. Rome > Bern. Bern > Oslo.\nBern > Wien. Wien > Rome.\nAa > Bb. Bb > Cc. Cc > Aa."
    )
    assert (
        cli("belief", "map", "a.txt", "--regex", r"(\w+) > (\w+)", "-o", "out", "--json")["board_fit"] is None
    )
    there, _, nowhere, _ = cli("belief", "navigate", "out", "Oslo", "Wien", "Oslo", "Aa", "--json")["routes"]
    assert there["path"] in (["Oslo", "Rome", "Wien"], ["Oslo", "Bern", "Wien"])
    assert [(step["from"], step["to"]) for step in there["steps"]] == list(pairwise(there["path"]))
    assert nowhere == {"from": "Oslo", "to": "Aa", "kind": "coarse", "path": None, "steps": None}
    assert len(nx.read_gexf(tmp_path / "out/map.gexf")) == 7

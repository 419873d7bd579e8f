from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import tabiya
from tabiya.views.graph_layout import separate_boxes

MARKUP = "</script><img src=x onerror=alert(1)>"
BOXES = "labels => labels.map(label => label.getBBox()).map(box => [box.x, box.y, box.width, box.height])"


def overlapping(boxes):
    return [
        (a, b)
        for a, b in combinations(boxes, 2)
        if all(a[axis] < b[axis] + b[axis + 2] and b[axis] < a[axis] + a[axis + 2] for axis in (0, 1))
    ]


@pytest.fixture
def club():
    graph = nx.DiGraph(nx.karate_club_graph().edges)
    nx.set_node_attributes(graph, {node: f"member number {node} of the club" for node in graph}, "label")
    graph.nodes[33]["label"] = MARKUP
    graph.edges[0, 1]["label"] = "...cxd4"
    return graph


@pytest.fixture
def opened(page, club, tmp_path):
    tabiya.write_graph(club, tmp_path / "g.html")
    page.goto((tmp_path / "g.html").as_uri())
    page.wait_for_selector(".graph-canvas text")
    return page


def test_boxes_are_pushed_apart_and_those_with_room_stay():
    centres = np.vstack([np.zeros((30, 2)), [5_000, 0]])
    sizes = np.random.default_rng(0).uniform(10, 100, centres.shape)
    moved = separate_boxes(centres, sizes)
    assert not overlapping(np.hstack([moved - sizes / 2, sizes]))
    assert separate_boxes(moved, sizes * 0.99) == pytest.approx(moved, abs=0.01)


def test_a_picture_labels_every_node_of_a_small_graph_without_overlap(club, tmp_path, monkeypatch):
    figures, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda self, *a, **k: (figures.append(self), save(self, *a, **k)))
    tabiya.write_graph(club, tmp_path / "g.png")
    (axes,), renderer = figures[0].axes, FigureCanvasAgg(figures[0]).get_renderer()
    assert {text.get_text().replace("\n", " ") for text in axes.texts} == set(
        dict(club.nodes("label")).values()
    )
    assert not overlapping(
        [item.get_window_extent(renderer).bounds for item in (*axes.texts, axes.get_legend())]
    )


def test_a_page_keeps_labels_apart_at_any_zoom(opened):
    canvas, disc = opened.locator(".graph-canvas > svg"), opened.locator("circle[data-id='0']")
    places = set()
    for key in ("0", "+", "ArrowLeft", "-"):
        canvas.press(key)
        opened.evaluate("new Promise(requestAnimationFrame)")
        boxes = opened.locator(".graph-canvas text").evaluate_all(BOXES)
        assert len(boxes) > 10 and not overlapping(boxes)
        places.add(disc.get_attribute("cx"))
    assert len(places) == 4


def test_dragging_moves_the_graph_and_chooses_nothing(opened):
    disc = opened.locator("circle[data-id='0']")
    before = disc.bounding_box()
    x, y = before["x"] + before["width"] / 2, before["y"] + before["height"] / 2
    opened.mouse.move(x, y)
    opened.mouse.down()
    opened.mouse.move(x + 50, y + 20)
    opened.mouse.up()
    opened.evaluate("new Promise(requestAnimationFrame)")
    assert disc.bounding_box()["x"] == pytest.approx(before["x"] + 50, abs=0.5)
    assert "#" not in opened.url


def test_a_chosen_node_lists_its_neighbours_and_is_kept_in_the_address(opened, club):
    opened.click("text[data-id='1']")
    neighbours = {club.nodes[node]["label"] for node in nx.all_neighbors(club, 1)}
    assert set(opened.locator(".graph-side li button").all_inner_texts()) == neighbours
    assert (
        opened.locator(".graph-side h3:text('Comes from') + ul")
        .inner_text()
        .endswith("0 of the club ...cxd4")
    )
    opened.click(".graph-side button:text('number 0 of')")
    opened.reload()
    assert opened.inner_text(".graph-side h2") == "member number 0 of the club"


def test_search_finds_a_label_that_stays_text(opened):
    opened.fill("input[type=search]", "IMG alert")
    assert opened.locator(".graph-side li").all_inner_texts() == [MARKUP]
    opened.press("input[type=search]", "Enter")
    assert opened.inner_text(".graph-side h2") == MARKUP and not opened.locator("img").count()
    opened.set_viewport_size({"width": 390, "height": 800})
    assert opened.evaluate("document.documentElement.scrollWidth") == 390


def test_two_fingers_zoom_by_how_far_they_spread(opened):
    before, session = opened.evaluate("view.scale"), opened.context.new_cdp_session(opened)
    for kind, right in (("touchStart", 400), ("touchMove", 500)):
        fingers = [{"x": 300, "y": 300, "id": 0}, {"x": right, "y": 300, "id": 1}]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    opened.evaluate("new Promise(requestAnimationFrame)")
    assert opened.evaluate("view.scale") == pytest.approx(2 * before) and "#" not in opened.url

"""The routes, called without a browser; and the server's guards."""

import http.client
import io
import json
import mimetypes

import chess
import networkx as nx
import pytest
from support import FIANCHETTO, needs_prolog, slow_attributes, slow_holds

import tabiya
from tabiya.workbench.server import open_server

LISTS = "% The shelter.\nrel(bK,[bkB,bfp,bgp,bhp]).\n"


def test_static_files_keep_their_types_whatever_the_system_says(client, monkeypatch):
    monkeypatch.setattr(mimetypes, "guess_type", lambda *_, **__: ("text/plain", None))
    for name, expected in {"main.js": "text/javascript", "workbench.css": "text/css"}.items():
        with client.get(f"/static/{name}") as response:
            assert response.mimetype == expected
    assert client.get("/static/missing.txt").status_code == 404


def test_the_state_puts_each_piece_on_a_square_with_its_heat(ask, sample_rows):
    attributes = {attribute["name"]: attribute for attribute in ask("state")["attributes"]}
    assert len({attribute["square"] for attribute in attributes.values()}) == 32
    assert attributes["bK"]["square"] == "g8"
    assert attributes["bK"]["heat"]["g8"] == sum(row["bK"] == "g8" for row in sample_rows) / 400
    assert attributes["wQ"]["gone"] == sum(row["wQ"] == "-" for row in sample_rows) / 400


def test_lists_are_checked_edited_and_saved_unless_the_file_has_changed(ask, list_file):
    (fault,) = ask("check", text="rel(bK,[bkB]).\nrel(wK,[wkb7]).")["faults"]
    assert (fault["line"], fault["column"], fault["width"], fault["error"]) == (2, 9, 4, True)
    text, stamp = ask("edit", text=LISTS, index=0, members=["bK", "bQ"])["text"], ask("state")["stamp"]
    ask("save", text=text, stamp=stamp)
    ask("save", 409, text="stale", stamp=stamp)
    assert list_file.read_text() == "% The shelter.\nrel(bK,[bQ]).\n"


def test_concepts_have_their_support_games_and_graph(ask, sample_rows):
    found = ask("concepts", text=LISTS, support="0.2")
    for card in found["concepts"]:
        assert card["support"] == sum(slow_holds(card["pattern"], row) for row in sample_rows) / 400 >= 0.2
    assert ask("card", pattern=card["pattern"]) == card
    query = {"pattern": FIANCHETTO}
    game = ask("replay", query=query, row=ask("find", query=query)["games"][0]["row"])
    assert game["at"] == 42 and slow_holds(FIANCHETTO, slow_attributes(chess.Board(game["fens"][42])))
    overview = ask("overview", text=LISTS, support="0.2")
    graph = nx.read_gexf(io.BytesIO(overview["gexf"].encode()))
    assert {node["id"] for node in overview["view"]["nodes"]} == set(graph) == set(overview["patterns"])


@needs_prolog
def test_a_concept_is_named_once(ask):
    text = ask("name", text=LISTS, pattern=FIANCHETTO, title="house")["text"]
    naming = ask("names", text=text, patterns=[FIANCHETTO])["names"][FIANCHETTO]
    assert "house" in [naming["name"], *naming["known_as"]]
    ask("name", 422, text=text, pattern=FIANCHETTO, title="house")


def test_worth_is_the_librarys_score_and_a_suggestion_adds_to_it(ask, sample):
    score = tabiya.score_lists(sample, tabiya.RelevanceLists.parse(LISTS), ask=False, details=False)
    worth = ask("worth", text=LISTS, before="rel(")
    assert (worth["after"]["mean"], worth["before"]) == (
        pytest.approx(score.bits_saved.mean, abs=0.005),
        None,
    )
    assert ask("suggestion", text=LISTS, number=0)["suggestion"]["gain"]["mean"] > 0


def test_the_quiz_answers_by_the_position_that_it_shows_at_the_end(ask):
    quiz = ask("quiz", text=LISTS, seed=1, asked=["wKg1"], give_up=True)
    assert (quiz["asked"], quiz["answers"][0]["answer"]) == (1, quiz["pieces"].get("g1") == "K")


def test_other_hosts_origins_and_odd_requests_are_refused(server, state, list_file):
    def status(path="/api/save", body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", server.port)
        sent = {"Content-Type": "application/json", "Authorization": f"token {server.token}"} | {
            name.replace("_", "-"): value for name, value in headers.items()
        }
        connection.request(
            "POST",
            path,
            json.dumps(body or {"text": "x", "stamp": state.lists.read()[1]}),
            sent,
        )
        return connection.getresponse().status

    assert server.socket.getsockname()[0] == "127.0.0.1"
    assert [
        status(Host=f"other.test:{server.port}"),
        status(Origin="http://other.test"),
        status(Origin="null"),
    ] == [403] * 3
    assert status("/api/upload", Origin="http://other.test", Content_Type="application/octet-stream") == 403
    assert status(Content_Type="text/plain") == status("/api/upload", Content_Type="text/plain") == 415
    assert [status("/api/selection", {"choice": odd}) for odd in ([], {"move": 12}, {"path": "x"})] == [
        400
    ] * 3
    assert [
        status(body={"text": 1, "stamp": ""}),
        status(body={"text": "x", "stamp": "", "path": "other.pl"}),
    ] == [400] * 2
    assert status("/api/_mine") == status("/api/replay", {"query": {}, "row": 10**6}) == 404
    assert list_file.read_text() == LISTS
    assert status() == 200
    with pytest.raises(tabiya.InputError, match=f"port {server.port} cannot be used"):
        open_server(None, server.port)

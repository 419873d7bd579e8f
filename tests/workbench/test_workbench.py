"""The whole loop in headless Chromium, and the server's guards, on a server that the test starts."""

import http.client
import json
import mimetypes
import threading

import chess
import networkx as nx
import pytest
from person import says_yes
from playwright.sync_api import expect
from support import (
    BENONI_FEN,
    FIANCHETTO,
    needs_prolog,
    random_game,
    write_games,
)

import tabiya
from tabiya.workbench.documents import Document
from tabiya.workbench.server import open_server
from tabiya.workbench.state import WorkbenchState

LISTS = "% The shelter.\nrel(bK,[bkB, % mine\n  bfp,bgp]).\n% The end.\n"
expect.set_options(timeout=30_000)


@pytest.fixture
def serve(sample, tmp_path):
    servers = []

    def start(positions=sample, rules=None):
        (tmp_path / "my.pl").write_text(LISTS)
        servers.append(
            open_server(WorkbenchState(positions, Document.of_lists(str(tmp_path / "my.pl")), rules))
        )
        threading.Thread(target=servers[-1].serve_forever, daemon=True).start()
        return servers[-1]

    yield start
    for server in servers:
        server.shutdown()


@pytest.fixture
def workbench(serve, page):
    page.goto(f"http://127.0.0.1:{serve().port}/")
    expect(page.locator(".card").first).to_be_visible()
    return page


def total_for(sample, text, support=0.05):
    return f"{len(tabiya.mine(sample, tabiya.RelevanceLists.parse(text), min_support=support))} concepts"


def test_board_and_text_stay_in_step_and_saving_keeps_comments(workbench, sample, tmp_path):
    workbench.get_by_role("button", name="(bhp)").click()
    workbench.get_by_role("button", name="New").click()
    workbench.get_by_role("button", name="(wdp)").press("Enter")
    workbench.get_by_role("button", name="(wep)").press("Space")
    expect(workbench.locator("#found")).to_contain_text(
        total_for(sample, "rel(bK,[bkB,bfp,bgp,bhp]). rel(wdp,[wep]).")
    )
    workbench.keyboard.press("Control+s")
    expect(workbench.locator("#saved")).to_have_text("Saved in my.pl")
    assert (
        tmp_path / "my.pl"
    ).read_text() == "% The shelter.\n% mine\nrel(bK,[bkB,bfp,bgp,bhp]).\n% The end.\nrel(wdp,[wep]).\n"
    workbench.locator("#text").fill("rel(bK,[bkB]).\nrel(wK,[wgp,wkb7]).")
    expect(workbench.locator("#marks mark")).to_have_text("wkb7")
    expect(workbench.locator("#faults")).to_contain_text(
        "Line 2: unknown attribute 'wkb7'. Did you mean 'wkB'?"
    )
    workbench.locator("#text").fill("rel(bK,[bkB]).\nrel(wK,[wgp,wkB]).")
    expect(workbench.locator("#picker [aria-pressed=true]")).to_have_count(3)
    workbench.locator("#support").fill("9")
    expect(workbench.locator("#found")).to_contain_text(
        total_for(sample, "rel(bK,[bkB]). rel(wK,[wgp,wkB]).", 0.2)
    )


def test_the_page_runs_where_the_system_calls_scripts_plain_text(serve, page, sample, monkeypatch):
    monkeypatch.setattr(mimetypes, "guess_type", lambda *_, **__: ("text/plain", None))
    page.goto(f"http://127.0.0.1:{serve().port}/")
    expect(page.locator("#found")).to_contain_text(total_for(sample, LISTS))


def test_a_change_from_another_editor_is_not_overwritten(workbench, tmp_path):
    workbench.get_by_role("button", name="(bhp)").click()
    (tmp_path / "my.pl").write_text("rel(wQ,[bQ]).\n")
    workbench.get_by_role("button", name="Save").click()
    expect(workbench.locator("#alert")).to_contain_text("changed in another editor")
    assert (tmp_path / "my.pl").read_text() == "rel(wQ,[bQ]).\n"
    workbench.get_by_role("button", name="Load that version").click()
    expect(workbench.locator("#text")).to_have_value("rel(wQ,[bQ]).\n")


@needs_prolog
def test_a_concept_gets_its_name_and_the_board_still_edits_the_file(workbench, sample, tmp_path):
    workbench.get_by_role("button", name="(bhp)").click()
    card = workbench.locator(f'.card[data-pattern="{FIANCHETTO}"]')
    expect(card.locator("h2")).to_have_text("king's fianchetto (Black)")
    card.get_by_role("button", name="Name it").click()
    workbench.locator("#title").fill("Tal's <b>house</b>")
    workbench.keyboard.press("Enter")
    expect(card.locator("h2")).to_contain_text("Tal's <b>house</b>")
    expect(workbench.locator("#saved")).to_have_text("Saved in my.pl")
    (concept,) = tabiya.Rules.read(tmp_path / "my.pl").own_concepts
    assert (concept.evaluate(sample) == tabiya.Pattern.parse(FIANCHETTO).evaluate(sample)).all()
    workbench.get_by_role("button", name="(bfp)").click()
    expect(workbench.locator("#found")).to_contain_text(total_for(sample, "rel(bK,[bkB,bgp,bhp])."))


def test_games_can_be_stepped_through_and_their_names_stay_text(serve, page, tmp_path):
    game = random_game(1, 50)
    game.headers["White"] = "<img src=x onerror=alert(1)>"
    positions = tabiya.read_games(write_games(tmp_path / "a.pgn", [game])).positions(move=21)
    page.goto(f"http://127.0.0.1:{serve(positions).port}/")
    page.get_by_role("button", name="Games").first.click()
    expect(page.locator("#viewer")).to_be_visible()
    expect(page.locator("#game")).to_contain_text("<img src=x")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#position svg")).to_have_attribute("aria-label", positions.shifted(1).fen(0))


def test_worth_suggestions_heat_maps_and_graph(workbench, sample):
    before = tabiya.score_lists(
        sample, tabiya.RelevanceLists.parse(LISTS), ask=False, details=False
    ).bits_saved.mean
    workbench.get_by_role("tab", name="Concepts").press("ArrowRight")
    expect(workbench.locator("#pieces figure")).to_have_count(32)
    workbench.get_by_role("tab", name="Worth").click()
    expect(workbench.locator("#savings td").nth(3)).to_contain_text(f"{before:.2f}")
    workbench.locator("#offers button").first.click()
    expect(workbench.locator("#savings td").nth(3)).not_to_contain_text(f"{before:.2f} (")
    expect(workbench.locator("#savings td").nth(1)).to_contain_text(f"{before:.2f}")
    workbench.get_by_role("tab", name="Graph").click()
    workbench.locator("#drawing circle").first.click()
    expect(workbench.locator("#pointed .card")).to_be_visible()
    with workbench.expect_download() as download:
        workbench.get_by_role("button", name="Download for Gephi").click()
    assert len(nx.read_gexf(download.value.path())) == workbench.locator("#drawing circle").count()


def test_both_guessing_games(workbench):
    board = chess.Board(BENONI_FEN)
    workbench.get_by_role("tab", name="Play").click()
    with workbench.expect_response("**/reconstruct") as reply:
        workbench.get_by_role("button", name="Tabiya guesses").click()
    while "fen" not in (turn := reply.value.json()):
        expect(workbench.locator("#question")).to_contain_text(f"{turn['asked'] + 1}. ")
        with workbench.expect_response("**/reconstruct") as reply:
            workbench.keyboard.press("y" if says_yes(turn["question"], board) else "n")
    expect(workbench.locator("#question")).to_contain_text(BENONI_FEN.split()[0])
    workbench.get_by_role("button", name="I guess").click()
    expect(workbench.locator("#standing")).to_contain_text("0 questions")
    workbench.get_by_role("button", name="g1", exact=True).click()
    expect(workbench.locator("#answers li")).to_contain_text(["Is there a white king on g1?"])
    workbench.get_by_role("button", name="Give up").click()
    expect(workbench.locator("#standing")).to_contain_text("You gave up after 1 questions; Tabiya needs")


def test_other_hosts_origins_and_odd_requests_are_refused(serve, tmp_path):
    server = serve()

    def status(path="/api/save", body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", server.port)
        sent = {"Content-Type": "application/json"} | {
            name.replace("_", "-"): value for name, value in headers.items()
        }
        connection.request(
            "POST",
            path,
            json.dumps(body or {"text": "x", "stamp": Document(tmp_path / "my.pl").read()[1]}),
            sent,
        )
        return connection.getresponse().status

    assert server.socket.getsockname()[0] == "127.0.0.1"
    assert [
        status(Host=f"other.test:{server.port}"),
        status(Origin="http://other.test"),
        status(Origin="null"),
    ] == [403] * 3
    assert status(Content_Type="text/plain") == 415
    assert [
        status(body={"text": 1, "stamp": ""}),
        status(body={"text": "x", "stamp": "", "path": "other.pl"}),
    ] == [400] * 2
    assert status("/api/_mine") == status("/api/game", {"row": 10**6}) == 404
    assert (tmp_path / "my.pl").read_text() == LISTS
    assert status() == 200
    with pytest.raises(tabiya.InputError, match=f"port {server.port} cannot be used"):
        open_server(None, server.port)

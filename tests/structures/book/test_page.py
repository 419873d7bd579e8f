import re
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import chess
import numpy as np
import pytest
from playwright.sync_api import expect
from support import games_in

from tabiya.stats import Estimate
from tabiya.structures.atlas import AtlasPlayer, Preference
from tabiya.structures.book import pages, write_atlas, write_book
from tabiya.structures.book.counts import game_lists
from tabiya.structures.book.diagrams import main_plans
from tabiya.structures.chapters import Plans, SideScore

DRAWN = "uses => uses.map(use => [use.getAttribute('href'), use.x.baseVal.value, use.y.baseVal.value])"

LISTED = """keys => Promise.all(keys.map(async ([key, name]) => {
    const {entries} = await GameList.open(await Volume.named(name), key);
    return entries.map(({id, ply, span, reversed}) => [id, ply, ply + span, Number(reversed)]);
}))"""


@pytest.fixture(scope="module")
def address(book, tmp_path_factory):
    path = tmp_path_factory.mktemp("book") / "atlas.html"
    write_book(book, path)
    return path.as_uri()


@pytest.fixture(scope="module")
def folder(mixed, tmp_path_factory):
    """The address of a book whose games are in files beside it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pages, "GAMES_IN_PAGE", 0)
        return write_atlas(mixed, tmp_path_factory.mktemp("folder"))[0].as_uri()


def seen(page, board):
    """The pieces on the screen, read as if White were at the bottom."""
    pieces = {}
    for name, x, y in page.locator(f".page:visible {board} use").evaluate_all(DRAWN):
        colour, _, piece = name[1:].partition("-")
        if colour in chess.COLOR_NAMES:
            square = chess.square(x // 45, 7 - y // 45)
            pieces[square] = chess.Piece(chess.PIECE_NAMES.index(piece), colour == "white")
    return pieces


def turned(pieces):
    return {63 - square: piece for square, piece in pieces.items()}


def arrows(page, board):
    paths = page.locator(f".page:visible {board} [data-arrow]")
    return paths.evaluate_all("paths => paths.map(path => path.dataset.arrow.slice(1))")


def squares_of(plan):
    squares = re.findall("[a-h][1-8]", str(plan))
    return [tail + head for tail, head in pairwise(squares)]


def test_the_text_has_no_attribute_codes(book, tmp_path):
    write_book(book, tmp_path / "atlas.html")
    assert not re.findall(r"\b[wb][a-h]p\b|\b[wb][kq][RNB]\b", (tmp_path / "atlas.html").read_text("utf-8"))


def test_a_plan_has_its_diagram_and_an_address_and_leads_to_its_model_game(page, mixed, folder):
    page.goto(folder)
    page.click(".entries b >> nth=0")
    plan = mixed[0].plans.of("black")[0]
    page.click("#chapter-1 .chapter-head .black .notation >> nth=0")
    page.reload()
    assert set(arrows(page, ".lead")) > set(squares_of(plan))
    assert arrows(page, ".shown") == squares_of(plan)
    assert seen(page, ".shown") == chess.Board(plan.fen).piece_map()
    scrolled = page.evaluate("scrollY")
    page.click(".shown .model a")
    game = mixed[0].model_games[plan.model_game]
    [played] = [played for played in game.plans if mixed[0].plans[played.index] == plan]
    expect(page.locator("#chapter-1 .shown")).to_have_count(0)
    position = game.board(played.plies[0] - 1).piece_map()
    assert seen(page, ".viewer") == (turned(position) if game.reversed else position)
    assert arrows(page, ".viewer") == squares_of(played.plan)
    page.go_back()
    page.wait_for_selector(".shown")
    assert page.evaluate("scrollY") == scrolled > 0


def test_the_pages_lists_are_the_atlass(page, dossier, tmp_path):
    write_book(dossier, tmp_path / "atlas.html")
    page.goto((tmp_path / "atlas.html").as_uri())
    lists = {key: found for key, found in game_lists(dossier).items() if found.games}
    opened = page.evaluate(LISTED, [[key, found.volume.id] for key, found in lists.items()])
    for found, entries in zip(lists.values(), opened, strict=True):
        columns = found.among(dossier.library.volume(found.volume))[1]
        assert len(entries) == found.games and entries == np.column_stack(columns).tolist()


def test_a_count_opens_its_games_from_the_files_beside_the_page(page, mixed, folder, career):
    page.goto(folder + "#chapter=1")
    plan, (ids, plies, _, is_reversed) = mixed[0].plans[0], mixed[0].plans[0].moments.columns()
    page.click("#chapter-1 [data-show=plan-1] h4 .count")
    expect(page.locator("#list-about")).to_have_text(f"{plan.games} games, the highest-rated first.")
    place = int(is_reversed.argmax())
    page.fill("#list-games input", f"rival {ids[place]} pupil {2010 + ids[place] % 10}")
    page.click(f"#list-games [value='{ids[place]}']")
    page.reload()
    page.wait_for_selector("#list .board svg")
    [game] = games_in("[White" + career.read_text("utf-8").split("[White ")[ids[place] + 1].join(" \n"))
    board = list(game.mainline())[plies[place] - game.ply() - 1].board()
    assert seen(page, ".viewer") == (turned(board.piece_map()) if plan.side == "white" else board.piece_map())
    assert arrows(page, ".viewer") == squares_of(plan.mirrored())
    with page.expect_download() as saving:
        page.click("#download")
    saved = games_in(Path(saving.value.path()).read_text("utf-8"))
    assert len(saved) == plan.games and not any(one.errors for one in saved)
    assert list(game.mainline_moves()) in [list(one.mainline_moves()) for one in saved]


def test_a_page_says_how_to_get_the_games_that_it_lacks(page, mixed, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "GAMES_IN_PAGE", 3 * 7)
    write_book(mixed, tmp_path / "short.html")
    page.goto((tmp_path / "short.html").as_uri() + "#list=1")
    expect(page.locator("#list-about")).to_contain_text(f"The first 7 of {mixed[0].games} games")
    assert page.inner_text("#list-about code").startswith("tabiya atlas-games ATLAS 1 GAMES")
    assert page.locator("#list-games li").count() == 7
    (tmp_path / "alone.html").write_text(pages.Book(mixed).page(with_games=False), "utf-8")
    page.goto((tmp_path / "alone.html").as_uri() + "#list=1")
    expect(page.locator("#list-about")).to_contain_text("must be kept beside this page")


def test_a_step_of_a_route_opens_the_games_that_play_its_moves(page, mixed, folder):
    edge = mixed.transitions[0]
    page.goto(f"{folder}#map&from={edge.source + 1}&to={edge.target + 1}")
    page.click("#routes .count >> nth=0")
    expect(page.locator("#list-about")).to_contain_text(f"{edge.moves_games} games")


def test_search_knows_other_names_and_aims_and_ignores_accents(page, book, tmp_path):
    plans = Plans(
        [
            replace(
                book[0].plans[0], model_game=None, aims=("carries out the minority attack", "stops the IQP")
            )
        ]
    )
    chapters = (
        replace(book[0], plans=plans, model_games=()),
        replace(book[1], title="Grünfeld", aliases=("IQP",)),
    )
    write_book(replace(book, structures=chapters, transitions=()), tmp_path / "atlas.html")
    page.goto((tmp_path / "atlas.html").as_uri())
    for words, found in (("Minority attack", [1]), ("grunfeld", [2]), ("iqp  GRÜN", [2]), ("Dragon", [])):
        page.fill("#filter", words)
        assert [int(name[0]) for name in page.locator(".entries b:visible").all_inner_texts()] == found
    page.fill("#filter", "IQP")  # the second chapter is called so, and the first only speaks of it
    tops = [entry.bounding_box() for entry in page.locator(".entries li:visible").all()]
    assert (tops[0]["y"], tops[0]["x"]) > (tops[1]["y"], tops[1]["x"])


def test_a_model_game_is_stepped_through_from_its_key_position(page, address, book, awkward_name):
    game = book[0].model_games[0]
    page.goto(address + "#chapter=1")
    assert (
        page.inner_text("#chapter-1 .game-title").startswith(awkward_name) and not page.locator("img").count()
    )
    assert seen(page, ".viewer") == game.board().piece_map()
    assert arrows(page, ".viewer") == squares_of(game.plans[0].plan)
    for key in ("ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft", "f"):
        page.keyboard.press(key)
    page.reload()
    assert seen(page, ".viewer") == turned(game.board(game.key_ply + 2).piece_map())
    plies = sorted({ply for played in game.plans for ply in played.plies})
    marked = [move.split(".")[-1] for move in page.locator("#chapter-1 .planned").all_inner_texts()]
    assert marked == [game.board(ply - 1).san(chess.Move.from_uci(game.moves[ply - 1])) for ply in plies]
    page.click("#chapter-1 [data-step=key]")
    page.click("#chapter-1 [data-step=plan]")
    assert seen(page, ".viewer") == turned(game.board(plies[0]).piece_map())


def test_a_reversed_game_is_shown_from_the_side_that_has_whites_pawns(page, address, book):
    game = book[0].model_games[1]
    page.goto(address + "#chapter=1")
    page.click("#chapter-1 .model-games a >> nth=1")
    expect(page.locator("#chapter-1 .game-remark")).to_contain_text("reversed")
    assert seen(page, ".viewer") == turned(game.board().piece_map())
    assert arrows(page, ".viewer") == squares_of(game.plans[0].plan)
    assert page.inner_text("#chapter-1 .moves button >> nth=0").startswith("1...")


def test_the_page_replays_and_writes_moves_as_python_chess_does(page, address, random_games):
    special = "1. e4 a6 2. e5 d5 3. exd6 Nc6 4. Nf3 Bg4 5. Be2 Qd7 6. O-O O-O-O 7. dxe7 a5 8. exd8=N *"
    pinned = (
        "1. e4 e5 2. d4 Bb4+ 3. Nc3 a6 4. Ne2 h6 5. a4 Bxc3+ 6. Nxc3 a5 7. Ra3 b6 8. h4 c6 9. Rh3 d6 10. Nb1 "
    )
    pinned += "g6 11. Rae3 Na6 12. Qf3 Rb8 13. Bc4 Rb7 14. Nd2 Ra7 15. Qxf7+ Rxf7 *"
    games = [*games_in(f"{special}\n\n{pinned}\n\n1. f3 e5 2. g4 Qh4# *"), *random_games[-8:]]
    lines = [[move.uci() for move in game.mainline_moves()] for game in games]
    assert len(lines[0]) == 15
    page.goto(address)
    for line in lines:
        board, expected, san = chess.Board(), [chess.STARTING_BOARD_FEN], []
        for move in line:
            san.append(board.san_and_push(chess.Move.from_uci(move)))
            expected.append(board.board_fen())
        assert (
            page.evaluate("([fen, line]) => GameViewer.replay(fen, line)", [chess.STARTING_FEN, line])
            == expected
        )
        assert page.evaluate("([fen, line]) => sanOfMoves(fen, line)", [chess.STARTING_FEN, line]) == san


def test_the_maps_routes_are_the_atlass(page, address, book):
    page.goto(address + "#map")
    for start, end in ((0, 2), (1, 0), (1, 2), (2, 1)):
        page.select_option("#from", str(start + 1))
        page.select_option("#to", str(end + 1))
        shown = [route.locator("b").all_inner_texts() for route in page.locator("#routes li").all()]
        assert shown == [list(map(str, route.moves)) for route in book.routes(start, end)]
    assert any(book.routes(0, end) for end in (1, 2, 3))


def test_no_page_scrolls_sideways_on_a_phone_and_a_wrong_address_opens_the_contents(page, address):
    page.set_viewport_size({"width": 390, "height": 800})
    places = {
        "chapter=1": "chapter-1",
        "map&from=1&to=3": "map",
        'chapter=9"9': "contents",
        "list=1": "list-games",
    }
    for place, shown in places.items():
        page.goto(f"{address}#{place}")
        page.wait_for_selector(f"#{shown}", state="visible")
        assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_printing_draws_every_chapter_diagram_and_game_whatever_was_searched_for(page, address, book):
    page.goto(address)
    page.evaluate("() => { window.print = () => dispatchEvent(new Event('beforeprint')) }")
    page.fill("#filter", "no such thing")
    page.click("#print")
    page.emulate_media(media="print")
    assert (
        page.locator(".chapter:visible").count() == page.locator(".entries li:visible").count() == len(book)
    )
    assert page.locator(".diagram:empty").count() == 0
    assert page.locator(".printed-game:visible").count() == sum(len(s.model_games) for s in book)


def test_a_players_book_leads_with_findings_and_takes_their_side(page, book, tmp_path, awkward_name):
    def preference(place, share, q_value):
        return Preference(
            name=f"number {share}",
            pattern=book[0].pattern,
            player_side="black",
            structure=place,
            games=40,
            share=share,
            against_share=0.2,
            q_value=q_value,
        )

    poor = SideScore(200, 0.4, 0.5, Estimate(-0.1, (-0.15, -0.05)), 0.001, 0.01)
    theirs = replace(
        book,
        structures=(
            replace(book[0], player_side="black", score=poor),
            *(replace(s, score=None) for s in book[1:]),
        ),
        player=AtlasPlayer(name=awkward_name, white_games=0, black_games=400, score=None),
        against_games=1_000,
        preferences=(preference(0, 0.5, 0.001), preference(None, 0.1, 0.001), preference(1, 0.3, 0.4)),
    )
    write_book(theirs, tmp_path / "atlas.html")
    page.goto((tmp_path / "atlas.html").as_uri())
    assert page.inner_text("h1").endswith(awkward_name)
    listed = {
        part: page.locator(f"#{part} b").all_inner_texts() for part in ("seeks", "avoids", "above", "below")
    }
    assert listed == {
        "seeks": [book[0].name],
        "avoids": ["number 0.1"],
        "above": [],
        "below": [book[0].name],
    }
    assert "clearly worse than expected, scoring 40% against 50% over 200 games" in page.inner_text("#below")
    page.goto((tmp_path / "atlas.html").as_uri() + "#chapter=1")
    page.wait_for_selector("#chapter-1 .lead svg")
    assert seen(page, ".lead") == turned(main_plans(book[0], 2).pieces)

import re
from dataclasses import replace
from itertools import pairwise

import chess
import pytest
from support import games_in

from tabiya.stats import Estimate
from tabiya.structures.atlas import AtlasPlayer, Preference
from tabiya.structures.book import write_book
from tabiya.structures.chapters import SideScore

DRAWN = "uses => uses.map(use => [use.getAttribute('href'), use.x.baseVal.value, use.y.baseVal.value])"


@pytest.fixture(scope="module")
def address(book, tmp_path_factory):
    path = tmp_path_factory.mktemp("book") / "atlas.html"
    write_book(book, path)
    return path.as_uri()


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


def test_a_chosen_plan_is_drawn_alone_and_kept_in_the_address(page, address, book):
    page.goto(address)
    page.click(".entries a >> nth=0")
    page.wait_for_selector("#chapter-1 .lead svg")
    plan = book[0].plans.of("black")[0]
    assert set(arrows(page, ".lead")) > set(squares_of(plan))
    page.click("#chapter-1 .black .notation >> nth=0")
    page.reload()
    assert arrows(page, ".lead") == squares_of(plan)
    assert seen(page, ".lead") == chess.Board(plan.fen).piece_map()
    page.go_back()
    page.wait_for_selector("#contents", state="visible")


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
    page.click("#chapter-1 [data-game='2']")
    assert seen(page, ".viewer") == turned(game.board().piece_map())
    assert arrows(page, ".viewer") == squares_of(game.plans[0].plan)
    assert page.inner_text("#chapter-1 .moves button >> nth=0").startswith("1...")


def test_the_page_replays_moves_as_python_chess_does(page, address, random_games):
    special = "1. e4 a6 2. e5 d5 3. exd6 Nc6 4. Nf3 Bg4 5. Be2 Qd7 6. O-O O-O-O 7. dxe7 a5 8. exd8=N *"
    games = [*games_in(special), *random_games[-8:]]
    lines = [[move.uci() for move in game.mainline_moves()] for game in games]
    assert len(lines[0]) == 15
    page.goto(address)
    for line in lines:
        board, expected = chess.Board(), [chess.STARTING_BOARD_FEN]
        for move in line:
            board.push_uci(move)
            expected.append(board.board_fen())
        assert (
            page.evaluate("([fen, line]) => GameViewer.replay(fen, line)", [chess.STARTING_FEN, line])
            == expected
        )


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
    for place, shown in (("chapter=1", "chapter-1"), ("map&from=1&to=3", "map"), ('chapter=9"9', "contents")):
        page.goto(f"{address}#{place}")
        page.wait_for_selector(f"#{shown}", state="visible")
        assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_printing_draws_every_diagram_and_game(page, address, book):
    page.goto(address)
    page.evaluate("() => { window.print = () => dispatchEvent(new Event('beforeprint')) }")
    page.click("#print")
    page.emulate_media(media="print")
    assert page.locator(".chapter:visible").count() == len(book)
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
        "seeks": ["1. number 0.5"],
        "avoids": ["number 0.1"],
        "above": [],
        "below": [f"1. {book[0].name}"],
    }
    assert "40% in 200 games, where 50% was expected: −10.0 (−15.0 to −5.0)" in page.inner_text("#below")
    page.goto((tmp_path / "atlas.html").as_uri() + "#chapter=1&show=pawns")
    page.wait_for_selector("#chapter-1 .lead svg")
    assert seen(page, ".lead") == turned(book[0].diagram().pieces)

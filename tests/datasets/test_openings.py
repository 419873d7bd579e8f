"""The opening of a game that has no ECO tag comes from its moves."""

import io

import chess
import chess.pgn
import numpy as np
import pandas as pd
import pytest
from support import DATA, games_in, needs_data, write_games

import tabiya
from tabiya.datasets.openings import CODES, OPENING_PLIES, eco_codes, eco_from_moves, opening_lines
from tabiya.datasets.sample import HeldGames
from tabiya.datasets.variations import turned_games
from tabiya.structures.names import commonest_openings

NAJDORF = "1. e4 c5 2. Nf3 d6 3. d4 cxd4 4. Nxd4 Nf6 5. Nc3 a6 6. h3 e5"
WINAWER = "1. e4 e6 2. d4 d5 3. Nc3 Bb4 4. Ne2 dxe4"
# Each game's moves, its tags, and its code.
GAMES = [
    (NAJDORF, {}, "B90"),
    ("1. Nf3 d6 2. e4 c5 3. Nc3 a6 4. d4 cxd4 5. Nxd4 Nf6 6. h3 e6", {"ECO": "?"}, "B90"),
    ("1. c4 e6 2. Nc3 Nf6 3. d4 Bb4 4. Qc2 O-O", {"ECO": ""}, "E32"),
    (WINAWER, {"ECO": "French"}, "C15"),
    (WINAWER.replace("dxe4", "Nc6"), {"ECO": "B91"}, "B91"),
    ("1. a3 h6", {}, "A00"),
    ("2. Nf3 Nc6 3. Bb5 f5", {"FEN": "rnbqkbnr/pppp1ppp/8/4p3/4P3/8/PPPP1PPP/RNBQKBNR w KQkq - 0 2"}, "C63"),
    ("1. e4 Kd7", {"FEN": "4k3/8/8/8/8/8/4P3/4K3 w - - 0 1"}, None),
]


def game_of(moves, tags):
    header = "".join(f'[{name} "{value}"]\n' for name, value in ({"Event": "?"} | tags).items())
    return chess.pgn.read_game(io.StringIO(f"{header}\n{moves} *"))


@pytest.fixture
def pgn(tmp_path):
    games = [game_of(moves, tags | {"White": f"w{n}"}) for n, (moves, tags, _) in enumerate(GAMES)]
    return write_games(tmp_path / "games.pgn", games)


@pytest.fixture(params=["pgn", "table", "corpus"])
def source(request, pgn):
    if request.param == "table":
        rows = [{"White": game.headers["White"], "pgn": str(game)} for game in games_in(pgn.read_text())]
        pd.DataFrame(rows).to_csv(pgn.with_suffix(".csv"), index=False)
        return pgn.with_suffix(".csv")
    if request.param == "corpus":
        tabiya.import_games(tabiya.read_games(pgn), pgn.with_name("corpus"))
        return pgn.with_name("corpus")
    return pgn


def whites(games):
    return games.table().column("white").to_pylist()


def test_every_code_has_legal_lines_that_lead_to_it_alone(tmp_path):
    lines = opening_lines()
    assert sorted({code for code, _ in lines}) == CODES
    assert max(len(moves) for _, moves in lines) <= OPENING_PLIES
    movetexts = (chess.Board().variation_san(moves) for _, moves in lines)  # it refuses an illegal move
    (tmp_path / "lines.pgn").write_text("".join(f'[Event "?"]\n\n{moves} *\n\n' for moves in movetexts))
    games = tabiya.read_games(tmp_path / "lines.pgn").table()
    assert eco_codes(games).to_pylist() == [code for code, _ in lines]


def test_a_valid_tag_wins_and_the_moves_decide_otherwise(source):
    table, expected = tabiya.read_games(source).table(), [code for *_, code in GAMES]
    assert eco_codes(table).to_pylist() == expected
    assert eco_codes(turned_games(table, np.ones(len(table), bool))).to_pylist() == expected


def test_the_filter_takes_games_with_no_tag(source):
    games = tabiya.read_games(source, eco="B90-B99")
    assert whites(games) == ["w0", "w1", "w4"]
    assert games.report.games == 3
    assert whites(tabiya.read_games(source, eco="C", limit=1)) == ["w3"]
    assert whites(HeldGames(tabiya.read_games(source)).select(eco="C")) == ["w3", "w6"]


def test_an_empty_selection_names_the_filter_that_emptied_it(pgn):
    with pytest.raises(tabiya.EmptySelectionError, match=r'`eco="D"` removed the last 1\.'):
        tabiya.read_games(pgn, eco="D", player="w0").table()


def test_rows_of_positions_take_their_games_opening(tmp_path):
    games = [game_of(NAJDORF, {}), game_of(WINAWER, {})]
    plies = [
        {"game": n, "fen": node.board().fen()} for n, game in enumerate(games) for node in game.mainline()
    ]
    ends = [{"fen": game.end().board().fen(), "moves": str(game.mainline())} for game in games]
    for name, rows, count in (("plies.csv", plies, 12), ("ends.csv", ends, 1)):
        pd.DataFrame(rows).to_csv(tmp_path / name, index=False)
        positions = tabiya.read_games(tmp_path / name, eco="B90", rows="positions").positions()
        assert (len(positions), positions.fen(count - 1)) == (count, games[0].end().board().fen())


def test_find_shows_the_code_and_exports_the_tags_as_written(cli, pgn):
    cli("find", pgn, "--eco", "B90", "--pattern", "[wK=e1]", "-o", "found.pgn", "-o", "found.csv")
    assert pd.read_csv("found.csv")["eco"].tolist() == ["B90", "B90"]
    exported = games_in(pgn.with_name("found.pgn").read_text())
    assert [game.headers.get("ECO") for game in exported] == [None, "?"]


def test_an_atlas_names_the_openings(pgn):
    first = commonest_openings(tabiya.read_games(pgn).table())[0]
    assert (first.name, first.games) == ("Najdorf Sicilian", 3)


def test_a_narrative_names_the_opening(pgn):
    narratives = list(map(str, tabiya.narrate(tabiya.read_games(pgn))))
    assert "as opening B90." in narratives[0] and "as an unnamed opening." in narratives[-1]


@needs_data
def test_most_codes_agree_with_the_tags_of_masters_games():
    games = tabiya.read_games(DATA / "games" / "masters-03.pgn.zst").table()
    tags, codes = (np.array(x.to_pylist()) for x in (games.column("eco"), eco_from_moves(games)))
    assert (codes == tags).mean() > 0.8

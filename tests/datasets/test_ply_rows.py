"""A table with a row for each half-move gives the games that were played, and every row is used."""

import csv
import random

import chess
import pytest
from support import needs_prolog

import tabiya

GAMES = [
    "e4 e5 Nf3 Nc6 Bb5 a6 Bxc6 dxc6 O-O f6",
    "e4 c5 c3 d5 exd5 Qxd5 d4 cxd4 cxd4 Nc6 Nf3 e6 Nc3 Qd8 Bd3 Nf6 O-O Be7",  # an isolated pawn stands
    "e4 c5 c3 d5 exd5 Qxd5 d4 cxd4 cxd4 e5 dxe5 Qxe5+ Be2 Nc6 Nf3",  # it is there for a moment
]


def rows():
    for game, line in enumerate(GAMES):
        board = chess.Board()
        for ply, san in enumerate(line.split()):
            before, move = board.fen(), board.push_san(san)
            moves = {"san": san, "move": move.uci()}
            yield {"game_id": game, "ply": ply, "before": before, "after": board.fen(), **moves}


def write(path, names, table=None):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow("fen" if name in ("before", "after") else name for name in names.split())
        writer.writerows([row[name] for name in names.split()] for row in table or rows())
    return path


def lines(games):
    table = games.whole_games()
    return [" ".join(node.san() for node in table.game(row).mainline()) for row in range(len(table))]


WITH_FENS = [
    "game_id ply before san",
    "game_id ply san after",
    "game_id before move",
    "before san",
    "move after",
]


@pytest.mark.parametrize("names", [*WITH_FENS, "game_id ply san", "game_id move", "ply san"])
def test_rows_are_joined_into_their_games(tmp_path, names):
    games = tabiya.read_games(write(tmp_path / "a.csv", names))
    assert lines(games) == GAMES
    found = tabiya.find(games, tabiya.concepts_called("e4, c3"))
    assert (found.games, found.searched) == (2, 3)
    tabiya.import_games(games, tmp_path / "corpus")
    assert lines(tabiya.read_games(tmp_path / "corpus")) == GAMES


@pytest.mark.parametrize("names", ["game_id ply before san", "game_id ply san after", "game_id ply san"])
def test_the_rows_may_come_in_any_order(tmp_path, names):
    table = list(rows())
    random.Random(0).shuffle(table)
    assert sorted(lines(tabiya.read_games(write(tmp_path / "a.csv", names, table)))) == sorted(GAMES)


@pytest.mark.parametrize("names", WITH_FENS)
def test_with_no_move_chosen_each_row_gives_its_position(tmp_path, names):
    games = tabiya.read_games(write(tmp_path / "a.csv", names)).with_moves()
    positions = games.default_positions(tabiya.Plies())
    column = "before" if "before" in names else "after"
    assert [positions.fen(index) for index in range(len(positions))] == [row[column] for row in rows()]


@needs_prolog
def test_a_structure_must_stand_in_the_joined_game(cli, tmp_path):
    cli("import", write(tmp_path / "a.csv", WITH_FENS[0]), "-o", "corpus")
    for source in ("a.csv", "corpus"):
        assert cli("find", source, "--concept", "isolated_queens_pawn", "--json")["games"] == 1


def test_missing_rows_are_never_bridged(tmp_path):
    table = [row for row in rows() if row["game_id"] or row["ply"] not in (2, 3)]
    with pytest.warns(tabiya.TabiyaWarning, match="none numbered 3. Add the missing rows"):
        assert lines(tabiya.read_games(write(tmp_path / "a.csv", "game_id ply san", table))) == GAMES[1:]
    with pytest.warns(tabiya.TabiyaWarning, match="separate stretches"):
        stretches = lines(tabiya.read_games(write(tmp_path / "b.csv", WITH_FENS[0], table)))
    assert stretches == ["e4 e5", "Bb5 a6 Bxc6 dxc6 O-O f6", *GAMES[1:]]


def test_a_tag_may_choose_among_the_rows_of_a_game(tmp_path):
    assert lines(tabiya.read_games(write(tmp_path / "a.csv", WITH_FENS[0]), tag="ply=2")) == [
        "Nf3",
        "c3",
        "c3",
    ]

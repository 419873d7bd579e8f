"""A model knows its games again, whatever copy of them it is given."""

import chess
import chess.pgn
import numpy as np
import pytest

import tabiya
from tabiya.datasets.learned_games import (
    fingerprints_of,
    is_learned,
    leave_out_learned,
    stored_fingerprints,
)

LEARNED, OTHER = "e2e4 e7e5 g1f3 b8c6 f1c4 f8c5 e1g1", "e2e4 e7e5 g1f3 b8c6 f1c4 f8c5 c2c3"


def pgn(moves, *, mirrored=False, **tags):
    game = chess.pgn.Game()
    line = list(map(chess.Move.from_uci, moves.split()))
    if mirrored:
        game.setup(chess.Board().mirror())
        line = [chess.Move(move.from_square ^ 56, move.to_square ^ 56) for move in line]
    game.add_line(line)
    game.headers.update(tags)
    return f"{game}\n\n"


def games(folder, *texts, **filters):
    path = folder / f"{len(list(folder.iterdir()))}.pgn"
    path.write_text("".join(texts))
    return tabiya.read_games(path, **filters)


@pytest.mark.parametrize("learned_mirrored", [False, True])
def test_a_copy_is_learned_with_any_tags_and_in_either_colour(tmp_path, learned_mirrored):
    seen = fingerprints_of(games(tmp_path, pgn(LEARNED, White="Anna", mirrored=learned_mirrored)).table())
    copies = games(
        tmp_path,
        pgn(LEARNED, White="A. N. Other", Date="1999.??.??", Result="1-0"),
        pgn(LEARNED, FEN=chess.STARTING_FEN, SetUp="1"),
        pgn(LEARNED, mirrored=True),
        pgn(OTHER, White="Anna"),
        pgn(OTHER, mirrored=True),
    )
    assert is_learned(copies.table(), seen).tolist() == [True, True, True, False, False]


@pytest.mark.filterwarnings("ignore::tabiya.TabiyaWarning")
def test_a_game_that_was_turned_for_a_player_is_still_learned(tmp_path):
    texts = pgn(LEARNED, Black="Boris"), pgn(OTHER, Black="Boris")
    seen = fingerprints_of(games(tmp_path, *texts).table(), np.array([0]))
    turned = games(tmp_path, *texts, player="Boris", player_as="white").positions(move=2).games
    assert turned.turned.all()
    assert is_learned(turned, seen).tolist() == [True, False]


def test_games_that_are_left_out_are_counted_and_none_left_is_refused(tmp_path):
    table = games(tmp_path, pgn(LEARNED), pgn(OTHER)).table()
    seen = fingerprints_of(table, np.array([0]))
    with pytest.warns(tabiya.TabiyaWarning, match="Left out 1 of the 2 games"):
        assert leave_out_learned(table, np.array([0, 0, 1]), seen).tolist() == [False, False, True]
    with pytest.raises(tabiya.EmptySelectionError, match="learned from all of these games"):
        leave_out_learned(table, np.array([0, 0]), seen)


@pytest.mark.parametrize("seen", [[3, 0, 5], [1.0, 2.0], [[1, 2]]])
def test_damaged_fingerprints_are_refused(seen):
    with pytest.raises(ValueError, match="'seen'"):
        stored_fingerprints({"seen": np.array(seen)})

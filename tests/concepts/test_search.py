from itertools import groupby

import chess
import numpy as np
import pytest
from support import boards_of, slow_attributes, slow_holds, write_games

import tabiya


@pytest.fixture(scope="module")
def random_games(random_games):
    """A third of the shared games, of every length."""
    return random_games[2::3]


@pytest.fixture(scope="module")
def random_file(tmp_path_factory, random_games):
    return write_games(tmp_path_factory.mktemp("games") / "some.pgn", random_games)


@pytest.fixture(scope="module")
def histories(random_games):
    return [
        [(slow_attributes(board), slow_attributes(board.mirror())) for board in boards_of(game)]
        for game in random_games
    ]


def first_run(flags, shortest):
    at = 0
    for holds, run in groupby(flags):
        length = len(list(run))
        if holds and length >= shortest:
            return at, length
        at += length
    return None


@pytest.mark.parametrize("pattern", ["[wep=4] & [bep!=7]", "[wK=g1|f1] & [e2=-]", "[wX!=-]"])
@pytest.mark.parametrize(("colours", "duration"), [("as-given", 1), ("swapped", 9), ("either", 4)])
def test_find_gives_the_first_long_enough_run_in_each_game(
    random_file, histories, pattern, colours, duration
):
    expected = {}
    for game, history in enumerate(histories):
        sides = {"as-given": [0], "swapped": [1], "either": [0, 1]}[colours]
        runs = [first_run([slow_holds(pattern, pair[side]) for pair in history], duration) for side in sides]
        if any(runs):
            expected[game] = min(filter(None, runs), key=lambda run: run[0])
    found = tabiya.find(tabiya.read_games(random_file), pattern, colours=colours, min_duration=duration)
    assert {row.game: (row.ply, row.duration) for row in found.to_frame().itertuples()} == expected
    assert found.games == len(expected) > 0


def test_several_concepts_are_counted_each_and_together(random_file, histories):
    patterns = ["[wep=4]", "[bdp=5]"]
    shows = np.array(
        [[any(slow_holds(p, own) for own, _ in history[10:21:2]) for history in histories] for p in patterns]
    )
    found = tabiya.find(tabiya.read_games(random_file), patterns, move="5-10")
    assert [results.total for results in found.results_by_concept] == shows.sum(1).tolist()
    assert found.games == shows.any(0).sum()


def test_trends_count_games_by_move_and_year(random_file, random_games, histories, tmp_path):
    frame = tabiya.trend(tabiya.read_games(random_file), "[wep=4]", year_step=10)
    rows = frame.set_index(["by", "value"])
    at_20 = [
        any(slow_holds("[wep=4]", own) for own, _ in history[39:41])
        for history in histories
        if len(history) > 39
    ]
    assert rows.loc[("move", 20), ["games", "matching"]].tolist() == [len(at_20), sum(at_20)]
    scores = [
        {"1-0": 1, "0-1": 0}.get(game.headers["Result"], 0.5)
        for game, history in zip(random_games, histories, strict=True)
        if game.headers["Date"].startswith("200") and any(slow_holds("[wep=4]", own) for own, _ in history)
    ]
    assert rows.loc[("year", 2000), "score"] == pytest.approx(np.mean(scores))
    tabiya.plot_trend(frame, tmp_path / "trend.svg")
    assert "mean rating" in (tmp_path / "trend.svg").read_text()


def test_positions_are_searched_as_the_games_are_at_those_plies(random_file):
    games, patterns = tabiya.read_games(random_file), ["[wep=4]", "[bdp=5]"]
    positions = games.positions(ply="10-20")
    found, expected = tabiya.find(positions, patterns), tabiya.find(games, patterns, ply="10-20")
    assert found.to_frame().equals(expected.to_frame()) and found.results == expected.results
    assert tabiya.trend(positions, patterns).equals(tabiya.trend(games, patterns, ply="10-20"))
    fens = [chess.STARTING_FEN, "4k3/8/8/8/4P3/8/8/4K3 b - - 0 1"]
    assert tabiya.find(fens, patterns).to_frame()["game"].tolist() == [1]

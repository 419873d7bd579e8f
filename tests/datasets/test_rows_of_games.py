"""A table with a row for each position, in which the rows that share an id are one game."""

import os
from pathlib import Path

import numpy as np
import pytest

import tabiya
from tabiya.concepts.evidence import Results

FILES = Path(__file__).with_name("files")
ONE_WIN_EACH = Results(wins=1, losses=1)


@pytest.fixture(params=["rows-game.csv", "rows-game_id.csv", "interleaved"])
def games(request, tmp_path):
    if request.param != "interleaved":
        return tabiya.read_games(FILES / request.param)
    header, *rows = (FILES / "rows-game.csv").read_text().splitlines()
    rows.sort(key=lambda row: int(row.split(",")[7]))
    (tmp_path / "mixed.csv").write_text("\n".join([header, *rows]))
    return tabiya.read_games(tmp_path / "mixed.csv")


def test_find_gives_each_games_earliest_row(games):
    found = tabiya.find(games, "[wK=e1]")
    assert (found.games, found.searched, found.positions) == (2, 2, 18)
    assert found.results == found.baseline == ONE_WIN_EACH
    assert found.to_frame()[["ply", "duration"]].values.tolist() == [[0, 10], [0, 7]]
    assert tabiya.find(games, "[wK=e1]", min_duration=8).results == Results(wins=1)
    assert tabiya.find(games, "[wdp=5]").to_frame()[["ply", "duration"]].values.tolist()[0] == [5, 3]


def test_trend_counts_each_game_once(games):
    frame = tabiya.trend(games, "[wdp=4]")
    assert frame.query("by == 'rating'")[["games", "matching"]].values.tolist() == [[2, 1]]
    by_move = frame.query("by == 'move'")
    assert by_move["games"].tolist() == [2, 2, 2, 2, 2, 1]
    assert by_move["matching"].tolist() == [0, 1, 1, 0, 0, 0]


def test_evidence_and_imports_count_each_game_once(games, tmp_path):
    positions = games.positions()
    assert Results.of(positions, np.ones(18, bool)) == ONE_WIN_EACH
    assert tabiya.mine(games, None, max_length=1).baseline.results == ONE_WIN_EACH
    imported = tabiya.import_games(games, tmp_path / "corpus")
    assert (imported.games, imported.repeats, imported.total) == (2, 0, 2)


def test_where_takes_a_games_first_row(games):
    assert games.where(tabiya.Pattern.parse("[bK=e8]"), when="first").positions().ply.tolist() == [0, 0]


def test_a_corpus_is_read_from_a_folder_whose_name_is_not_utf8(tmp_path):
    try:
        folder = tmp_path / os.fsdecode(b"caf\xe9")
        folder.mkdir()
    except (OSError, UnicodeError):
        pytest.skip("this file system takes only Unicode names")
    tabiya.import_games(tabiya.read_games(FILES / "rows-game.csv"), folder)
    assert len(tabiya.read_games(folder).positions()) == 18

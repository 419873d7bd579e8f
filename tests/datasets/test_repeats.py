"""Statistics count a game once, and never take two games for one."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from support import DATA, needs_data

import tabiya
from tabiya.datasets import repeats
from tabiya.datasets.readers.sources import ShardReader

DRAW = "1. e4 e5 2. Nf3 Nc6 3. Bb5 Nf6 4. O-O Nxe4 5. d4 Nd6 6. dxe5 Nxb5 7. a4 Nbd4 8. Nxd4 Nxd4 9. Qxd4 d5 10. exd6 Qxd6 11. Qe4+ Qe6"  # noqa: E501
TAGS = {"White": "So, Wesley", "Black": "Giri, Anish", "Date": "2020.05.06", "Round": "1", "Site": "Oslo"}
FEN = "4k3/8/8/8/8/8/4P3/4K3 w - - 0 1"


def record(moves=DRAW, **tags):
    header = "".join(f'[{name} "{value}"]\n' for name, value in tags.items())
    return f"{header}\n{moves} 1/2-1/2\n\n"


def count(*sources, **options):
    return len(tabiya.read_games(*sources, **options).whole_games())


@pytest.mark.parametrize(
    ("change", "games"),
    [
        ({}, 1),
        ({"White": "So,W", "Black": "Anish GIRI"}, 1),
        ({"White": "Só W."}, 1),
        ({"Date": "2020.??.??", "Site": "Oslo NOR"}, 1),
        *(({"Round": written}, 1) for written in ("?", "-", "", "01", "1.0", "1.1", "Round 1")),
        ({"Date": "????.??.??"}, 1),
        ({"UTCTime": "10:00:00"}, 1),
        ({"Site": "https://lichess.org/abcdefgh"}, 1),
        ({"White": "Ding, Liren"}, 2),
        ({"White": "Giri, Anish", "Black": "So, Wesley"}, 2),
        ({"Date": "2020.05.07"}, 2),
        ({"Date": "2021.05.06"}, 2),
        ({"Round": "3"}, 2),
    ],
)
def test_the_same_draw_is_a_repeat_only_between_the_same_players_on_one_occasion(tmp_path, change, games):
    (tmp_path / "a.pgn").write_text(record(**TAGS) + record(**TAGS | change), encoding="utf-8")
    assert count(tmp_path / "a.pgn") == games


@pytest.mark.parametrize(
    ("tag", "values", "games"),
    [
        ("Round", ["?", "1", "3", "?"], 2),
        ("Round", ["4.1", "4.2", "4"], 2),
        ("Round", ["4.10", "4.1"], 1),
        ("Site", ["https://lichess.org/abcdefgh", "https://lichess.org/abcdefgi"], 2),
        ("Site", ["https://lichess.org/abcdefgh", "http://lichess.org/abcdefgh/black"], 1),
        ("Link", [f"https://www.chess.com/game/live/1234567{digit}" for digit in "121"], 2),
        ("UTCTime", ["10:00:00", "11:00:00", "??:??:??", "10:00:00"], 2),
        ("EndTime", ["10:03:00", "11:03:00", "12:03:00"], 3),
        ("EndTime", ["10:03:00", "1588759380"], 1),
        ("GameId", ["TZJHLljE", "l1NXvwaE"], 2),
        ("GameId", ["1", "2"], 1),
    ],
)
def test_only_values_that_are_known_tell_games_apart(cli, tmp_path, tag, values, games):
    (tmp_path / "a.pgn").write_text("".join(record(**TAGS | {tag: value}) for value in values))
    assert count("a.pgn") == cli("nilpatterns", "a.pgn", "--move", "1", "--json")["positions"] == games
    assert [cli("import", "a.pgn", "-o", "corpus", "--json")["total"] for _ in range(2)] == [games, games]


@pytest.mark.parametrize(
    ("column", "values"),
    [("id", ["TZJHLljE", "l1NXvwaE"]), ("id", [1, 2]), ("created_at", [1504210000000, 1504210600000])],
)
def test_a_short_mate_may_be_played_twice_in_a_day(tmp_path, column, values):
    rows = "".join(f"{value},anna,bob,2017.08.31,1-0,e4 e5 Bc4 Nc6 Qh5 Nf6 Qxf7#\n" for value in values)
    for name in ("a.csv", "copy.csv"):
        (tmp_path / name).write_text(f"{column},white,black,date,result,moves\n{rows}")
    assert count(tmp_path / "a.csv") == count(tmp_path) == 2


@pytest.mark.parametrize("moves", [DRAW, "1. e4 e5"])
def test_a_table_with_no_date_or_round_repeats_the_games_that_it_was_made_from(tmp_path, moves):
    (tmp_path / "a.pgn").write_text(record(moves, **TAGS, WhiteElo=2770))
    (tmp_path / "b.csv").write_text(f"White,Black,Result,Moves\nSo,Giri,1/2-1/2,{moves}\n")
    assert count(tmp_path) == count(tmp_path / "b.csv", tmp_path / "a.pgn") == 1


@pytest.mark.parametrize("tags", [{}, {"White": "?", "Black": "?"}, {"White": "gpt", "Black": "gpt"}])
def test_games_without_two_names_may_share_their_moves_but_their_file_counts_once(tmp_path, tags):
    (tmp_path / "a.pgn").write_text(record(**tags) * 3)
    shutil.copy(tmp_path / "a.pgn", tmp_path / "copy.pgn")
    assert count(tmp_path / "a.pgn") == count(tmp_path / "a.pgn", tmp_path / "a.pgn") == count(tmp_path) == 3


def test_two_players_may_repeat_a_very_short_game_that_has_no_date(tmp_path):
    (tmp_path / "a.pgn").write_text(record("1. e4 e5", White="So", Black="Giri") * 3)
    shutil.copy(tmp_path / "a.pgn", tmp_path / "copy.pgn")
    assert count(tmp_path / "a.pgn") == count(tmp_path) == 3


def test_rows_of_positions_are_repeats_only_if_their_file_comes_twice(tmp_path):
    first, second = tmp_path / "a.csv", tmp_path / "b.csv"
    for path in (first, second):
        path.write_text("fen,game_id,white,black\n" + "".join(f"{FEN},{game},So,Giri\n" for game in "aab"))
    assert len(tabiya.read_games(first, first).positions()) == 3
    assert len(tabiya.read_games(first, second).positions()) == 6


@pytest.mark.parametrize("scheduler", ["threads", "processes"])
def test_a_file_given_twice_gives_the_statistics_of_once(random_file, scheduler):
    twice = replace(tabiya.read_games(random_file, random_file), reader=ShardReader(shard_bytes=20_000))
    with pytest.warns(tabiya.TabiyaWarning, match="Dropped 60 repeats"):
        doubled = tabiya.trend(twice, "[wK=e1]", scheduler=scheduler)
    assert doubled.equals(tabiya.trend(tabiya.read_games(random_file), "[wK=e1]"))
    assert twice.report.repeats == 60


def test_commands_drop_repeats_unless_asked_to_keep_them(cli, random_file):
    for command in ("nilpatterns", "mine"):
        given = [command, random_file, random_file, "--move", "1", "--json"]
        assert cli(*given)["positions"] == 60
        assert cli(*given, "--keep-repeats")["positions"] == 120


def test_find_lists_repeats_and_scores_each_game_once(cli, random_file):
    given = ["--pattern", "[wK=e2]", "--show", "1000", "--json"]
    once, twice = cli("find", random_file, *given), cli("find", random_file, random_file, *given)
    assert twice["games"] == len(twice["matches"]) == 2 * once["games"] == 2 * twice["repeats"] > 0
    assert [twice[key] for key in ("results", "baseline")] == [once[key] for key in ("results", "baseline")]


def test_a_file_is_imported_once_in_one_run_or_two(cli, random_file):
    first = cli("import", random_file, random_file, "-o", "corpus", "--json")
    assert (first["games"], first["repeats"]) == (60, 60)
    assert "dropped 60 repeats. corpus holds 60" in cli("import", random_file, "-o", "corpus").stdout
    assert cli("import", random_file, "-o", "corpus", "--keep-repeats", "--json")["total"] == 120
    assert (count("corpus"), count("corpus", keep_repeats=True), count("corpus", random_file)) == (
        60,
        120,
        60,
    )


def test_a_limit_counts_different_games(tmp_path):
    (tmp_path / "a.pgn").write_text("".join(record(**TAGS | {"Round": number}) * 2 for number in range(9)))
    assert tabiya.read_games(tmp_path / "a.pgn", limit=3).whole_games().ids.tolist() == [0, 2, 4]


def test_keys_on_disk_give_the_same_answers_as_a_plain_set(monkeypatch):
    monkeypatch.setattr(repeats, "HELD_KEYS", 50)
    random = np.random.default_rng(0)
    games, days = random.integers(-150, 150, 1_000), random.integers(0, 4, 1_000)
    known, expected = {}, []
    for game, day in zip(games.tolist(), days.tolist(), strict=True):
        expected.append(game not in known or (day > 0 and bool(known[game]) and day not in known[game]))
        known.setdefault(game, set()).update({day} - {0})
    keys, seen = np.zeros(1_000, repeats.KEY), repeats.SeenKeys()
    keys["hash"], keys["details"][:, 1] = games, days
    assert np.concatenate([seen.add(part) for part in np.split(keys, 10)]).tolist() == expected
    seen.close()


def test_an_import_leaves_a_strangers_part_alone(random_file, tmp_path):
    tabiya.import_games(tabiya.read_games(random_file, limit=5), tmp_path)
    (tmp_path / "part-000007.parquet").write_bytes(b"mine")
    with pytest.raises(tabiya.InputError, match="part-000007"):
        tabiya.import_games(tabiya.read_games(random_file), tmp_path)
    assert (tmp_path / "part-000007.parquet").read_bytes() == b"mine"


@needs_data
def test_the_atlas_of_a_file_given_twice_is_that_of_the_file():
    file = DATA / "games" / "benoni.pgn.zst"
    once, twice = (tabiya.atlas(tabiya.read_games(*[file] * copies), min_games=40) for copies in (1, 2))
    assert twice.games == once.games == 3_638
    assert [len(chapter.plans) for chapter in twice] == [len(chapter.plans) for chapter in once]

"""What a folder gives: its partitions' columns, and not what Tabiya wrote there."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tabiya


def test_a_partitioned_table_keeps_the_columns_in_its_folders_names(tmp_path):
    table = {"moves": ["e4 e5", "d4 d5", "c4 c5"], "Result": ["1-0", "1/2-1/2", None], "Event": ["A b=c"] * 3}
    pq.write_to_dataset(pa.table(table), tmp_path / "ds", partition_cols=["Event", "Result"])
    games = tabiya.read_games(tmp_path / "ds").table()
    results = {games.moves(row)[0].uci(): games.tags(row).get("Result") for row in range(3)}
    assert results == {"e2e4": "1-0", "d2d4": "1/2-1/2", "c2c4": None}
    assert len(tabiya.read_games(tmp_path / "ds", result="draw", event="A b=c").table()) == 1


@pytest.fixture
def club(tmp_path, random_file):
    (tmp_path / "club").mkdir()
    shutil.copy(random_file, tmp_path / "club" / "games.pgn")
    return tmp_path / "club"


def count(cli, source):
    return cli("find", source, "--pattern", "[wK=e1]", "--json")["games"]


def test_a_command_may_write_into_the_folder_that_it_reads(cli, club):
    for _ in range(2):
        cli("mine", "club", "--move", "5", "-o", "club/c.csv")
        result = cli("find", "club", "--pattern", "[wK=e1]", "-o", "club/f.pgn")
    assert result.stderr.count("did not read c.csv, f.pgn.") == 1
    assert count(cli, "club") == 60


def test_an_output_is_read_if_it_is_named_changed_or_alone(cli, club):
    cli("find", "club", "--pattern", "[wK=e1]", "--limit", "5", "-o", "club/found/f.pgn")
    assert count(cli, "club/found/f.pgn") == count(cli, "club/found") == 5
    with (club / "found" / "f.pgn").open("a") as file:
        file.write("1. e4 e5 *\n")
    assert count(cli, "club") == 66

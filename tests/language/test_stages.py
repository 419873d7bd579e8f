import json
import re

import pytest
from support import write_games

import tabiya
from tabiya.belief_maps import run as run_module
from tabiya.language.settings import LanguageModelSettings

FILES = ("train.txt", "held-out.txt", "human.parquet")


@pytest.fixture
def run(tmp_path):
    return tabiya.BeliefRun(tmp_path / "run")


@pytest.fixture
def games(tmp_path, random_games):
    """Two sets of ten."""
    parts = {"a.pgn": random_games[:10], "b.pgn": random_games[10:20]}
    return [tabiya.read_games(write_games(tmp_path / name, part)) for name, part in parts.items()]


def contents(run):
    return [(run.folder / name).read_bytes() for name in FILES]


def as_version_1(run):
    path = run.folder / "narrate.json"
    record = json.loads(path.read_text()) | {"format_version": 1}
    del record["files"], record["checksum"], record["job"]["tags"]
    path.write_text(json.dumps(record))


def test_a_stage_that_is_broken_off_leaves_the_files_of_the_job_before(run, games, monkeypatch):
    def interrupt(path, table):
        raise KeyboardInterrupt

    first = run.narrate(games[0])
    expected = contents(run)
    with monkeypatch.context() as patch:
        patch.setattr(run_module, "write_move_table", interrupt)
        with pytest.raises(KeyboardInterrupt):
            run.narrate(games[1])
    assert contents(run) == expected
    assert run.narrate(games[0]) == first


def test_a_damaged_file_stops_the_next_stage_until_it_is_made_again(run, games):
    first = run.narrate(games[0])
    expected = contents(run)
    (run.folder / "train.txt").write_bytes(expected[0][: len(expected[0]) // 2])
    with pytest.raises(tabiya.InputError, match=r"train\.txt.*Run 'tabiya belief narrate' again"):
        run.train()
    with tabiya.force():
        assert run.narrate(games[0]) == first
    assert contents(run) == expected


@pytest.mark.parametrize("version", [1, 2])
def test_a_finished_stage_is_passed_over(run, games, monkeypatch, version):
    first = run.narrate(games[0])
    if version == 1:
        as_version_1(run)
    monkeypatch.delattr(run_module, "narrate")
    with pytest.warns(tabiya.TabiyaWarning, match="already done"):
        assert run.narrate(games[0]) == first
    assert len(run.moves(human=True)) == first.human_moves


def test_the_same_moves_with_other_tags_are_another_job(run, games, tmp_path):
    run.narrate(games[0])
    path = tmp_path / "a.pgn"
    path.write_text(re.sub(r'"White\d+"', '"Menchik"', path.read_text()))
    result = run.narrate(tabiya.read_games(path))
    narratives = (run.folder / "train.txt").read_text().split("\n\n")
    assert sum("Menchik" in narrative for narrative in narratives) == result.games


def test_a_result_gives_what_json_prints(run, games, random_games, cli):
    result = run.narrate(games[0].table())
    assert result.games + result.held_out_games == 10
    assert result.human_moves == sum(game.end().ply() for game in random_games[:10])
    assert result.to_json() == cli("belief", "narrate", "a.pgn", "-o", "other", "--json")


@pytest.mark.parametrize("value", [float("nan"), float("inf"), -1, 10**20, "3"])
def test_absurd_numbers_are_refused_by_name_before_any_work(run, games, value):
    calls = {
        LanguageModelSettings: ("layers", "width", "context", "minutes", "steps", "seed"),
        lambda **given: run.narrate(games[0], **given): ("holdout", "most", "seed"),
        lambda **given: run.run_all(games[0], **given): ("moves", "temperature", "continued", "min_count"),
        run.sample: ("moves", "temperature", "seed"),
        run.stats: ("continued", "seed"),
        run.map: ("min_count", "seed"),
    }
    for call, names in calls.items():
        for name in names:
            with pytest.raises(tabiya.InputError, match=f"`{name}` must be"):
                call(**{name: value})
    assert not run.folder.exists()


def test_the_command_line_names_the_flag(cli):
    refused = cli("belief", "sample", "out", "--moves", 20_000_000, status=1)
    assert "--moves must be a whole number from 1 to 10,000,000, not 20000000." in refused.stderr
    refused = cli("belief", "train", "out", "--width", 2048, "--layers", 48, status=2)
    assert "2,415,919,104 weights" in refused.stderr
    assert "Lower --layers or --width." in refused.stderr


def test_whole_games_get_a_context_that_holds_them():
    assert [LanguageModelSettings(whole_games=whole).context for whole in (False, True)] == [64, 1024]

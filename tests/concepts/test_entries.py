"""Stored concepts come back whole, and a file with a figure that it cannot have is refused."""

import json
from pathlib import Path

import pytest

import tabiya


@pytest.fixture(scope="module")
def stored(concepts):
    return {"atlas": tabiya.atlas(tabiya.sample_games()).to_json(), "concepts": concepts[:3].to_json()}


def written(data, place, value, path):
    *parents, last = (int(key) if key.isdigit() else key for key in place.split("."))
    holder = data = json.loads(json.dumps(data))
    for key in parents:
        holder = holder[key]
    assert holder[last] != value or isinstance(value, bool)
    holder[last] = value
    path.write_text(json.dumps(data))
    return path


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("games", -5),
        ("games", 0),
        ("games", 401),
        ("games", True),
        ("games", "400"),
        ("covered_games", 401),
        ("structures.0.games", -5),
        ("structures.0.games", 4000),
        ("structures.0.share", 1.5),
        ("structures.0.reversed_games", 4000),
        ("structures.0.results.0", 4000),
        ("structures.0.score.score", float("nan")),
        ("structures.0.player_side", "green"),
        ("structures.0.fen", "8/8"),
        ("structures.0.openings.0.games", 4000),
        ("structures.0.plans.0.games", 4000),
        ("structures.0.plans.0.lift", -1),
        ("structures.0.model_games.0.key_ply", 4000),
        ("structures.0.model_games.0.plans.0.index", 99),
        ("transitions.0.target", 99),
        ("transitions.0.moves_games", 4000),
    ],
)
def test_an_impossible_atlas_is_refused(stored, place, value, tmp_path):
    path = written(stored["atlas"], place, value, tmp_path / "atlas.json")
    for read in (tabiya.read_atlas, tabiya.read_concepts):
        with pytest.raises(tabiya.InputError, match=r"atlas\.json: .*is damaged"):
            read(path)


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("positions", -5),
        ("positions", 3),
        ("baseline.wins", 4000),
        ("baseline.rated_games", 4000),
        ("concepts.0.count", 4000),
        ("concepts.0.count", 1.5),
        ("concepts.0.games", -5),
        ("concepts.0.support", 0.001),
        ("concepts.0.draws", 4000),
        ("concepts.0.rated_games", 4000),
        ("concepts.0.next_moves.0.wins", -1),
        ("examples.0.line", "first"),
    ],
)
def test_an_impossible_file_of_concepts_is_refused(stored, place, value, tmp_path):
    with pytest.raises(tabiya.InputError, match=r"c\.json: is damaged"):
        tabiya.read_concepts(written(stored["concepts"], place, value, tmp_path / "c.json"))


def test_sound_files_are_read(stored, tmp_path):
    for name, key in (("atlas", "structures"), ("concepts", "concepts")):
        (tmp_path / "sound.json").write_text(json.dumps(stored[name]))
        assert len(tabiya.read_concepts(tmp_path / "sound.json")) == len(stored[name][key])


def test_concepts_of_two_selections_are_read_back_together(concepts, tmp_path):
    positions = tabiya.sample_games().positions(move=9)[:20]
    few = tabiya.ConceptSet([tabiya.ChessPlan.parse("f2-f4")]).measured(positions)
    (few + concepts[:2]).save(tmp_path / "c.json")
    counts = [one.count for one in tabiya.read_concepts(tmp_path / "c.json")]
    assert counts[1:] == concepts.counts[:2].tolist()


def test_concepts_come_back_whole_from_json(concepts, tmp_path):
    concepts.save(tmp_path / "c.json")
    again = tabiya.read_concepts(tmp_path / "c.json")
    assert list(again) == list(concepts)
    assert json.dumps(again.to_json()) == json.dumps(concepts.to_json())


def test_a_damaged_concept_file_is_named(concepts, tmp_path):
    (tmp_path / "c.json").write_text(json.dumps(concepts.to_json() | {"concepts": [{"kind": "pattern"}]}))
    with pytest.raises(tabiya.InputError, match=r"c\.json: is damaged"):
        tabiya.read_concepts(tmp_path / "c.json")


def test_examples_of_an_older_file_are_saved_with_every_key(concepts):
    older = tabiya.read_concepts(Path(__file__).parents[1] / "released" / "1" / "concepts.json")
    assert older.to_json()["examples"][0].keys() == concepts[:1].to_json()["examples"][0].keys()

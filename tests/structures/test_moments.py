"""Lists of games, packed; and the library that holds those games."""

import numpy as np
import pytest

import tabiya
from tabiya.structures.library import GameLibrary, volume_json, volume_size, write_volume
from tabiya.structures.moments import Moments


@pytest.fixture(scope="module")
def games():
    return tabiya.sample_games().table()


def at_the_start(ids):
    return Moments.of(ids, np.zeros(len(ids)), np.zeros(len(ids)))


def test_moments_unpack_in_order_with_each_games_first():
    moments = Moments.of([3_000_000, 7, 7], [20, 31, 30], [True, False, True], until=[700, 40, 41])
    assert [column.tolist() for column in moments.columns()] == [
        [7, 3_000_000],
        [30, 20],
        [41, 700],
        [True] * 2,
    ]
    assert len(moments) == 2 and not Moments.of([], [], [])


def test_damaged_moments_are_refused():
    for damaged in (Moments(2, "AAAA"), Moments(5, at_the_start([1, 2]).packed)):
        with pytest.raises(ValueError, match=r"damaged|reshape"):
            damaged.columns()


@pytest.mark.parametrize(("sizes", "most", "size"), [([5, 9], 14, 9), ([2, 50, 90], 32, 15), ([], 5, 0)])
def test_small_volumes_stay_whole_and_large_ones_share_the_rest(sizes, most, size):
    assert volume_size(sizes, most) == size


def test_a_full_library_keeps_each_chapters_highest_rated_games(games):
    rated = games.arrow
    for name in ("white_elo", "black_elo"):
        ratings = (2000 + np.arange(len(games)) * 37 % 401).astype(np.int16)
        rated = rated.set_column(rated.column_names.index(name), name, [ratings])
    halves = [type(games)(rated.slice(start, 200)) for start in (0, 200)]
    small, large = at_the_start(games.ids[:5]), at_the_start(games.ids[100:])
    library = GameLibrary.collect([small, None, large], lambda: halves, most=25)
    strongest = sorted(range(100, 400), key=lambda row: -ratings[row])[:20]
    assert library.volume(large).ids.tolist() == games.ids[strongest].tolist()
    assert len(library.volume(small)) == 5 and library.volume(at_the_start([9])) is None


def test_a_volume_reads_back_and_a_damaged_one_is_named(games, tmp_path):
    chapter = at_the_start(games.ids[[4, 40]])
    held = GameLibrary.collect([chapter], lambda: [games]).volume(chapter)
    write_volume(volume_json(chapter, held, {}), tmp_path)
    again = GameLibrary.beside(tmp_path / "atlas.json").volume(chapter)
    assert {int(again.ids[row]): again.moves(row) for row in (0, 1)} == {
        4: games.moves(4),
        40: games.moves(40),
    }
    [path] = (tmp_path / "games").glob("*.js")
    path.write_text(path.read_text()[:300])
    with pytest.raises(tabiya.InputError, match=rf"{path.name}.*is damaged"):
        GameLibrary.beside(tmp_path / "atlas.json").volume(chapter)

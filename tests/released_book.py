"""The games behind an atlas's counts, as a release stored them."""

from pathlib import Path

import tabiya
from tabiya.structures.library import GameLibrary, title_in, volume_json, write_volume
from tabiya.structures.moments import Moments


def store_atlas_games():
    chapter, games = Moments.of([2, 300], [20, 31], [False, True], [40, 45]), tabiya.sample_games().table()
    volume = GameLibrary.collect([chapter], lambda: [games]).volume(chapter)
    write_volume(volume_json(chapter, volume, {}), ".")
    Path("moments.txt").write_text(chapter.packed)


def read_atlas_games():
    chapter = Moments(2, Path("moments.txt").read_text())
    games = GameLibrary.beside("atlas.json").volume(chapter)
    return {
        "moments": [column.tolist() for column in chapter.columns()],
        "ids": games.ids.tolist(),
        "titles": [title_in(games, row) for row in range(len(games))],
        "moves": [" ".join(move.uci() for move in games.moves(row)) for row in range(len(games))],
    }

"""Mapping and comparing moves from anywhere: a run's folder, a Parquet table, or any text."""

from pathlib import Path

import pandas as pd

from tabiya.belief_maps.difference import difference
from tabiya.belief_maps.drawing import plot_difference
from tabiya.belief_maps.map_files import map_names, save_maps
from tabiya.belief_maps.mapping import belief_maps, summarise
from tabiya.belief_maps.move_tables import move_table, read_move_table, regex_table
from tabiya.belief_maps.results import MapSummary
from tabiya.belief_maps.run import BeliefRun
from tabiya.belief_maps.stages import WRITER
from tabiya.decoding import read_text
from tabiya.files import PathLike, check_folder, together, write_csv


def load_moves(source: PathLike, *, human: bool = False, regex: str | None = None) -> pd.DataFrame:
    """The table of moves in a source.

    From a run's folder come the model's moves, or with ``human`` the people's. Text is read as narrated
    games, or by ``regex``, which has the groups ``from`` and ``to``.
    """
    path = Path(source)
    if path.is_dir():
        return BeliefRun(path).moves(human=human)
    if path.suffix.lower() == ".parquet":
        return read_move_table(path)
    text = read_text(path, limit=1 << 30)
    return regex_table(text.split("\n"), regex) if regex else move_table([("", text)])[0]


def map_file(
    source: PathLike,
    folder: PathLike,
    *,
    regex: str | None = None,
    by: str | None = None,
    weights: str = "sqrt",
    min_count: int = 1,
    seed: int = 0,
) -> list[MapSummary]:
    """Write the map of a table or a text into a folder, as ``BeliefRun.map`` does for a run."""
    name = Path(source).name
    tables = {name: load_moves(source, regex=regex)}
    maps = belief_maps(tables, by=by, weights=weights, min_count=min_count, seed=seed)
    provenance = {"input": name, "weights": weights, "min_count": min_count, "by": by, "seed": seed}
    save_maps(maps, Path(folder), provenance=provenance)
    return summarise(maps)


def compare_sources(
    first: PathLike,
    second: PathLike,
    folder: PathLike,
    *,
    human: bool = False,
    regex: str | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """The ``difference`` of two sources, written as difference.csv and .png, with their maps as both.html."""
    check_folder(folder, WRITER, ["difference.csv", "difference.png", *map_names("both")])
    first_moves, second_moves = (load_moves(source, human=human, regex=regex) for source in (first, second))
    frame = difference(first_moves, second_moves)
    with together(folder, WRITER):
        write_csv(Path(folder) / "difference.csv", frame)
        plot_difference(frame, (str(first), str(second)), Path(folder) / "difference.png")
        maps = belief_maps({str(first): first_moves, str(second): second_moves}, seed=seed)
        save_maps(maps, Path(folder), stem="both")
    return frame

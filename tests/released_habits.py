"""A release's file of habits. Both functions work in the current folder."""

from pathlib import Path

import tabiya
from tabiya.schema import to_plain


def store_habits():
    concepts = ["[move.takes!=-]", "[move.promotes=yes]"]
    tabiya.measure_habits(tabiya.sample_games().positions(move=15), concepts=concepts, folder=".")
    for name in ("habits.html", "habits.csv"):
        Path(name).unlink()


def read_habits():
    return to_plain(tabiya.HabitReport.read("."))

"""The atlas of the master games: textbook plans, coverage, stability, worthless data, time and memory.

python benchmarks/atlas.py DATA [JOB ...]
"""

import csv
import functools
import tempfile
from dataclasses import replace
from pathlib import Path

import chess
import numpy as np
from harness import TABIYA, command, masters, run_jobs, show

import tabiya
from tabiya.structures.atlas import Atlas
from tabiya.structures.builder import atlas
from tabiya.structures.chapter_games import ChapterGames, RouteCounts
from tabiya.structures.chapters import Structure
from tabiya.structures.plan_selection import choose_plans
from tabiya.structures.plans import ChessPlan

# Model-written, before any atlas was seen. Only the part marked "tuning" was scored while tuning.
TEXTBOOK = Path(__file__).with_name("textbook_plans.tsv")
FOLDER = tempfile.TemporaryDirectory()


@functools.cache
def corpus(*files: Path, limit: int | None = None) -> Path:
    folder = Path(tempfile.mkdtemp(dir=FOLDER.name))
    command(*TABIYA, "import", *files, "-o", folder, *(["--limit", limit] if limit else []))
    return folder


@functools.cache
def whole_atlas(data: Path) -> Atlas:
    return atlas(tabiya.read_games(corpus(*masters(data))))


def rank_of(book: Atlas, white: str, black: str, text: str) -> int | None:
    """The plan's place among its side's, in the structure that these pawns have."""
    board = chess.Board("4k3/8/8/8/8/8/8/4K3")
    for colour, squares in ((chess.WHITE, white), (chess.BLACK, black)):
        for square in squares.split():
            board.set_piece_at(chess.parse_square(square), chess.Piece(chess.PAWN, colour))
    plan = ChessPlan.parse(text)
    for shown, wanted in ((board, plan), (board.mirror(), plan.mirrored())):
        positions = tabiya.Positions.from_fens([shown])
        for structure in book:
            if structure.evaluate(positions)[0]:
                for rank, found in enumerate(structure.plans.of(wanted.side), 1):
                    if found.plan.implies(wanted):
                        return rank
    return None


def score_textbook(book: Atlas, part: str) -> None:
    with TEXTBOOK.open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["part"] == part]
    ranks = [rank_of(book, row["white pawns"], row["black pawns"], row["plan"]) for row in rows]
    show(f"of {len(rows)} {part} pairs, in that side's first ten", sum(rank is not None for rank in ranks))
    for row, rank in zip(rows, ranks, strict=True):
        if rank is None:
            print(f"    missed: {row['structure']}, {row['plan']}")


def textbook(data: Path) -> None:
    for part in ("tuning", "unseen"):
        score_textbook(whole_atlas(data), part)
    show("share of the games in the first 100 structures", whole_atlas(data).coverage, least=0.55)


def first_plans(structure: Structure, side: str | None, mirrored: bool) -> set[str]:
    plans = structure.plans.of(side) if side else structure.plans
    return {str(plan.mirrored() if mirrored else plan) for plan in plans[:5]}


def compare_halves(first: Atlas, second: Atlas) -> None:
    """Structures agree only if their patterns are the same, and plans only if their texts are."""
    known = {structure.pattern.mirrored(): (structure, True) for structure in second[:50]}
    known |= {structure.pattern: (structure, False) for structure in second[:50]}
    pairs = [(structure, *known[structure.pattern]) for structure in first[:50] if structure.pattern in known]
    show("of the first 50 structures, in both halves", len(pairs) / 50, least=0.8)
    for label, sides in (("each side's", ("white", "black")), ("both sides'", (None,))):
        shared = total = 0
        for structure, twin, mirrored in pairs:
            for side, twin_side in zip(sides, sides[::-1] if mirrored else sides, strict=True):
                ours, theirs = first_plans(structure, side, False), first_plans(twin, twin_side, mirrored)
                shared, total = shared + len(ours & theirs), total + max(len(ours), len(theirs))
        show(f"of {label} first five plans, in both halves", shared / total, least=0.7)


def halves(data: Path) -> None:
    files = masters(data)
    compare_halves(*(atlas(tabiya.read_games(corpus(*part))) for part in (files[:8:2], files[1::2])))


def shuffled(data: Path) -> None:
    """Each structure's place is given to as many games, drawn at random, with a stay of the usual length."""
    games, rng = tabiya.read_games(corpus(*masters(data))).table(), np.random.default_rng(0)
    background, found = RouteCounts.of(games.take(range(40_000))), 0
    for structure in whole_atlas(data):
        first = 2 * structure.first_move - 1
        rows = np.sort(rng.choice(np.flatnonzero(games.lengths > first + 8), structure.games, replace=False))
        visits = ChapterGames(
            games=games.take(rows),
            reversed=rng.random(len(rows)) < structure.reversed_games / structure.games,
            first=np.full(len(rows), first),
            last=np.full(len(rows), min(first + 2 * structure.duration, 60)),
            expected=np.full(len(rows), 0.5),
            held_out=rng.random(len(rows)) < 0.5,
            in_background=rows < 40_000,
        )
        found += sum(len(choose_plans(visits, side, background)) for side in chess.COLORS)
    show("plans in the true structures", sum(len(structure.plans) for structure in whole_atlas(data)))
    show("plans when their games are drawn at random", found)


def speed(data: Path) -> None:
    folders = [corpus(*masters(data), limit=21_757), corpus(*masters(data))]
    lines = [[*TABIYA, "atlas", folder, "-o", Path(FOLDER.name) / "atlas"] for folder in folders]
    command(*lines[0])  # compiles the kernels
    (tenth, _), (seconds, peak) = (command(*line) for line in lines)
    show("all the games, seconds", seconds, most=60)
    show("all the games, peak GB", peak, most=1)
    show("times as long as a tenth of them", seconds / tenth, most=11)


def dask(data: Path) -> None:
    games = tabiya.read_games(corpus(*masters(data)))
    on_dask = atlas(games, scheduler="local", workers=2)
    show("the same on Dask", on_dask == replace(whole_atlas(data), provenance=on_dask.provenance), least=1)


if __name__ == "__main__":
    run_jobs(__doc__, {job.__name__: job for job in (textbook, halves, shuffled, speed, dask)})

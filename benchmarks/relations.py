"""Relations and motifs: how well motifs are learned, and the speed of search and mining with relations."""

import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import chess
import numpy as np
from harness import TABIYA, command, masters, paired, run_jobs, show

import tabiya
from tabiya.datasets.export import games_as_pgn

THEMES = (
    *("fork", "pin", "skewer", "discoveredAttack", "doubleCheck", "hangingPiece"),
    *("backRankMate", "smotheredMate", "arabianMate", "anastasiaMate", "hookMate", "bodenMate"),
)
FORK = "[wN.attacks=bK] & [wN.attacks=bQ]"
LOOP_GAMES = 1_000


def puzzles(data: Path) -> Path:
    return data / "puzzles" / "lichess-puzzles.csv.zst"


def motifs(data: Path, *, relations: bool = True) -> None:
    scores = []
    for theme in THEMES:
        start = time.process_time()
        learned = tabiya.learn_motif(
            tabiya.read_games(puzzles(data), tag=f"Themes={theme}"), relations=relations, combinations=False
        )
        score, seconds = learned.score, time.process_time() - start
        print(
            f"  {theme:<18}F1 {score.f1:.3f}, precision {score.precision.mean:.2f}, "
            f"recall {score.recall.mean:.2f}, chance {score.chance_f1:.2f}, {seconds:.0f} s of CPU",
            flush=True,
        )
        scores.append(score.f1.mean)
    show("mean held-out F1", statistics.mean(scores), least=0.9 if relations else None)


def worthless(data: Path) -> None:
    """A tenth of the puzzles, picked at random, are called examples."""
    table = tabiya.read_games(puzzles(data), rows="games").table()
    rows = np.flatnonzero(np.random.default_rng(0).random(len(table)) < 0.1)
    with tempfile.TemporaryDirectory() as folder:
        tabiya.write_text(path := Path(folder) / "random.pgn", "".join(games_as_pgn(table, rows)))
        score = tabiya.learn_motif(
            tabiya.read_games(path), tabiya.read_games(puzzles(data)), combinations=False
        ).score
    print(f"  random labels: F1 {score.f1:.3f}, chance {score.chance_f1:.3f}")


def _forks_by_python_chess(games: list[list[chess.Move]]) -> int:
    found = 0
    for moves in games:
        board, shows = chess.Board(), False
        for move in moves:
            board.push(move)
            black = board.occupied_co[chess.BLACK]
            for knight in board.pieces(chess.KNIGHT, chess.WHITE):
                attacked = board.attacks_mask(knight) & black
                shows |= bool(attacked & board.kings and attacked & board.queens)
        found += shows
    return found


def speed(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        tabiya.import_games(tabiya.read_games(masters(data)), corpus := Path(folder) / "corpus")
        first = tabiya.read_games(corpus, limit=LOOP_GAMES)
        table = first.table()
        moves = [table.moves(row) for row in range(len(table))]
        if tabiya.find(first, FORK).games != _forks_by_python_chess(moves):
            raise SystemExit("the two searches disagree")
        everything = tabiya.find(tabiya.read_games(corpus), FORK).positions
        seconds = paired(
            {
                "tabiya": lambda: tabiya.find(tabiya.read_games(corpus), FORK),
                "loop": lambda: _forks_by_python_chess(moves),
            }
        )
    ours, theirs = everything / seconds["tabiya"], sum(map(len, moves)) / seconds["loop"]
    show("find with two relations, positions a second", ours)
    show("  times a python-chess loop over moves that are already read", ours / theirs, least=100)


def scaling(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder) / "small", Path(folder) / "large"
        tabiya.import_games(tabiya.read_games(masters(data), limit=21_757), small)
        tabiya.import_games(tabiya.read_games(masters(data)), large)
        jobs = {"find": ["--pattern", FORK], "mine": ["--lists", "strategy", "--no-names"]}
        for name, arguments in jobs.items():
            command(*TABIYA, name, small, *arguments)  # compiles
            few, _ = command(*TABIYA, name, small, *arguments)
            many, peak = command(*TABIYA, name, large, *arguments)
            show(f"{name}: ten times the games, times the time", many / few, most=11)
            show(f"{name}: peak memory in GB", peak, most=1)


if __name__ == "__main__":
    run_jobs(
        __doc__,
        {
            "motifs": motifs,
            "squares-only": partial(motifs, relations=False),
            "worthless": worthless,
            "speed": speed,
            "scaling": scaling,
        },
    )

"""Named concepts: how fast they are applied and found, and how well the motifs match Lichess's themes."""

import tempfile
from pathlib import Path

from harness import TABIYA, command, masters, run_jobs, show, timed

# The dearest concepts of each sort: on squares, on attacks, with counts, with moves, and with both.
CONCEPTS = (
    "carlsbad(white)",
    "hanging_piece(white)",
    "pin(black)",
    "exchange_up(white)",
    "fork(black)",
)
THEMES = {
    "fork": "fork",
    "pin": "pin",
    "skewer": "skewer",
    "discoveredAttack": "discovered_attack",
    "doubleCheck": "double_check",
    "hangingPiece": "hanging_piece_taken",
    "backRankMate": "back_rank_mate",
    "smotheredMate": "smothered_mate",
    "arabianMate": "arabian_mate",
    "anastasiaMate": "anastasia_mate",
    "hookMate": "hook_mate",
    "bodenMate": "boden_mate",
}


def library(data: Path) -> None:
    import tabiya

    positions = tabiya.read_games(data / "games/benoni.pgn.zst").positions(move=21)

    def apply(copies: int) -> None:
        rules = tabiya.Rules.read()
        rules.evaluate_many(rules.concepts, tabiya.Positions.concat([positions] * copies))

    once, tenfold = timed(lambda: apply(1)), timed(lambda: apply(10))
    show(f"seconds for {len(positions):,} positions, with Prolog's start", once, most=10)
    show("ten times the positions", tenfold / once, most=11)


def find(data: Path) -> None:
    """The whole command, against python-chess pushing the same plies from moves that are already read."""
    import tabiya

    path = masters(data)[0]
    games = tabiya.read_games(path).table()
    lines = [(games.start(row), games.moves(row)) for row in range(0, len(games), 10)]

    def push_all() -> None:
        for start, moves in lines:
            board = start.copy()
            for move in moves:
                board.push(move)

    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder, "masters")
        command(*TABIYA, "import", path, "-o", corpus)
        for source, label in ((path, "PGN"), (corpus, "corpus")):
            for concept in CONCEPTS:
                line = [*TABIYA, "find", source, "--concept", concept]
                ratios = sorted(10 * timed(push_all) / command(*line)[0] for _ in range(3))
                show(f"{concept} in a {label}, times python-chess", ratios[1], least=3)


def motifs(data: Path) -> None:
    """A puzzle counts if the solver's motif holds at any ply. The other half served for tuning."""
    import numpy as np

    import tabiya

    positions = tabiya.read_games(data / "puzzles/lichess-puzzles.csv.zst", rows="games").positions(
        ply="0-999"
    )
    games, rules = positions.games, tabiya.Rules.read()
    themes = [games.tags(row)["Themes"].split() for row in range(len(games))]
    held_out, solver_is_white = games.ids % 2 == 1, games.start_plies % 2 == 1
    for theme, stem in THEMES.items():
        white, black = rules.evaluate_many([rules[f"{stem}(white)"], rules[f"{stem}(black)"]], positions)
        holds = np.where(solver_is_white[positions.row], white, black)
        found = np.bincount(positions.row[holds], minlength=len(games))[held_out] > 0
        tagged = np.array([theme in listed for listed in themes])[held_out]
        show(f"{theme}: precision", (found & tagged).sum() / found.sum())
        show(f"{theme}: recall, of {tagged.sum():,}", (found & tagged).sum() / tagged.sum())


if __name__ == "__main__":
    run_jobs(__doc__, {"library": library, "find": find, "motifs": motifs})

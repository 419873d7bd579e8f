"""Named concepts: how fast they are applied and found."""

import tempfile
from pathlib import Path

from harness import TABIYA, command, masters, run_jobs, show, timed

# The dearest concepts of each sort: on squares, on attacks, and with counts. `tactics.py` times the tactics.
CONCEPTS = ("carlsbad(white)", "hanging_piece(white)", "exchange_up(white)")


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


if __name__ == "__main__":
    run_jobs(__doc__, {"library": library, "find": find})

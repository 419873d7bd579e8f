"""The library of named concepts over the Benoni positions, and over ten times as many."""

from pathlib import Path

from harness import run_jobs, show, timed


def library(data: Path) -> None:
    import tabiya

    positions = tabiya.read_games(data / "games/benoni.pgn.zst").positions(move=21)

    def apply(copies: int) -> None:
        rules = tabiya.Rules.read()
        rules.evaluate_many(rules.concepts, tabiya.Positions.concat([positions] * copies))

    once, tenfold = timed(lambda: apply(1)), timed(lambda: apply(10))
    show(f"seconds for {len(positions):,} positions, with Prolog's start", once, most=10)
    show("ten times the positions", tenfold / once, most=11)


if __name__ == "__main__":
    run_jobs(__doc__, {"library": library})

"""Games in batches, against one game at a time."""

from pathlib import Path

import numpy as np
from harness import run_jobs, show, timed

import tabiya
from tabiya.centaur.openings import games_from


def batching(data: Path) -> None:
    team = str(data / "nets/maia-1100.pb.gz"), str(data / "nets/meangirl-8.pb.gz")
    setup = tabiya.Setup(team=team, opponent=tabiya.EngineSpec("stockfish", {"Use NNUE": "false"}))
    openings = tabiya.read_start_positions(data / "openings/masters-ply6.epd")
    tabiya.play_match(setup, "random", openings, 2)  # loads the networks and the kernels
    with setup.opened() as arena:

        def pace(count: int, batch: int) -> float:
            """Games a minute, with one engine open throughout."""
            boards = tabiya.Boards.of(tabiya.Positions.from_fens(openings[id_ // 2] for id_ in range(count)))
            groups = np.arange(count).reshape(-1, batch)

            def play() -> None:
                for ids in groups:
                    arena.play_out(games_from(boards[ids], ids), tabiya.Manager())

            return 60 * count / timed(play)

        single, together = pace(30, 1), pace(250, 250)
    show(f"times the games a minute: {together:.0f} against {single:.0f}", together / single, least=4)


if __name__ == "__main__":
    run_jobs(__doc__, {"batching": batching})

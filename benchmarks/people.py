"""What simple questions cost, and what one wrong answer does: the figures of docs/playing.md.

The positions are the held-out fifth of the Benoni games, at move 21. Models are kept in runs/.
"""

import gc
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from harness import run_jobs, show
from questions import cached_model, split, spread

if TYPE_CHECKING:
    from tabiya import Model, Positions

SLIPPED = 200  # positions in which an answer is made wrong
MOST_QUESTIONS = 300  # after which a person is taken to give up


@dataclass(frozen=True)
class Outcome:
    questions: int
    exact: bool


def models(data: Path) -> Iterator[tuple[str, "Model", "Positions"]]:
    import tabiya

    learned, held_out = split(data / "games/benoni.pgn.zst")
    for strategy in ("nilpattern", "chunks", "neural"):
        model = cached_model(f"people-{strategy}", lambda name=strategy: tabiya.learn(learned, name))  # type: ignore[misc]
        tabiya.evaluate(model, held_out[:2], simple=True)  # loads the kernels
        gc.freeze()  # as the command does
        yield strategy, model, held_out


def play(
    model: "Model", positions: "Positions", row: int, slip: int | None
) -> tuple[Outcome, Outcome, list[float]]:
    """With answer number ``slip`` wrong: the first board, the last, and each question's CPU seconds.

    The person says only yes or no, also to "Is this your position?".
    """
    import tabiya
    from tabiya.ccas.questions.reconstruction import all_values

    session = tabiya.Session(model, ply=int(positions.ply[row]), simple=True)
    values, pieces = all_values(positions, row), positions.board(row).piece_map()
    outcomes, seconds = [], []
    while True:
        while (question := session.question) and session.asked < MOST_QUESTIONS:
            answer, start = question.pattern.holds(values) != (session.asked == slip), time.process_time()
            try:
                session.answer(answer)
            except tabiya.ContradictionError:
                break
            seconds.append(time.process_time() - start)
        is_exact = session.question is None and session.questioner.pieces() == pieces
        outcomes.append(Outcome(session.asked, is_exact))
        if is_exact or session.question or not session.dispute():
            return outcomes[0], outcomes[-1], seconds


def simple(data: Path) -> None:
    import numpy as np

    import tabiya
    from tabiya.stats import mean_by_game

    for name, model, positions in models(data):
        usual = tabiya.evaluate(model, positions)
        games = [play(model, positions, row, None) for row in range(len(positions))]
        counts = np.array([first.questions for first, _, _ in games])
        extra = mean_by_game(counts - usual.questions, positions.game)
        print(
            f"  {name}: usual {usual.mean_questions:.1f}, simple {mean_by_game(counts, positions.game):.1f}, "
            f"more {extra:.1f}; {np.mean([first.exact for first, _, _ in games]):.0%} of {len(games)} exact"
        )
        show("more questions", extra.mean, most=2)
        show("slowest question, ms of CPU", 1000 * max(max(seconds) for _, _, seconds in games), most=50)


def slips(data: Path) -> None:
    """One answer, chosen evenly among those of the faultless game, is wrong once."""
    import numpy as np

    from tabiya.stats import mean_by_game, score_interval

    for name, model, held_out in models(data):
        positions, rng = spread(held_out, SLIPPED), np.random.default_rng(0)
        clean = np.array([play(model, positions, row, None)[0].questions for row in range(SLIPPED)])
        games = [play(model, positions, row, int(rng.integers(clean[row]))) for row in range(SLIPPED)]
        for label, index in (("first board", 0), ("after saying no to a wrong board", 1)):
            outcomes: list[Outcome] = [game[index] for game in games]  # type: ignore[misc]
            exact = sum(outcome.exact for outcome in outcomes)
            share, low, high = score_interval(exact, 0, SLIPPED - exact)
            cost = mean_by_game([outcome.questions for outcome in outcomes] - clean, positions.game)
            print(
                f"  {name}, {label}: {share:.1%} exact ({low:.1%} to {high:.1%}), {cost:.1f} more questions"
            )
            show("exact", float(share), least=0.8)
        show("slowest question, ms of CPU", 1000 * max(max(seconds) for _, _, seconds in games), most=50)


if __name__ == "__main__":
    run_jobs(__doc__, {job.__name__: job for job in (simple, slips)})

"""The page of habits, and the sentences that it shares with the command line."""

from collections import Counter
from pathlib import Path

import chess

from tabiya.study.habits.report import Habit, HabitExample, HabitReport
from tabiya.views.boards import Arrow, Diagram
from tabiya.views.pages import write_page

MOST_CARDS = 60


def scope(report: HabitReport) -> str:
    """Where the rates were measured, and where the concepts came from."""
    words = f"Measured in {report.positions:,} position{'s' * (report.positions != 1)}"
    words += f" from {report.games:,} games." if 1 < report.games < report.positions else "."
    if report.mined_positions:
        words += f" The concepts were mined in {report.mined_positions:,} positions from other games."
    return words


def verdict(habit: Habit) -> str:
    """The widest clear difference in words, or why there is none."""
    if not habit.widest:
        return "no clear difference" if habit.differences else "too few chances to compare"
    difference = habit.widest.difference
    keen, shy = habit.widest.policies[:: 1 if difference.mean > 0 else -1]
    low, high = sorted(100 * abs(end) for end in difference.interval or (0, 0))
    return f"{keen} over {shy} by {100 * abs(difference.mean):.1f} points ({low:.1f} to {high:.1f})"


def _diagram(example: HabitExample) -> Diagram:
    moves = zip(map(chess.Move.from_uci, (example.move, example.instead)), ("green", "blue"), strict=True)
    arrows = [Arrow(move.from_square, move.to_square, colour) for move, colour in moves]
    return Diagram(chess.Board(example.fen).piece_map(), arrows=arrows)


def _numbered(fen: str, move: str) -> str:
    return chess.Board(fen).variation_san([chess.Move.from_uci(move)])


def write_habits_page(report: HabitReport, path: Path) -> None:
    """A table of all the habits, and a card with a position for each of the strongest."""
    habits = report.strongest()
    differences = [one for habit in habits for one in habit.differences]
    write_page(
        path,
        Path(__file__).with_name("habits.html"),
        report=report,
        habits=habits,
        cards=[habit for habit in habits if habit.example][:MOST_CARDS],
        tested=Counter(one.policies for one in differences),
        clear=Counter(one.policies for one in differences if one.is_clear),
        scope=scope(report),
        verdict=verdict,
        diagram=_diagram,
        numbered=_numbered,
    )

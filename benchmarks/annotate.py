"""Annotation: puzzles turned into games, the causes of amateurs' blunders, and the cost of two passes.

Settings were chosen on part 0 of the puzzles and of the amateur games. Every figure is for part 1.
"""

import resource
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import chess
import numpy as np
from harness import run_jobs, show
from relations import puzzles as puzzle_file

import tabiya
from tabiya.datasets.decisions import Decisions
from tabiya.datasets.table import GameTable
from tabiya.datasets.variations import with_lines
from tabiya.stats import share_by_game
from tabiya.study.mistakes import Mistake, causes, mistakes_in, review
from tabiya.study.tactics import Tactic

# The library's name for each of Lichess's themes.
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
    "dovetailMate": "dovetail_mate",
    "doubleBishopMate": "double_bishop_mate",
    "promotion": "promotion",
    "attraction": "attraction",
    "deflection": "deflection",
    "trappedPiece": "trapped_piece",
    "capturingDefender": "removing_the_defender",
    "xRayAttack": "x_ray",
    "intermezzo": "in_between_move",
    "interference": "interference",
    "clearance": "clearance",
}
CHOOSING, REPORTED = 0, 1
PUZZLES_EACH, TIMED_GAMES = 20, 24
FIRST_GAME, LAST_GAME = 60, 160  # for the blunders. Those before were looked at while a rule was widened


def show_share(what: str, values: Any, games: Any = None, least: float | None = None) -> None:
    """With its 95% interval, by game."""
    estimate = share_by_game(
        np.array(values, float), np.arange(len(values)) if games is None else np.array(games)
    )
    low, high = estimate.interval or (np.nan, np.nan)
    show(f"{what}, of {len(values)} ({low:.2f} to {high:.2f})", estimate.mean, least=least)


def puzzle_games(data: Path, part: int, each: int) -> tuple[GameTable, GameTable, list[str]]:
    """Puzzles, the same as games in which the solver plays a random other move, and the theme of each."""
    rng, table = np.random.default_rng(0), tabiya.read_games(puzzle_file(data), rows="games").table()
    order = rng.permutation(len(table))[part::2]
    tagged = [table.tags(row)["Themes"].split() for row in order]
    starts = Decisions.of(tabiya.Positions.at(table, order, np.ones_like(order)))
    has_choice, chosen = starts.counts > 1, dict[int, str]()
    for theme in THEMES:
        rows = [
            row for row, tags in enumerate(tagged) if theme in tags and has_choice[row] and row not in chosen
        ]
        chosen |= dict.fromkeys(rows[:each], theme)
    starts = starts[list(chosen)]
    weights = (~starts.is_played).astype(float)
    others = starts.moves[starts.sample(starts.normalised(weights), rng)]
    games = GameTable(with_lines(starts.positions, others[:, None].tolist(), 1).arrow)
    return table.take(order[list(chosen)]), games, list(chosen.values())


def puzzles(data: Path, part: int = REPORTED, each: int = PUZZLES_EACH) -> None:
    solutions, games, themes = puzzle_games(data, part, each)
    rows = np.arange(len(games))
    reviewed = review(tabiya.Positions.at(games, rows, np.ones_like(rows)), workers=1)
    found = {mistake.row: mistake for mistake in mistakes_in(reviewed)}
    given = [row in found and found[row].best.moves[0] == solutions.moves(row)[1] for row in rows]
    names = [found[row].missed.names if row in found and found[row].missed else [] for row in rows]
    named = np.array([THEMES[theme] in own for theme, own in zip(themes, names, strict=True)])
    show_share("the solution is given", given, least=0.9)
    show_share("the theme it was drawn for is named", named, least=0.75)
    show_share("the same, for the first twelve themes", named[: 12 * each])
    tagged = [{THEMES.get(tag) for tag in solutions.tags(row)["Themes"].split()} for row in rows]
    show_share(
        "one of its themes is named", [bool(tags & set(own)) for tags, own in zip(tagged, names, strict=True)]
    )
    shuffled = np.random.default_rng(0).permutation(themes)
    show_share(
        "a shuffled theme is named",
        [THEMES[theme] in own for theme, own in zip(shuffled, names, strict=True)],
    )
    show("the commonest two names, always", 2 / len(THEMES))
    print("  " + ", ".join(f"{theme} {named[np.equal(themes, theme)].mean():.2f}" for theme in THEMES))


@cache
def amateur_games(data: Path, part: int, count: int) -> GameTable:
    table = tabiya.read_games(data / "games" / "amateur.pgn.zst").whole_games()
    rows = np.random.default_rng(0).permutation(np.flatnonzero(table.lengths >= 20))
    return table.take(np.array_split(rows, 2)[part][:count]).without_annotations()


def is_borne_out(board: chess.Board, tactic: Tactic | None, *, after_move: bool) -> bool:
    """By python-chess alone: whether the tactic's moves are legal here, and end in mate or with a gain."""

    def lead(board: chess.Board, side: chess.Color) -> int:
        worth = (0, 1, 3, 3, 5, 9, 0)
        return sum(
            worth[piece.piece_type] * (1 if piece.color == side else -1)
            for piece in board.piece_map().values()
        )

    if tactic is None:
        return False
    later, side, start = board.copy(), board.turn, board.copy()
    if after_move:
        start.pop()
    for move in tactic.moves():
        if not later.is_legal(move):
            return False
        later.push(move)
    return (later.is_checkmate() and later.turn != side) or lead(later, side) > lead(start, side)


def _checked(positions: tabiya.Positions, row: int, mistake: Mistake) -> bool:
    board = positions.board(row)
    missed = is_borne_out(board, mistake.missed, after_move=False)
    board.push(positions.next_move(row))
    return missed or is_borne_out(board, mistake.allowed, after_move=True)


def blunders(data: Path, part: int = REPORTED, first: int = FIRST_GAME, last: int = LAST_GAME) -> None:
    reviewed = review(amateur_games(data, part, last).take(np.arange(first, last)), workers=1)
    positions = reviewed.positions
    found = [mistake for mistake in mistakes_in(reviewed) if mistake.judgement == "blunder"]
    games = positions.game[[mistake.row for mistake in found]]
    tactics = [[tactic for tactic in (mistake.missed, mistake.allowed) if tactic] for mistake in found]
    show_share("blunders with a cause", [mistake.has_cause for mistake in found], games, least=0.75)
    show_share("with a mate or a win of material", list(map(bool, tactics)), games)
    show_share(
        "with a named tactic or mate", [any(tactic.themes for tactic in own) for own in tactics], games
    )

    caused = [mistake for mistake in found if mistake.missed or mistake.allowed]
    rows = [mistake.row for mistake in caused]
    games, others = positions.game[rows], np.random.default_rng(0).permutation(rows)
    show_share(
        "causes that python-chess confirms", [_checked(positions, each.row, each) for each in caused], games
    )
    show_share(
        "the same, on another blunder's board",
        [_checked(positions, row, each) for row, each in zip(others, caused, strict=True)],
        games,
    )

    first = reviewed.first_pass
    good = first[(first.losses < 2) & (first.best_moves > 0)]
    replies = [reply.codes if reply else () for reply in good.replies]
    missed, allowed = causes(good.positions, [lines[0].codes for lines in good.lines], replies)
    blamed = [bool(one or other) for one, other in zip(missed, allowed, strict=True)]
    show_share("good moves that would get a cause", blamed, good.positions.game)


def _with_seconds(job: Callable[[], Any]) -> tuple[Any, float]:
    """The result, and the CPU time of this process and its engines."""

    def spent() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = spent()
    return job(), spent() - start


def speed(data: Path) -> None:
    games, seconds, kept, ids = amateur_games(data, REPORTED, TIMED_GAMES), np.zeros(2), [], []
    tabiya.analyse(games.take([0]), depth=1, cache=False, workers=1)
    for rows in np.array_split(np.arange(TIMED_GAMES), 3):
        with tempfile.TemporaryDirectory() as folder:
            some, settings = games.take(rows), {"cache": Path(folder, "one"), "workers": 1}
            everywhere, slow = _with_seconds(partial(tabiya.analyse, some, depth=13, **settings))
            reviewed, quick = _with_seconds(partial(review, some, cache=Path(folder, "two"), workers=1))
        is_blunder = everywhere.judgements == "blunder"
        seconds += slow, quick
        kept += (reviewed.judgements[is_blunder] == "blunder").tolist()
        ids += everywhere.positions.game[is_blunder].tolist()
    show("CPU seconds a game, at depth 13 everywhere", seconds[0] / TIMED_GAMES)
    show("CPU seconds a game, in two passes", seconds[1] / TIMED_GAMES)
    show("times as fast", seconds[0] / seconds[1], least=2)
    show_share("its blunders that are found", kept, ids, least=0.95)


if __name__ == "__main__":
    run_jobs(__doc__, {"puzzles": puzzles, "blunders": blunders, "speed": speed})

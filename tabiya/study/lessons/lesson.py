"""``coach``: a pupil's weaknesses, with examples from the pupil's games, models and exercises."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np

from tabiya.datasets.filters import has_the_move
from tabiya.datasets.games import Games
from tabiya.datasets.table import GameTable
from tabiya.engines.analyst import DEFAULT_DEPTH
from tabiya.engines.uci import EngineSpec
from tabiya.errors import InputError
from tabiya.files import PathLike, check_folder, together, write_text
from tabiya.jobs import Runner, open_runner
from tabiya.progress import muted, notice
from tabiya.schema import to_plain
from tabiya.structures.atlas import Atlas
from tabiya.study.lessons.candidates import Sources
from tabiya.study.lessons.chances import Searcher, moments_in
from tabiya.study.lessons.exercises import Exercise, confirmed, exercises_as_pgn
from tabiya.study.lessons.history import Change, History, Sitting, Studied, changes
from tabiya.study.lessons.page import write_lesson
from tabiya.study.lessons.pupils import newest_first, times_of
from tabiya.study.lessons.sections import Section, chosen_findings, section_on
from tabiya.study.lessons.topics import Moment
from tabiya.study.lessons.weaknesses import Finding, Rate, Tally
from tabiya.study.mistakes import review

PAGE, EXERCISES = "lesson.html", "exercises.pgn"
ENOUGH_CHANCES = 100  # tactical ones; with fewer, only a glaring weakness can be shown
MOST_PUZZLES = 5_000
REVIEW_SHARE = 0.7  # of the time; the search for threats and chances takes about the rest


@dataclass(frozen=True, eq=False, repr=False)
class Lesson:
    """What ``coach`` found. ``save`` writes the page and the exercises.

    Attributes:
        player: The pupil's name.
        games: How many games were analysed.
        games_left: How many older ones the time did not allow.
        against: How many games of a comparison were analysed. With none, the peers are the opponents.
        tactics: The pupil's rate in all tactical chances, and the peers'.
        findings: Every topic with its rates and its verdict; the weaknesses come first.
        sections: The topics that the lesson teaches, each with its examples.
        exercises: Positions with one solution each.
        changes: What became of the last lesson's topics, in the ``new_games`` that were played since.
    """

    player: str
    engine: str
    games: int
    games_left: int
    against: int
    tactics: tuple[Rate, Rate]
    findings: Sequence[Finding]
    sections: Sequence[Section]
    exercises: Sequence[Exercise]
    changes: Sequence[Change]
    new_games: int
    history: History  # with this lesson as its last

    def __repr__(self) -> str:
        return (
            f"<Lesson for {self.player}: {len(self.weaknesses)} weaknesses, {len(self.exercises)} exercises>"
        )

    @property
    def weaknesses(self) -> list[Finding]:
        """The topics in which a weakness is claimed, worst first."""
        return [finding for finding in self.findings if finding.verdict == "weakness"]

    @property
    def too_few_games(self) -> bool:
        """Whether the games hold so few chances that only a glaring weakness could show."""
        return self.tactics[0].chances < ENOUGH_CHANCES

    def to_json(self) -> dict[str, Any]:
        """The figures, as ``--json`` prints them."""
        exercises = [
            {
                "fen": exercise.board().fen(),
                "solution": [move.uci() for move in exercise.solution],
                "themes": exercise.tactic.names if exercise.tactic else [],
                "origin": exercise.candidate.origin,
            }
            for exercise in self.exercises
        ]
        changed = [
            _figures(change.since) | {"before": to_plain(change.before.rate), "verdict": change.verdict}
            for change in self.changes
        ]
        counts = ("player", "engine", "games", "games_left", "against", "too_few_games", "new_games")
        return {name: getattr(self, name) for name in counts} | {
            "weaknesses": list(map(_figures, self.weaknesses)),
            "topics": list(map(_figures, self.findings)),
            "exercises": exercises,
            "changes": changed,
        }

    def save(self, folder: PathLike) -> None:
        """Write ``lesson.html``, ``exercises.pgn``, and the ``progress.json`` that a later lesson reads."""
        with together(folder, "lesson", (PAGE, EXERCISES)):
            write_lesson(self, Path(folder, PAGE))
            write_text(Path(folder, EXERCISES), exercises_as_pgn(self.exercises, self.player))
            self.history.save(folder)


def _figures(finding: Finding) -> dict[str, Any]:
    rates = {
        "others": finding.pupil.outside,
        "peers": finding.peers.inside,
        "peers_others": finding.peers.outside,
    }
    return {
        "name": finding.name,
        "kind": finding.topic.kind,
        "chances": finding.chances,
        "missed": finding.missed,
        "interval": finding.pupil.inside.interval,
        **{name: {"chances": rate.chances, "missed": rate.missed} for name, rate in rates.items()},
        "q": finding.q,
        "verdict": finding.verdict,
    }


def coach(
    games: Games,
    folder: PathLike | None = None,
    *,
    against: Games | None = None,
    puzzles: Games | None = None,
    atlas: Atlas | None = None,
    exercises: int = 24,
    engine: str | PathLike | EngineSpec = "stockfish",
    depth: int = DEFAULT_DEPTH,
    minutes: float | None = None,
    cache: bool | PathLike = True,
    scheduler: str | Runner | None = None,
    workers: int | None = None,
) -> Lesson:
    """Find what a player keeps missing, by chances and misses, and make a lesson of it.

    Args:
        games: The pupil's, read with ``player``. The newest are analysed first.
        folder: Where to save the lesson. If it holds an earlier one, the lesson shows what has changed.
        against: Games whose players are the yardstick, in place of the opponents.
        puzzles: Puzzles or games, for models, and for exercises where the pupil's games have too few.
        atlas: Its chapters and their plans are topics too.
        exercises: How many to set.
        engine: A UCI engine's name or path, or an ``EngineSpec`` with its options.
        depth: How deep to search a move that seems a mistake. Exercises are searched two plies deeper.
        minutes: About when to stop analysing games. Checking the exercises comes on top.
        cache: True for the cache that all commands share, a file for another, or False for none.
        scheduler: ``"threads"``, ``"processes"``, ``"local"``, or the address of a Dask scheduler.
        workers: How many engines run at once; by default, one for each core.

    Returns:
        The ``Lesson``.

    Raises:
        InputError: If ``games`` have no player, no game is finished in time, or the folder is another's.

    Example:
        games = tabiya.read_games("benoni.pgn", player="Stockfish", pool_players=True, limit=2)
        lesson = tabiya.coach(games, "lesson", depth=4, exercises=2)
        print([(finding.name, finding.missed, finding.chances) for finding in lesson.weaknesses])
    """
    player = games.filter.player
    if not player:
        raise InputError("name the pupil with `player`.")
    if exercises < 1:
        raise InputError(f"`exercises` must be at least 1, not {exercises}.")
    history = History(player)
    if folder is not None:
        check_folder(folder, "lesson", (PAGE, EXERCISES))
        history = History.read(folder, player)
    own = newest_first(games.as_played().whole_games())
    if not len(own):
        raise InputError(f"no game of {player} has a move, so there is nothing to judge.")
    others = None if against is None else _first(against, len(own))
    puzzle_games = None if puzzles is None else _first(puzzles, MOST_PUZZLES)

    with open_runner(scheduler, workers=workers) as runner:
        searcher = Searcher(EngineSpec.of(engine), depth, cache, runner)
        share = REVIEW_SHARE / (1 if others is None else 2)
        moments, name = reviewed_moments(own, player, searcher, atlas, minutes and share * minutes)
        if not moments:
            raise InputError("the time ran out before one game was analysed. Raise `minutes`.")
        count, compared = moments[-1].game + 1, list[Moment]()
        if others is not None:
            as_many = others.take(np.arange(min(count, len(others))))
            with muted():
                compared, _ = reviewed_moments(
                    as_many, player, searcher, atlas, minutes and share * minutes, count
                )
        pupil = [moment for moment in moments if moment.by == "pupil"]
        peers = [moment for moment in compared or moments if moment.by != "pupil"]
        compared = [moment for moment in compared if moment.by == "other"]
        tally, sources = Tally(pupil, peers), Sources(moments + compared, puzzle_games)
        findings = tally.findings()
        sections = [
            section_on(finding, pupil, sources, searcher) for finding in chosen_findings(findings, pupil)
        ]
        shown = [moment for section in sections for moment in section.examples]
        topics = [section.finding.topic for section in sections]
        set_exercises = confirmed(sources.exercises(topics, shown), exercises, searcher)
    if len(set_exercises) < exercises:
        notice(f"Only {len(set_exercises)} positions have one clear solution. Give more games, or `puzzles`.")

    fingerprints, times = own.fingerprints.tolist(), times_of(own)
    earlier = history.before(fingerprints, times)
    is_new = earlier.new_games(fingerprints, times)
    changed: list[Change] = []
    if earlier.sittings:
        new_peers = peers if compared else [moment for moment in peers if is_new[moment.game]]
        changed = changes(
            earlier.sittings[-1], Tally([each for each in pupil if is_new[each.game]], new_peers)
        )
    sitting = Sitting(str(date.today()), max(times), tuple(fingerprints), count, _studied(sections))
    return _saved(
        Lesson(
            player=player,
            engine=name,
            games=count,
            games_left=len(own) - count,
            against=len({moment.game for moment in compared}),
            tactics=tally.rates("tactic"),
            findings=findings,
            sections=sections,
            exercises=sorted(
                set_exercises, key=lambda each: each.candidate.origin not in ("pupil", "opponent")
            ),
            changes=changed,
            new_games=sum(is_new[:count]) if earlier.sittings else 0,
            history=history.with_sitting(sitting, is_new=earlier is history),
        ),
        folder,
    )


def _saved(lesson: Lesson, folder: PathLike | None) -> Lesson:
    if folder is not None:
        lesson.save(folder)
    return lesson


def _first(games: Games, count: int) -> GameTable:
    """Up to so many games that have moves. The rest of a large file is not read."""
    table = replace(games.as_played(), limit=min(games.limit or count, count)).whole_games()
    return table.take(np.flatnonzero(table.lengths > 0))


def reviewed_moments(
    games: GameTable,
    player: str,
    searcher: Searcher,
    atlas: Atlas | None = None,
    minutes: float | None = None,
    first_game: int = 0,
) -> tuple[list[Moment], str]:
    """The moments of the games that the time allows, and the engine's name. A comparison's come later."""
    reviewed = review(
        games,
        searcher.engine,
        depth=searcher.depth,
        every_line=True,
        minutes=minutes,
        cache=searcher.cache,
        scheduler=searcher.runner,
    )
    positions = reviewed.positions
    if not len(positions):
        return [], ""
    is_pupil = has_the_move(player, positions.games, positions.row, positions.white_to_move)
    by = np.where(is_pupil, "pupil", "other" if first_game else "opponent").tolist()
    return moments_in(reviewed, by, searcher, atlas, first_game), reviewed.engine or ""


def _studied(sections: Sequence[Section]) -> tuple[Studied, ...]:
    findings = (section.finding for section in sections)
    return tuple(Studied(each.topic, each.pupil.inside, each.verdict == "weakness") for each in findings)

"""``with_conditions``: an atlas whose main plans say when they work, as far as an engine gets in time."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from tabiya.concepts.protocol import Concept
from tabiya.datasets.filters import Plies
from tabiya.datasets.games import Games
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.datasets.where import Where, chosen_steps
from tabiya.engines.uci import EngineSpec
from tabiya.errors import InputError
from tabiya.files import PathLike
from tabiya.jobs import Runner, open_runner
from tabiya.progress import muted, notice, task
from tabiya.rules.conditions import PlanConditions
from tabiya.rules.plan_moves import PlanMove
from tabiya.rules.sound_rules import RuleSettings, learn_conditions
from tabiya.structures.atlas import Atlas
from tabiya.structures.chapters import Plans, Structure
from tabiya.structures.soundness import DEPTH, MoveJudge, joined_samples, legal_samples

MINUTES = 10
SAMPLE = 1_000  # positions for a plan
MAIN_PLANS = 3  # of each side
CHAPTERS_AT_ONCE = 8  # whose positions one reading of the games collects


class _Chapter(NamedTuple):
    structure: Concept
    moves: list[PlanMove]


def main_moves(structure: Structure) -> list[PlanMove]:
    """The decisive moves of each side's first plans. Breaks and sacrifices, which risk most, come first."""
    plans = [plan for plan in structure.plans if plan in structure.plans.of(plan.side)[:MAIN_PLANS]]
    plans.sort(key=lambda plan: plan.kind not in ("break", "sacrifice"))
    return list(dict.fromkeys(PlanMove.of(str(plan)) for plan in plans))


def _samples_in(chapters: Sequence[_Chapter], size: int, seed: int, games: GameTable) -> list[Positions]:
    """For each move of each chapter, positions of its structure, turned into the chapter's colours."""
    samples = []
    for structure, moves in chapters:
        showing = Where(groups=((structure,),), pool_colours=True).marked(games, Plies())
        samples += legal_samples(moves, size, seed, Positions.at(showing, *chosen_steps(showing, Plies())))
    return samples


def _samples(atlas: Atlas, games: Games, size: int, seed: int) -> Iterator[tuple[int, PlanMove, Positions]]:
    """Each main move with its chapter's place and its positions. The games are read only when needed."""
    for start in range(0, len(atlas), CHAPTERS_AT_ONCE):
        chapters = [
            _Chapter(each.bare(), main_moves(each)) for each in atlas[start : start + CHAPTERS_AT_ONCE]
        ]
        with muted(), open_runner(None) as runner:
            shards = games.with_moves().map(partial(_samples_in, chapters, size, seed), runner)
            samples = iter(joined_samples(shards, size, seed))
        for place, chapter in enumerate(chapters, start):
            yield from ((place, move, next(samples)) for move in chapter.moves)


def with_conditions(
    atlas: Atlas,
    games: Games,
    engine: str | PathLike | EngineSpec = "stockfish",
    *,
    minutes: float = MINUTES,
    depth: int = DEPTH,
    sample: int = SAMPLE,
    seed: int = 0,
    scheduler: str | Runner | None = None,
    workers: int | None = None,
) -> Atlas:
    """Add to each chapter's main plans the rules for when they work, the best chapters first.

    The engine's results are cached, and cost no time again. So the same call goes on where the last stopped.

    Args:
        atlas: What ``tabiya.atlas`` or ``read_atlas`` gave.
        games: The games to take positions from, usually the atlas's own.
        engine: A UCI engine's name or path, or an ``EngineSpec`` with its options.
        minutes: How long the engine may search.
        depth: How deep it searches.
        sample: The most positions to judge for one plan.
        seed: The seed of the samples, the splits and the trees.
        scheduler: ``"threads"``, ``"processes"``, ``"local"``, or the address of a Dask scheduler.
        workers: How many engines run at once; by default, one for each core.

    Returns:
        A copy of the atlas, in which the plans that were reached have ``conditions``.

    Raises:
        MissingDependencyError: If the engine is not found.

    Example:
        book = tabiya.atlas(tabiya.sample_games(), structures=1)
        book = tabiya.with_conditions(book, tabiya.sample_games(), depth=2, sample=100)
        print([plan.conditions for plan in book[0].plans])
    """
    if not isinstance(games, Games):
        raise InputError(f"`games` must be games, not a {type(games).__name__}. Use tabiya.read_games first.")
    if not minutes >= 0:
        raise InputError(f"`minutes` must be at least 0, not {minutes}.")
    judge = MoveJudge(engine=EngineSpec.of(engine), depth=depth, scheduler=scheduler, workers=workers)
    settings, found = RuleSettings(seed=seed), dict[tuple[int, PlanMove], PlanConditions]()
    total = sum(len(main_moves(structure)) for structure in atlas)
    with task("Judging the main plans", total, "plans") as advance:
        for done, (place, move, positions) in enumerate(_samples(atlas, games, sample, seed)):
            advance(1)
            if not settings.are_enough(positions):
                continue
            judged = judge.judge(move, positions, minutes=0)
            if len(judged.positions) < len(positions) and minutes > 0:
                started = time.monotonic()
                judged = judge.judge(move, positions, minutes)
                minutes -= (time.monotonic() - started) / 60
            if settings.are_enough(judged.positions):
                found[place, move] = learn_conditions(judged, settings)
            if len(judged.positions) < len(positions):
                notice(
                    f"The engine's time ran out in chapter {place + 1}, after {done:,} of {total:,} main "
                    "plans. Run this again to go on."
                )
                break
        else:
            if not found:
                notice("No main plan can be played in enough positions to say when it works.")
    return replace(atlas, structures=tuple(_with(each, place, found) for place, each in enumerate(atlas)))


def _with(structure: Structure, place: int, found: dict[tuple[int, PlanMove], PlanConditions]) -> Structure:
    """The chapter with its plans' conditions. A plan that was not reached keeps any that it had."""
    plans = Plans(
        replace(plan, conditions=found.get((place, PlanMove.of(str(plan))), plan.conditions))
        for plan in structure.plans
    )
    return replace(structure, plans=plans)

"""The ``atlas`` function: from games to their structures, plans and map."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import chess
import numpy as np

from tabiya.datasets.filters import has_the_move
from tabiya.datasets.games import Games
from tabiya.datasets.table import SCORES, GameTable
from tabiya.errors import EmptySelectionError, InputError
from tabiya.jobs import Runner, open_runner
from tabiya.progress import notice, task
from tabiya.stats import uniform_keys
from tabiya.structures.atlas import Atlas, Preference, Transition
from tabiya.structures.chapter_builder import ChapterJob, build_chapter
from tabiya.structures.chapter_games import ChapterGames, RouteCounts, evenly
from tabiya.structures.chapters import Plans, Structure
from tabiya.structures.comparison.contrasts import StructureTest, preferred_structures
from tabiya.structures.discovery import (
    BATCH_GAMES,
    AtlasGames,
    ChapterCandidate,
    StructureVisits,
    chapter_candidates,
    discover,
    earliness,
    find_visits,
)
from tabiya.structures.dossier import AtlasPlayer
from tabiya.structures.names import StructureSketch, names_of
from tabiya.structures.scores import expected_scores, score_of, with_q_values
from tabiya.structures.skeletons import Shape, Stays
from tabiya.structures.transitions import Change, count_changes, transitions_of

FEWEST_GAMES = 100
MIN_GAMES = 20  # for a chapter
MAX_STRUCTURES = 1_000
BACKGROUND_GAMES = 40_000
HELD_OUT = 1 / 3


def atlas(
    games: Games,
    *,
    structures: int = 100,
    against: Games | None = None,
    min_games: int = MIN_GAMES,
    seed: int = 0,
    scheduler: str | Runner | None = None,
    workers: int | None = None,
) -> Atlas:
    """Find the pawn structures that games settle into, each with its plans, and the map between them.

    If the games were selected by ``player``, everything is from that player's side. Games that were selected
    by ``result`` get no scores. Raises ``EmptySelectionError`` if the games are too few.

    Args:
        games: at least 100 games, from ``read_games``.
        structures: the most chapters to write.
        against: other games. The atlas then says which structures ``games`` have more often, or less.
        min_games: the fewest games that make a chapter.
        seed: decides which games choose the plans, and which score them.
        scheduler: where the work runs, as for ``mine``. It does not change the result.
        workers: how many threads or processes it uses.

    Returns:
        An ``Atlas``: a sequence of structures, the best first, which a name also indexes.

    Example:
        book = tabiya.atlas(tabiya.sample_games(), structures=3)
        print(book[0].name, book[0].plans[:3])
    """
    for name, given in (("games", games), ("against", games if against is None else against)):
        if not isinstance(given, Games):
            raise InputError(
                f"`{name}` must be games, not a {type(given).__name__}. Use tabiya.read_games first."
            )
    if not 1 <= structures <= MAX_STRUCTURES:
        raise InputError(f"`structures` must be from 1 to {MAX_STRUCTURES:,}, not {structures}.")
    if min_games < 1:
        raise InputError(f"`min_games` must be at least 1, not {min_games}.")
    player = games.filter.player
    with open_runner(scheduler, workers=workers) as runner:
        collection = AtlasGames(_whole_games(games.whole_games(scheduler=runner), "games"), player)
        others = None
        if against is not None:
            without_player = _without(player, against.whole_games(scheduler=runner))
            others = AtlasGames(_whole_games(without_player, "games to compare with"))
        with task("Finding the structures"):
            shapes = _shapes(collection, others, structures, min_games, runner)
            candidates = (
                chapter_candidates(shapes, collection.stays(shapes, runner), collection) if shapes else []
            )
        common = [candidate for candidate in candidates if len(candidate.stays) >= min_games]
        if player or others:
            common.sort(key=lambda candidate: -int(earliness(candidate.stays.first).sum()))
        if not (chosen := common[:structures]):
            raise EmptySelectionError(
                f"no pawn structure stands for four moves in {min_games} of these {len(collection):,} games. "
                "Give more games, or lower `min_games`."
            )
        chapters = _chapters(chosen, collection, others, seed, runner)
        transitions = _transitions(chosen, collection, runner)
        comparisons = (
            preferred_structures(candidates, collection, others, others.stays(shapes, runner))
            if others
            else []
        )
    chapters, preferences = _named(chapters, chosen, comparisons, collection)
    if not any(chapter.plans for chapter in chapters):
        notice("No structure has enough games to show a plan. It takes about 50 games of one structure.")
    settings = {"structures": structures, "min_games": min_games, "seed": seed}
    found = Atlas(
        games=len(collection),
        covered_games=len(np.unique(np.concatenate([candidate.stays.row for candidate in chosen]))),
        structures=_corrected_scores(chapters),
        transitions=transitions,
        player=_player(collection),
        against_games=len(others) if others else 0,
        preferences=preferences,
        provenance=games.origin | {"settings": settings} | ({"against": against.origin} if against else {}),
    )
    return _without_scores(found) if found.chosen_by_result else found


def _without_scores(found: Atlas) -> Atlas:
    chapters = tuple(
        replace(chapter, score=None, plans=Plans(replace(plan, score=None) for plan in chapter.plans))
        for chapter in found
    )
    return replace(found, structures=chapters, player=found.player and replace(found.player, score=None))


def _without(player: str | None, games: GameTable) -> GameTable:
    """The games that the player is not in."""
    if player is None:
        return games
    rows = np.arange(len(games))
    white, black = (has_the_move(player, games, rows, np.full(len(games), side)) for side in chess.COLORS)
    return games.take(rows[~(white | black)])


def _whole_games(games: GameTable, what: str) -> GameTable:
    """Those that are not bare positions. Raises ``EmptySelectionError`` if they are too few."""
    if games.is_diagram.all() and len(games):
        raise EmptySelectionError(
            f"an atlas needs games with their moves, and the {what} are bare positions."
        )
    if games.is_diagram.any():
        notice(f"Left out {games.is_diagram.sum():,} bare positions: an atlas needs the moves.")
        games = games.take(np.flatnonzero(~games.is_diagram))
    if len(games) < FEWEST_GAMES:
        raise EmptySelectionError(
            f"too few {what} for an atlas: there are {len(games)}, and it needs at least {FEWEST_GAMES}. "
            "A few hundred of one opening will do, or a few thousand of all openings."
        )
    return games


def _shapes(
    collection: AtlasGames, others: AtlasGames | None, most: int, min_games: int, runner: Runner
) -> list[Shape]:
    """The other games' are found too, since a structure that is avoided is rare in the collection."""
    batches = (batch for part in (collection, others) if part for batch in part.batches())
    visits = StructureVisits.concat(list(runner.map(find_visits, batches)))
    return discover(visits, min_games, max(3 * most, 300) if others or collection.player else most + 20)


def _hashes(collection: AtlasGames, seed: int) -> np.ndarray:
    """A number in [0, 1) for each game, as ``Positions.split_keys`` gives it."""
    hashes = np.concatenate([batch.split_hashes for batch in collection.batches()])
    return uniform_keys(hashes, seed)


def _chapters(
    candidates: Sequence[ChapterCandidate],
    collection: AtlasGames,
    others: AtlasGames | None,
    seed: int,
    runner: Runner,
) -> list[Structure]:
    games, keys = collection.games, _hashes(collection, seed)
    sign = np.where(collection.player_is_white, 1, -1) if collection.player else None
    expected = expected_scores(games, sign)
    in_background = np.zeros(len(games), bool)
    in_background[evenly(len(games), BACKGROUND_GAMES)] = True
    tables = [games.take(np.flatnonzero(in_background))]
    if others:
        tables.append(others.games.take(evenly(len(others), BACKGROUND_GAMES - len(tables[0]))))
    with task("Counting what is usually played"):
        background = RouteCounts.of(GameTable.concat(tables))

    def jobs() -> Iterator[ChapterJob]:
        for candidate in candidates:
            rows = candidate.stays.row
            chapter_games = ChapterGames(
                games=games.take(rows),
                reversed=candidate.stays.reversed,
                first=candidate.stays.first,
                last=candidate.stays.last,
                expected=expected[rows],
                held_out=keys[rows] < HELD_OUT,
                in_background=in_background[rows],
            )
            yield ChapterJob(
                pattern=candidate.pattern,
                chapter=chapter_games,
                background=background,
                all_games=len(games),
                player_side=candidate.player_side,
            )

    chapters = []
    with task("Finding the plans", len(candidates), "structures") as advance:
        for chapter in runner.map(build_chapter, jobs()):
            chapters.append(chapter)
            advance(1)
    return chapters


def _transitions(
    candidates: Sequence[ChapterCandidate], collection: AtlasGames, runner: Runner
) -> tuple[Transition, ...]:
    stays = Stays.concat(
        [
            replace(candidate.stays, structure=np.full(len(candidate.stays), place))
            for place, candidate in enumerate(candidates)
        ]
    )
    stays = stays[np.lexsort((stays.first, stays.row))]

    def jobs() -> Iterator[tuple[GameTable, Stays]]:
        for number, batch in enumerate(collection.batches()):
            start = number * BATCH_GAMES
            part = stays[slice(*np.searchsorted(stays.row, [start, start + BATCH_GAMES]))]
            yield batch, replace(part, row=part.row - start)

    changes: Counter[Change] = Counter()
    for part in runner.map(count_changes, jobs()):
        changes.update(part)
    return transitions_of(changes, [len(candidate.stays) for candidate in candidates])


def _named(
    chapters: Sequence[Structure],
    chosen: Sequence[ChapterCandidate],
    comparisons: Sequence[StructureTest],
    collection: AtlasGames,
) -> tuple[list[Structure], tuple[Preference, ...]]:
    """The chapters and the comparisons under their names. A structure that is in both has one name."""
    sketches = {
        candidate: StructureSketch(chapter.pattern, chapter.fen, chapter.openings, candidate.player_side)
        for candidate, chapter in zip(chosen, chapters, strict=True)
    }
    for comparison in comparisons:
        sketches.setdefault(comparison.candidate, comparison.sketch)
    names = dict(zip(sketches, names_of(list(sketches.values())), strict=True))
    places = {candidate: place for place, candidate in enumerate(chosen)}
    sides = {None: None, chess.WHITE: "white", chess.BLACK: "black"}
    preferences = tuple(
        Preference(
            name=names[comparison.candidate].name,
            pattern=sketches[comparison.candidate].pattern,
            player_side=sides[sketches[comparison.candidate].player_side],
            structure=places.get(comparison.candidate),
            games=len(comparison.candidate.stays),
            share=len(comparison.candidate.stays) / len(collection),
            against_share=comparison.against_share,
            q_value=comparison.q_value,
        )
        for comparison in comparisons
    )
    named = [
        replace(chapter, title=names[candidate].name, formation=names[candidate].formation)
        for candidate, chapter in zip(chosen, chapters, strict=True)
    ]
    return named, preferences


def _player(collection: AtlasGames) -> AtlasPlayer | None:
    if collection.player is None:
        return None
    games, is_white = collection.games, collection.player_is_white
    white, expected = (
        SCORES[games.outcomes],
        expected_scores(games, np.where(is_white, 1, -1), with_form=False),
    )
    [score] = with_q_values(
        [score_of(np.where(is_white, white, 1 - white), np.where(is_white, expected, 1 - expected))]
    )
    return AtlasPlayer(
        name=collection.player,
        white_games=int(is_white.sum()),
        black_games=int((~is_white).sum()),
        score=score,
    )


def _corrected_scores(chapters: Sequence[Structure]) -> tuple[Structure, ...]:
    """The structures' scores are one family of tests, and all the plans' scores are another."""
    scores = with_q_values([chapter.score for chapter in chapters])
    plan_scores = iter(with_q_values([plan.score for chapter in chapters for plan in chapter.plans]))
    return tuple(
        replace(
            chapter,
            score=score,
            plans=Plans(replace(plan, score=next(plan_scores)) for plan in chapter.plans),
        )
        for chapter, score in zip(chapters, scores, strict=True)
    )

"""Every count in an atlas, as the list of games that it opens.

A list's key names its chapter and its part, such as ``3-plan-2``. The book, the workbench and the command
``atlas-games`` all take their counts from here, so a count is always the length of its list.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import chess
import numpy as np

from tabiya.datasets.export import games_as_pgn
from tabiya.datasets.games import Games
from tabiya.datasets.table import SCORES, GameTable
from tabiya.errors import InputError, clipped, suggestion
from tabiya.files import PathLike, atomic_path
from tabiya.jobs import open_runner
from tabiya.structures.atlas import Atlas
from tabiya.structures.book import words
from tabiya.structures.moments import MomentColumns, Moments

OUTCOMES = {"wins": 1.0, "draws": 0.5, "losses": 0.0}


@dataclass(frozen=True, kw_only=True)
class GameList:
    """The games behind one count."""

    key: str
    title: str  # what they have in common
    games: int
    moments: Moments | None  # None or empty in an atlas of format version 1
    volume: Moments | None  # the games of its chapter, by which the library finds them
    seen_from: str  # the side of the chapter that is at the bottom of the board
    marks: str = (
        ""  # which moves from the moment on belong to it: a piece's "route", the whole "line", or none
    )
    points: float | None = None  # if given, only the games in which the chapter's White scores this

    @cached_property
    def _columns(self) -> MomentColumns:
        assert self.moments
        return self.moments.columns()

    def among(self, games: GameTable) -> tuple[np.ndarray, MomentColumns]:
        """The rows of a table that are in the list, in the table's order, and the moment of each."""
        columns = self._columns
        rows = np.flatnonzero(np.isin(games.ids, columns.ids))
        places = np.searchsorted(columns.ids, games.ids[rows])
        if self.points is not None:
            white = SCORES[games.outcomes[rows]]
            is_wanted = np.where(columns.reversed[places], 1 - white, white) == self.points
            rows, places = rows[is_wanted], places[is_wanted]
        return rows, MomentColumns(*(column[places] for column in columns))

    def marked_steps(self, moves: list[chess.Move], first: int, last: int) -> list[int]:
        """The steps of a game that belong to it, if its moment lasts from step ``first`` to ``last``."""
        if self.marks != "route":
            return list(range(first + 1, last + 1)) if self.marks else []
        steps = [first + 1]
        for step in range(first + 3, last + 1, 2):
            if moves[step - 1].from_square == moves[steps[-1] - 1].to_square:
                steps.append(step)
        return steps


def game_lists(atlas: Atlas) -> dict[str, GameList]:
    """All the atlas's counts, by key."""
    lists = [found for place in range(len(atlas)) for found in _chapter_lists(atlas, place)]
    for number, liking in enumerate(atlas.preferences, 1):
        if liking.structure is None and liking.verdict:
            lists.append(
                GameList(
                    key=f"rare{number}",
                    title=liking.name,
                    games=liking.games,
                    moments=liking.moments,
                    volume=liking.moments,
                    seen_from=liking.player_side or "white",
                )
            )
    return {found.key: found for found in lists}


def game_list(atlas: Atlas, key: str) -> GameList:
    """The list with this key. Raises ``InputError`` if there is none, or the atlas did not keep its games."""
    lists = game_lists(atlas)
    if key not in lists:
        hint = suggestion(key, list(lists)) or " The book gives each list's name, such as 3-plan-2."
        raise InputError(f"this atlas has no list '{clipped(key)}'.{hint}")
    if not lists[key].moments:
        raise InputError(f"this atlas does not record the games of '{key}'. Make the atlas again.")
    return lists[key]


def _chapter_lists(atlas: Atlas, place: int) -> Iterator[GameList]:
    structure = atlas[place]
    whole = GameList(
        key=str(place + 1),
        title=structure.name,
        games=structure.games,
        moments=structure.moments,
        volume=structure.moments,
        seen_from=structure.player_side or "white",
    )
    part = partial(_part, whole)
    yield whole
    turned = structure.moments and structure.moments.only_reversed()
    yield part("reversed", "with the colours reversed", structure.reversed_games, turned)
    side = structure.player_side or "white"
    results = structure.results if side == "white" else structure.results[::-1]
    yield from _by_result(whole, words.who(atlas, structure, side), results)
    for number, opening in enumerate(structure.openings, 1):
        yield part(f"opening-{number}", f"from the {opening.name}", opening.games, opening.moments)
    for number, variant in enumerate(structure.variants, 1):
        yield part(f"variant-{number}", words.uncapitalised(variant.name), variant.games, variant.moments)
    for number, ending in enumerate(structure.endings, 1):
        yield part(f"ending-{number}", ending.name, ending.games, ending.moments)
    yield from _sides_lists(atlas, place, whole)
    for edge in atlas.transitions:
        if edge.source == place:
            key, into = f"to-{edge.target + 1}", f"turning into {atlas[edge.target].name}"
            yield replace(part(key, into, edge.games, edge.moments), marks="line")
            by_moves = part(f"{key}-moves", f"{into} by {edge.moves}", edge.moves_games, edge.moves_moments)
            yield replace(by_moves, marks="line")
    if player := atlas.player:
        for record in [*player.by_colour(place), *player.by_years(place)]:
            title = f"{player.name} as {record.colour.title()}" + (
                f", {record.period}" if record.years else ""
            )
            own = part(record_name(record.colour, record.years), title, record.games, record.moments)
            yield own
            yield from _by_result(own, player.name, record.results)


def _sides_lists(atlas: Atlas, place: int, whole: GameList) -> Iterator[GameList]:
    """Those of what one side does. They are seen from that side, unless the atlas is a player's."""
    structure = atlas[place]
    kinds: tuple[tuple[str, Sequence[words.SidePart], str], ...] = (
        ("plan", structure.plans, "route"),
        ("placement", structure.placements, ""),
        ("setup", structure.setups, ""),
        ("combination", structure.combinations, "line"),
        ("exchange", structure.exchanges, "line"),
    )
    for name, parts, marks in kinds:
        for number, part in enumerate(parts, 1):
            own = _part(whole, f"{name}-{number}", words.notation(part), part.games, part.moments)
            yield replace(own, marks=marks, seen_from=structure.player_side or part.side)
    for number, plan in enumerate(structure.plans, 1):
        if begun := plan.begun_moments:
            own = _part(whole, f"plan-{number}-begun", words.first_move(plan), len(begun), begun)
            yield replace(own, marks="route", seen_from=structure.player_side or plan.side)
        for name, verb, moves in (
            ("preparation", "prepared", plan.preparation),
            ("answer", "met", plan.answers),
        ):
            for rank, move in enumerate(moves, 1):
                key, title = f"plan-{number}-{name}-{rank}", f"{plan}, {verb} by {move.name}"
                own = _part(whole, key, title, move.games, move.moments)
                yield replace(own, marks="route", seen_from=structure.player_side or plan.side)


def _part(whole: GameList, name: str, title: str, games: int, moments: Moments | None) -> GameList:
    return replace(
        whole, key=f"{whole.key}-{name}", title=f"{whole.title}: {title}", games=games, moments=moments
    )


def _by_result(whole: GameList, who: str, results: tuple[int, int, int]) -> Iterator[GameList]:
    """The wins, draws and losses of the side that the list is seen from."""
    for (name, points), games in zip(OUTCOMES.items(), results, strict=True):
        title = {"wins": f"won by {who}", "draws": "drawn", "losses": f"lost by {who}"}[name]
        yield replace(
            whole,
            key=f"{whole.key}-{name}",
            title=f"{whole.title}, {title}",
            games=games,
            points=points if whole.seen_from == "white" else 1 - points,
        )


def record_name(colour: str, years: tuple[int, int] | None) -> str:
    """The end of the key of a player's games with one colour, such as "as-white" or "as-white-2019"."""
    return f"as-{colour}" + (f"-{years[0]}" if years else "")


def write_counted_games(atlas: Atlas, key: str, games: Games, path: PathLike) -> GameList:
    """Write as PGN all the games of the list with this key. The tag ``AtlasPly`` gives each one's moment.

    ``games`` are those that the atlas was made from. Raises ``InputError`` if they are others.
    """
    found = game_list(atlas, key)
    models = {game.id: game.moves for structure in atlas for game in structure.model_games}
    written, confirmed = 0, set()
    with (
        open_runner() as runner,
        atomic_path(path) as temporary,
        temporary.open("w", encoding="utf-8") as file,
    ):
        for shard in games.with_moves().map(GameTable.as_played, runner):
            for row in np.flatnonzero(np.isin(shard.ids, list(models))):
                if tuple(move.uci() for move in shard.moves(int(row))) == models[shard.ids[row]]:
                    confirmed.add(shard.ids[row])
            rows, moments = found.among(shard)
            for text, ply in zip(games_as_pgn(shard, rows), moments.plies, strict=True):
                file.write(text.replace("]\n\n", f']\n[AtlasPly "{ply}"]\n\n', 1))
            written += len(rows)
        if written != found.games or len(confirmed) != len(models):
            made_from = ", ".join(atlas.provenance.get("input", ())) or "other games"
            raise InputError(f"these are not the atlas's games. It was made from {clipped(made_from, 200)}.")
    return found

"""A census as a stored ``Sample``: its counts, its links, and a few games behind each."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from tabiya.belief_maps.structure_maps.census import Census, Plan
from tabiya.belief_maps.structure_maps.results import ExampleGame, Excerpt, Link, Sample
from tabiya.datasets.export import games_as_pgn
from tabiya.datasets.table import GameTable
from tabiya.structures.transitions import FEWEST_GAMES, moves_of

EXAMPLES = {"model": 3, "people": 2, "baseline": 0}  # for each link and each structure


def sample_of(census: Census, plans: Sequence[Sequence[Plan]], wanted: Collection[tuple[int, int]]) -> Sample:
    """People's rarest links are left out, but for those that are ``wanted`` beside a model's."""
    places: dict[int, int] = {}  # of the examples, by row

    def excerpt(row: int, first: int, last: int, is_reversed: bool) -> Excerpt:
        example = places.setdefault(int(row), len(places))
        return Excerpt(example=example, first_ply=int(first), last_ply=int(last), reversed=bool(is_reversed))

    most, (before, after) = EXAMPLES[census.role], census.pairs
    links = []
    for (source, target), pairs in pairs_by_ends(census).items() if most else ():
        if census.role == "people" and len(pairs) < FEWEST_GAMES and (source, target) not in wanted:
            continue
        changes = Counter(census.changes[pair] for pair in pairs if pair in census.changes)
        # A game with the commonest moves shows the link best, in the diagram's colours, and soonest.
        pairs.sort(
            key=lambda pair: (
                -changes[census.changes[pair]] if pair in census.changes else 0,
                before.reversed[pair],
                after.first[pair] - before.last[pair],
            )
        )
        usual = census.changes.get(pairs[0])
        link = Link(
            source=source,
            target=target,
            games=len(pairs),
            changes=changes.total(),
            moves=moves_of(usual) if usual else None,
            swaps_colours=bool(before.reversed[pairs[0]] != after.reversed[pairs[0]]),
            excerpts=tuple(
                excerpt(before.row[pair], before.last[pair], after.first[pair], before.reversed[pair])
                for pair in pairs[:most]
            ),
        )
        links.append(link)
    shown = []
    for place in range(census.mapped):
        stays = census.stays_in(place)
        stays = stays[np.argsort(stays.reversed, kind="stable")[:most]]
        shown.append(tuple(map(excerpt, stays.row, stays.first, stays.last, stays.reversed)))
    return Sample(
        name=census.name,
        role=census.role,
        games=len(census.games),
        structure_games=tuple(census.counts[: census.mapped].tolist()),
        plan_totals=tuple(census.plan_totals.tolist()),
        plan_games=tuple(tuple(census.plan_games(place, keys).tolist()) for place, keys in enumerate(plans)),
        links=tuple(sorted(links, key=lambda link: -link.games)),
        stays=tuple(shown),
        examples=_examples(census.games, list(places)),
    )


def pairs_by_ends(census: Census) -> dict[tuple[int, int], list[int]]:
    """The places of the census's pairs of stays, by their two structures."""
    before, after = census.pairs
    pairs: dict[tuple[int, int], list[int]] = {}
    for pair, ends in enumerate(zip(before.structure.tolist(), after.structure.tolist(), strict=True)):
        pairs.setdefault(ends, []).append(pair)
    return pairs


def _examples(games: GameTable, rows: Sequence[int]) -> tuple[ExampleGame, ...]:
    examples = []
    for row, pgn in zip(rows, games_as_pgn(games, rows), strict=True):
        tags, words = games.tags(row), pgn.rstrip().rpartition("\n\n")[2].split()[:-1]
        white, black, year = tags.get("White", "?"), tags.get("Black", "?"), tags.get("Date", "")[:4]
        title = "" if white == black else f"{white} – {black} {year if year.isdigit() else ''}"
        example = ExampleGame(
            number=int(games.ids[row]) + 1,
            title=title.strip(),
            san=" ".join(word for word in words if not word.endswith(".")),
            uci=" ".join(move.uci() for move in games.moves(row)),
        )
        examples.append(example)
    return tuple(examples)

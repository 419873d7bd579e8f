"""Which structures some games have more often than others do, or less."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tabiya.datasets.positions import Positions
from tabiya.stats import false_discovery_rates, fisher_exact
from tabiya.structures.collection import Collection, Entry
from tabiya.structures.naming import Sketch
from tabiya.structures.openings import commonest_openings
from tabiya.structures.skeletons import Stays
from tabiya.structures.visits import TYPICAL_SAMPLE, evenly, typical_fen

FEWEST_GAMES = 5  # that have a structure, or would at the other games' rate, for it to be compared


@dataclass(frozen=True)
class Comparison:
    entry: Entry
    sketch: Sketch
    against_share: float
    q_value: float


def compare(
    entries: Sequence[Entry], collection: Collection, others: Collection, stays: Stays
) -> list[Comparison]:
    """Fisher's exact test of each entry's share, the clearest first. ``stays`` are those of the others.

    A player is set beside someone who has White as often, and is otherwise like the players of the other
    games.
    """
    as_white, other_games = float(collection.player_is_white.mean()), len(others)
    shares = []
    for entry in entries:
        is_reversed = stays.reversed[stays.structure == entry.place]
        if entry.side is None or entry.shape.is_symmetrical:
            shares.append(len(is_reversed) / other_games)
        else:
            shares.append(
                float(np.where(is_reversed != entry.side, as_white, 1 - as_white).sum()) / other_games
            )
    games, usual = np.array([len(entry.stays) for entry in entries]), np.array(shares)
    tested = np.flatnonzero(np.maximum(games, usual * len(collection)) >= FEWEST_GAMES)
    if not len(tested):
        return []
    other_hits = np.rint(usual[tested] * other_games).astype(np.int64)
    p_values = fisher_exact(games[tested], len(collection), other_hits, other_games)
    q_values = false_discovery_rates(p_values)
    return [
        Comparison(
            entries[tested[index]],
            _sketch(entries[tested[index]], collection, others, stays),
            shares[tested[index]],
            float(q_values[index]),
        )
        for index in np.argsort(p_values, kind="stable").tolist()
    ]


def _sketch(entry: Entry, collection: Collection, others: Collection, stays: Stays) -> Sketch:
    """What it takes to name a structure that may have no chapter, from whichever games have more of it.

    It is in the colours that those games more often have, since their openings may name it.
    """
    games, found = others.games, stays[stays.structure == entry.place]
    found = replace(found, reversed=found.reversed != entry.is_turned)
    if len(found) < len(entry.stays):
        games, found = collection.games, entry.stays
    pattern, side = entry.pattern, entry.player_side
    if 2 * found.reversed.sum() > len(found):
        found = replace(found, reversed=~found.reversed)
        pattern, side = pattern.mirrored(), None if side is None else not side
    found = found[evenly(len(found), TYPICAL_SAMPLE)]
    table = games.take(found.row)
    positions = Positions.at(table, np.arange(len(table)), found.first + 3 - table.start_plies)
    return Sketch(pattern, typical_fen(positions, found.reversed), commonest_openings(table), side)

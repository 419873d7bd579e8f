"""Relations, motifs, structures and plans, mined from games as targets; and their scores for the atlas."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from tabiya.ccas.mining.miner import mine
from tabiya.ccas.motifs.motif import Motif
from tabiya.concepts.compounds import Upcoming
from tabiya.concepts.elsewhere import input_sample, other_games
from tabiya.concepts.kinds import as_concept
from tabiya.concepts.protocol import Concept
from tabiya.concepts.tallies import PositionBlock
from tabiya.datasets.filters import Plies
from tabiya.datasets.games import Games
from tabiya.datasets.positions import Positions
from tabiya.datasets.sample import sample_positions
from tabiya.datasets.table import GameTable
from tabiya.errors import EmptySelectionError, InputError
from tabiya.files import PathLike
from tabiya.loading.graph_scores import network_score
from tabiya.loading.prolog import read_lists
from tabiya.loading.targets import LabelledPositions
from tabiya.probes.folder import read_results
from tabiya.probes.report import Row
from tabiya.probes.samples import distinct_rows
from tabiya.probes.targets import concept_targets, in_view
from tabiya.progress import notice, task
from tabiya.structures.atlas import Atlas
from tabiya.structures.book.maps import NetworkScore
from tabiya.structures.builder import atlas

POOL, MOST_POOL = 30, 400_000  # positions that are labelled: for each one that is probed, and in all
MINED_POSITIONS = 20_000
RELATION_SUPPORT, MOTIF_SUPPORT = 0.02, 0.002
MOTIF_LENGTH = 2  # selectors: longer ones are special cases of an idea
CANDIDATES = 3  # for each concept that is kept
MOST_OVERLAP = 0.5  # the Jaccard overlap of two concepts' positions
LEAST_SHARE = 0.015  # of the positions probed, to which a rare concept is topped up
LEAST_UNIFORM = 0.25  # the share of them that is always drawn without regard to any concept
FEWEST_EXAMPLES = 20


@dataclass(frozen=True, eq=False)
class MinedTargets:
    """What ``mined_targets`` found. Each target has its ``concept`` and its ``family``."""

    labelled: LabelledPositions
    atlas: Atlas | None  # that the structures and plans come from; None if the games gave none


def mined_targets(
    games: Games,
    *,
    view: str = "mover",
    count: int = 10_000,
    top: int = 20,
    book: Atlas | None = None,
    motifs: Sequence[Concept] = (),
    plies: Plies | None = None,
    seed: int = 0,
) -> MinedTargets:
    """Up to ``top`` concepts of each family, with ``count`` positions to probe them on.

    Relations are mined under the ``strategy`` lists, and motifs under ``tactics``. Both are taken in the
    order of ``mine``'s ranking, and ``motifs`` adds learned ones. Structures and plans come from ``book``, or
    from a new atlas of the games. No network has a say. No two concepts share over half of their positions.
    Positions in which a rare concept holds are drawn more often, so that it has 1.5% of them where the games
    allow.
    """
    if top < 1 or count < 1:
        raise InputError("`top` and `count` must each be at least 1.")
    games = games.with_moves()
    pool = sample_positions(games, max(min(POOL * count, MOST_POOL), count), plies=plies, seed=seed)
    pool = pool[distinct_rows(pool)]
    order = np.random.default_rng(seed).permutation(len(pool))
    book = _atlas_if_possible(games, CANDIDATES * top, seed) if book is None else book
    with task("Mining concepts"):
        chosen_from = None if games.limit else input_sample(games)
        others = chosen_from and other_games(chosen_from, PositionBlock(pool))
        candidates = _mined(pool[np.sort(order[:MINED_POSITIONS])], others, motifs, CANDIDATES * top)
    if book is not None:
        candidates |= {"structure": [structure.bare() for structure in book], "plan": _plans(book, view)}
    with task("Labelling positions"):
        families, concepts, holds = zip(*_distinct(candidates, pool, view, top), strict=True)
    positions = pool[_drawn(np.array(holds), order, count)]
    targets = [
        replace(target, family=family)
        for target, family in zip(concept_targets(concepts, positions, view), families, strict=True)
    ]
    return MinedTargets(LabelledPositions(positions, targets, positions.game, {"targets": ["mined"]}), book)


def _atlas_if_possible(games: Games, structures: int, seed: int) -> Atlas | None:
    try:
        return atlas(games, structures=min(structures, 100), seed=seed)
    except EmptySelectionError as error:
        notice(f"There are no structures or plans to probe: {error}")
        return None


def _mined(
    positions: Positions, others: GameTable | None, learned: Sequence[Concept], most: int
) -> dict[str, list[Concept]]:
    """Motifs are found where White has just moved. The mover then faces one, or is about to play it."""
    relations = mine(positions, read_lists("strategy"), min_support=RELATION_SUPPORT, among=others).top(most)
    motifs = [
        replace(motif, side="white") if isinstance(motif, Motif) else motif
        for motif in map(as_concept, learned)
    ]
    if not positions.white_to_move.all():
        tactics = mine(
            positions[~positions.white_to_move],
            read_lists("tactics"),
            min_support=MOTIF_SUPPORT,
            max_length=MOTIF_LENGTH,
            among=others,
        )
        motifs += tactics.top(most).bare()
    return {
        "relation": list(relations.bare()),
        "motif": [motif.mirrored() for motif in motifs],
        "upcoming motif": [Upcoming(motif) for motif in motifs],
    }


def _plans(book: Atlas, view: str) -> list[Concept]:
    """Each chapter's first plan for each side, then each one's second, and so on.

    Where White stands for the side to move, Black's plans are turned, so that each is the mover's.
    """
    by_side = [structure.plans.of(side) for structure in book for side in ("white", "black")]
    plans = [plan.bare() for rank in zip_longest(*by_side) for plan in rank if plan is not None]
    return [plan.mirrored() if plan.side == "black" and view != "white" else plan for plan in plans]


def _distinct(
    candidates: dict[str, list[Concept]], pool: Positions, view: str, top: int
) -> Iterator[tuple[str, Concept, np.ndarray]]:
    """Each family's first concepts that are common enough, and repeat no earlier one; and where they hold."""
    kept: list[np.ndarray] = []
    for family, concepts in candidates.items():
        before = len(kept)
        for concept in {concept.id: concept for concept in concepts}.values():
            holds = in_view([concept], pool, view)[0] > 0
            is_rare = min(holds.sum(), (~holds).sum()) < FEWEST_EXAMPLES
            if is_rare or any((holds & other).sum() > MOST_OVERLAP * (holds | other).sum() for other in kept):
                continue
            kept.append(holds)
            yield family, concept, holds
            if len(kept) - before == top:
                break
    if not kept:
        raise EmptySelectionError(
            f"no concept holds in {FEWEST_EXAMPLES} of these positions. Give more games."
        )


def _drawn(holds: np.ndarray, order: np.ndarray, count: int) -> np.ndarray:
    """``count`` rows of the pool: a uniform part, the rare concepts' in turns, then more uniform ones."""
    holds, chosen = holds[:, order], np.zeros(len(order), bool)
    chosen[: int(LEAST_UNIFORM * count)] = True
    examples, room = [np.flatnonzero(row) for row in holds], count - int(chosen.sum())
    for least in np.linspace(0, max(LEAST_SHARE * count, FEWEST_EXAMPLES), 11)[1:].astype(int):
        for rows in examples:
            lacking = min(max(least - int(chosen[rows].sum()), 0), room)
            added = rows[~chosen[rows]][:lacking]
            chosen[added] = True
            room -= len(added)
    chosen[np.flatnonzero(~chosen)[:room]] = True
    return np.sort(order[chosen])


def atlas_scores(book: Atlas, folder: PathLike) -> dict[str, list[NetworkScore]]:
    """For ``write_atlas``: each network's best layer in a folder of probe results, by concept's id.

    Where White stood for the side to move, one of Black's plans has the score of the same plan of White's.
    Raises ``InputError`` if the folder holds no results.
    """
    rows: dict[str, dict[str, Row]] = {}
    for target in read_results(folder):  # the best kind of probe comes first
        for net, row in target.bests.items():
            rows.setdefault(row["id"], {}).setdefault(net, row)
    found = {structure.id: rows.get(structure.id, {}) for structure in book}
    for plan in (plan for structure in book for plan in structure.plans):
        turned = rows.get(plan.mirrored().id, {}) if plan.side == "black" else {}
        found[plan.id] = rows.get(plan.id, {}) | {
            net: row for net, row in turned.items() if row["view"] != "white"
        }
    return {key: list(map(network_score, by_net.values())) for key, by_net in found.items() if by_net}

"""What a chapter shows of its games: the usual set-ups of the pieces, and model games."""

from collections.abc import Sequence

import chess
import numpy as np

from tabiya.ccas.mining.miner import mine
from tabiya.ccas.patterns import Pattern
from tabiya.ccas.relevance import RelevanceLists
from tabiya.datasets.kernels.text_kernel import RESULTS
from tabiya.jobs import SERIAL
from tabiya.progress import muted
from tabiya.structures.routes import Routes
from tabiya.structures.structures import ModelGame, Plans, PlayedPlan, Setup
from tabiya.structures.visits import Visits, evenly

MINED_GAMES = 500
FEWEST_SETUP_GAMES = 5
LEAST_SETUP_SHARE = 0.04
MOST_SETUPS = 2  # for each side
MODEL_PLANS = 2  # for each side, the plans that get a game of their own
LONG_GAME = 110  # plies

_OFFICERS = ("Q", "qR", "kR", "qB", "kB", "qN", "kN")
_LISTS = RelevanceLists([(f"{colour}K", [colour + role for role in _OFFICERS]) for colour in "wb"])


def setups(visits: Visits) -> tuple[Setup, ...]:
    """Mined in the middle of the stay, from the games that have the structure in its own colours."""
    rows = np.flatnonzero(~visits.reversed)
    rows = rows[evenly(len(rows), MINED_GAMES)]
    if len(rows) < 2 * FEWEST_SETUP_GAMES:
        return ()
    positions = visits.positions(rows, visits.settled_plies[rows])
    with muted():
        support = max(LEAST_SETUP_SHARE, FEWEST_SETUP_GAMES / len(rows))
        mined = mine(positions, _LISTS, min_support=round(support, 4), scheduler=SERIAL)
    itemsets = mined.itemsets()
    # A piece that is gone, or has not moved, is no part of a set-up.
    is_idle = [item.says_absent or _is_at_home(item.attribute, item.values[0]) for item in itemsets.items]
    sizes = itemsets.lengths
    is_whole = (itemsets.total(is_idle) == 0) & (sizes >= 4)
    shares = mined.counts / len(rows)
    found: list[Setup] = []
    for row in np.flatnonzero(is_whole)[np.argsort(-(shares * 2.0**sizes)[is_whole], kind="stable")].tolist():
        selectors = itemsets.items_of(row)
        side = "white" if selectors[0].attribute[0] == "w" else "black"
        others = [setup.pattern.selectors for setup in found if setup.side == side]
        if len(others) < MOST_SETUPS and all(len(set(selectors) - set(other)) >= 2 for other in others):
            found.append(Setup(side, Pattern(selectors), float(shares[row])))
    return tuple(sorted(found, key=lambda setup: setup.side != "white"))


def _is_at_home(attribute: str, square: str) -> bool:
    home = {"Q": "d", "qR": "a", "kR": "h", "qB": "c", "kB": "f", "qN": "b", "kN": "g"}.get(attribute[1:])
    return square == f"{home}{1 if attribute[0] == 'w' else 8}"


def model_games(visits: Visits, plans: Plans, played: Sequence[Routes]) -> tuple[ModelGame, ...]:
    """A game for each side's first plans: one that it won from level material, between strong players."""
    _, leads = visits.circumstances
    chosen: dict[int, int] = {}  # the plan of each row
    for side in chess.COLORS:
        ours = [index for index, plan in enumerate(plans) if plan.side == chess.COLOR_NAMES[side]]
        shown = np.zeros(len(visits))
        for rank, index in enumerate(ours):
            shown[played[index].row] += 1 / (2 + rank)
        # In points of rating.
        merits = visits.games.ratings + 200 * shown + 2000 * np.nan_to_num(visits.scores(side)[0])
        merits -= 150 * visits.reversed + 3 * np.maximum(visits.games.lengths - LONG_GAME, 0)
        for index in ours[:MODEL_PLANS]:
            routes = played[index][~np.isin(played[index].row, list(chosen))]
            if len(routes):
                is_level = np.abs(leads[routes.indices[:, 0]]) <= 1
                chosen[int(routes.row[(merits[routes.row] + 500 * is_level).argmax()])] = index
    if not chosen:
        chosen[int(visits.games.ratings.argmax())] = -1
    ordered = sorted(chosen.items(), key=lambda pair: pair[1])
    return tuple(_model_game(visits, row, index, plans, played) for row, index in ordered)


def _model_game(visits: Visits, row: int, main: int, plans: Plans, played: Sequence[Routes]) -> ModelGame:
    shown, is_reversed = [], bool(visits.reversed[row])
    for index in sorted(range(len(plans)), key=lambda index: index != main):
        routes = played[index][played[index].row == row]
        if len(routes):
            plies = np.unique(routes.indices[0]) - routes.indices[0, 0] + routes.ply[0] + 1
            plan = plans[index].plan
            shown.append(PlayedPlan(index, plan.mirrored() if is_reversed else plan, tuple(plies.tolist())))
    games = visits.games
    return ModelGame(
        id=int(games.ids[row]),
        tags=games.tags(row) | {"Result": RESULTS[games.outcomes[row]]},
        fen=games.start(row).fen(),
        moves=tuple(move.uci() for move in games.moves(row)),
        key_ply=int(visits.first[row]),
        reversed=is_reversed,
        plans=tuple(shown),
    )

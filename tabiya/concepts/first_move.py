"""What moving first is worth in a selection of games, in rating points."""

import numpy as np

from tabiya.concepts.blocks import Block, Blocks
from tabiya.datasets.table import FIRST_MOVE_ELO, SCORES, UNFINISHED, elo_score

PRIOR_GAMES = (
    100  # imagined games in which it is worth FIRST_MOVE_ELO, so that a few real ones cannot sway it
)
MOST_POINTS = 200

_LEADS = np.arange(-1000, 1001)


def _by_lead(block: Block) -> np.ndarray:
    """Rated, finished games and the first mover's points in them, by that player's lead in rating."""
    games, rows = block.positions.games, block.positions.row[np.unique(block.game_starts)]
    rows = rows[(games.ratings[rows] > 0) & (games.outcomes[rows] != UNFINISHED)]
    turned, scores = games.turned[rows], SCORES[games.outcomes[rows]]
    leads = (games.numbers("white_elo") - games.numbers("black_elo"))[rows] * np.where(turned, -1, 1)
    bins = np.clip(leads, _LEADS[0], _LEADS[-1]) - _LEADS[0]
    points = np.where(turned, 1 - scores, scores)
    return np.array([np.bincount(bins, minlength=len(_LEADS)), np.bincount(bins, points, len(_LEADS))])


def first_move_elo(rows: Blocks) -> int:
    """The points to add to the first mover's rating for Elo's formula to predict the score of these games."""
    games, points = rows.fold(_by_lead)
    edges, seen = np.arange(-MOST_POINTS, MOST_POINTS + 1), games > 0
    predicted = elo_score(edges[:, None] + _LEADS[seen]) @ games[seen] + PRIOR_GAMES * elo_score(edges)
    scored = points.sum() + PRIOR_GAMES * elo_score(np.array(FIRST_MOVE_ELO))
    return int(edges[np.abs(predicted - scored).argmin()])
